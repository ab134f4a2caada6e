#pragma once

// Lowers a unit of 2017 or 2014 to a 2024 unit that behaves identically or stops as unsupported.
// See docs/dialects.md.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bytecode/dialects/old/body_reader.h"
#include "bytecode/dialects/old/code_text.h"
#include "bytecode/ir/program.h"
#include "bytecode/source_map.h"
#include "bytecode/text/body_reader.h"

namespace hhfuzz::text::old {

// The name of the function that .main becomes.
inline constexpr absl::string_view kMainName = "86main";

std::optional<ReadError> LowerUnit(Dialect dialect, const Bodies& bodies, const ArrayNames& arrays,
                                   Pool& pool, Unit& unit, UnitSource& source);

// The facts about a unit that lowering a body needs. All names but those of constants are in lower
// case.
struct UnitFacts {
  Dialect dialect;
  Pool& pool;
  const Unit& unit;
  const ArrayNames& arrays;
  std::set<std::string> functions;
  std::set<std::string> classes;
  std::set<std::string> constants;       // Quoted names.
  std::set<std::string> static_methods;  // Quoted names, without those of instance methods.
  std::set<std::string> methods;         // Quoted names.
  bool has_funclets = false;
  bool has_generators = false;
};

// Lowers `body` into the code of `func`.
std::optional<ReadError> LowerBody(const UnitFacts& facts, const Body& body, Func& func,
                                   FuncSource& source);

// Lowers one instruction after another.
class InstrLowering {
 public:
  InstrLowering(const UnitFacts& facts, const Body& body, const Func& func, CodeText& out)
      : facts_(facts), body_(body), func_(func), out_(out) {}

  // `labels` are the instruction's, in 2024 text.
  void Lower(uint32_t index, const std::vector<std::string>& labels);
  // Returns `name` quoted, after checking that the class exists.
  std::string ClassName(const std::string& name, uint32_t offset);
  // Records an error at the current instruction, unless there is one already.
  void Fail(std::string cause);
  const std::optional<ReadError>& error() const { return error_; }

 private:
  std::string FormatOperand(const Operand& operand);
  std::string FuncName(const std::string& name);
  std::vector<std::string> FormatOperands(const Instruction& instr);
  // The instruction that always runs just before, or null.
  const Instruction* FindPredecessor(uint32_t index) const;
  // Emits the part of an FPush's code before the '|', or with `at_call` the part after it.
  void LowerPush(uint32_t index, bool at_call);
  void LowerCall(const Instruction& instr);
  void LowerBuiltinCall(const Instruction& instr);
  std::string ArrayCheck(const Instruction& instr) const;

  const UnitFacts& facts_;
  const Body& body_;
  const Func& func_;
  CodeText& out_;
  uint32_t offset_ = 0;
  std::optional<ReadError> error_;
};

// The old VM let an exception or a return leave a loop without freeing its iterator. Adds the code
// that frees it, and returns the original index of each instruction.
std::vector<InstrIndex> FreeIterators(Func& func);

}  // namespace hhfuzz::text::old
