#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/builder.h"
#include "bytecode/source_map.h"
#include "bytecode/text/body_syntax.h"
#include "bytecode/text/scanner.h"
#include "bytecode/text/syntax.h"

namespace hhfuzz::text {

// What a unit's .adata directives define.
using ArrayNames = absl::flat_hash_map<absl::string_view, ArrayId>;

// For 4.165 and all later dialects.
class BodyReader final : public BodySyntax {
 public:
  BodyReader(Scanner& in, Syntax syntax, const ArrayNames& arrays, Heap& scratch)
      : in_(in),
        dialect_(syntax.dialect),
        is_assembler_(syntax.has_assembler_declarations),
        arrays_(arrays),
        scratch_(scratch) {}

  void Start(Func& func, FuncSource& source) override;
  void DeclareLocal() override;
  FuncBuilder::Label ReadLabel() override { return LabelNamed(in_.Word("a label")); }
  void ReadBody() override;

  // HHVM's disassembler leaves unnamed locals out of .declvars even where named ones follow, so
  // only the code shows the named ones' numbers. If this is true after ReadBody(), the numbers were
  // wrong, and the same function must be read again.
  bool needs_second_pass() const { return !all_local_names_.empty(); }

 private:
  struct LabelUse {
    FuncBuilder::Label label;
    absl::string_view name;
    uint32_t offset;  // The source offset of the label's first use.
  };
  // An open brace within the body.
  struct Block {
    enum class Kind : uint8_t { kTry, kCatch, kTryCatchLabel };
    Kind kind;
    FuncBuilder::Label handler;
  };

  Func& func() { return builder_.func(); }
  FuncBuilder::Label LabelNamed(absl::string_view name);
  void BindLabel(absl::string_view name);
  void CheckLabels();
  void ReadDeclaredLocals();
  void PrepareSecondPass();

  void ReadDirective(absl::string_view directive);
  void ReadCoeffectRules(CoeffectRule::Kind kind);
  void OpenRegion(Block block);
  void CloseBlock();

  // In instr_reader.cc.
  void ReadInstr(absl::string_view opcode);
  void ReadImmediate(Imm imm, Instr& instr);
  uint8_t ReadSubop(Imm imm);
  LocalId ReadLocal();
  void UseUnnamed(LocalId first, uint32_t count);
  NamedLocal ReadNamedLocal();
  LocalRange ReadLocalRange();
  double ReadDouble();
  ArrayId ReadArrayName();
  template <typename ReadItem>
  void ReadList(ReadItem read_item);
  ArrayId ReadStrings();
  uint32_t ReadSwitch(bool has_names);
  uint32_t ReadCall();
  ArrayId ReadArgumentNames();
  uint32_t ReadLoop();
  IterArgs ReadIterArgs();
  AssertedType ReadAssertedType();
  MemberKey ReadKey();

  Scanner& in_;
  Dialect dialect_;
  bool is_assembler_;
  const ArrayNames& arrays_;
  Heap& scratch_;
  FuncBuilder builder_;
  FuncSource* source_ = nullptr;
  absl::flat_hash_map<absl::string_view, LocalId> locals_;
  absl::flat_hash_map<absl::string_view, FuncBuilder::Label> labels_;
  std::vector<LabelUse> label_uses_;
  std::vector<Block> blocks_;
  bool allow_aliased_locals_ = false;
  // The locals that the code names by number. Collected only for the assembler's syntax.
  std::vector<LocalId> unnamed_locals_;
  // The result of the first pass: Func::local_names, with a generated name for each gap.
  std::vector<StringId> all_local_names_;
  bool is_second_pass_ = false;
};

}  // namespace hhfuzz::text
