#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bytecode/dialects/old/code.h"
#include "bytecode/text/body_syntax.h"
#include "bytecode/text/scanner.h"

namespace hhfuzz::text::old {

// Keyed by the source offset of the function.
using Bodies = std::map<uint32_t, Body>;

// Reads bodies for LowerUnit(). Until then a function has no code, and its default entries are
// labels of its Body.
class OldBodyReader final : public BodySyntax {
 public:
  OldBodyReader(Scanner& in, Dialect dialect) : in_(in), dialect_(dialect) {}

  void Start(Func& func, FuncSource& source) override;
  void DeclareLocal() override;
  uint32_t ReadLabel() override;
  void ReadBody() override;

  Bodies& bodies() { return bodies_; }

 private:
  struct Block {
    enum class Kind : uint8_t { kTry, kCatch, kLabeled };
    Kind kind;
    uint32_t outer_region;
  };

  uint32_t NewLabel();
  void BindLabel(uint32_t label);
  void Finish();
  void ReadDirective(absl::string_view directive);
  void OpenRegion(Block::Kind kind, Region region);
  void ReadCatchList();
  void CloseBlock(bool reads_catch);
  void ReadInstr(absl::string_view name);
  Instruction NewInstr(const Opcode& opcode) const;
  void Append(Instruction instr);

  // In operand_reader.cc.
  void ReadOperand(char letter, Instruction& instr);
  LocalId LocalNamed(absl::string_view name);
  Operand ReadLocal();
  Operand ReadString();
  void ReadListOperand(char letter, Instruction& instr);
  void ReadSubop(char letter, std::vector<Operand>& operands);

  // In member_reader.cc. True once the operation is whole, and `instr` holds it.
  bool ReadMember(Instruction& instr);
  void ReadVector(MemberPath& path);
  void ReadKey(MemberPath& path);

  Scanner& in_;
  Dialect dialect_;
  Bodies bodies_;
  Func* func_ = nullptr;
  Body* body_ = nullptr;
  int32_t line_ = -1;
  uint32_t region_ = kNone;
  absl::flat_hash_map<StringId, LocalId> locals_;
  absl::flat_hash_map<absl::string_view, uint32_t> labels_;
  std::vector<uint32_t> label_offsets_;  // The source offset of each label's first use.
  std::vector<Block> blocks_;
  std::vector<uint32_t> open_calls_;
  std::unique_ptr<MemberPath> open_member_;
};

}  // namespace hhfuzz::text::old
