#pragma once

// A code generator is a small function that emits one expression, condition or statement, and calls
// the functions below for its operands and bodies. A generator that does not apply returns an empty
// or false result before it emits anything.

#include <cstdint>

#include "absl/types/span.h"
#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// A branch condition on top of the stack, and the type refinement that it implies for `variable`.
struct Condition {
  explicit operator bool() const { return static_cast<bool>(value); }

  Type value;  // The type of the condition. Empty if the generator does not apply.
  LocalId variable = kNoLocal;
  Type if_true;  // The types of `variable` on the two branches. Empty for no refinement.
  Type if_false;
  uint32_t probability = 50;  // The estimated probability, in percent, that the condition is true.
};

// `emit` pushes one value of `expected_type` and returns its inferred type. Unless `result_kinds`
// is kAny, `expected_type` has exactly one of those kinds.
struct ExpressionGenerator {
  Type (*emit)(Builder& b, Type expected_type);
  ValueKindMask result_kinds;
  Feature feature;
  uint8_t weight;
  HhvmVersion since = HhvmVersion::k2024;  // The first instruction set that has its code.
};

struct ConditionGenerator {
  Condition (*emit)(Builder& b);
  Feature feature;
  uint8_t weight;
};

// Flags for StatementGenerator::requirements.
inline constexpr uint8_t kNeedsBlockDepth = 1;  // The statement contains nested statements.
inline constexpr uint8_t kNeedsEmptyStack = 2;

// `emit` preserves the stack depth, and its code falls through on at least one path.
struct StatementGenerator {
  bool (*emit)(Builder& b);
  Feature feature;
  uint8_t weight;
  uint8_t requirements = 0;
  HhvmVersion since = HhvmVersion::k2024;
};

struct CodeGeneratorTable {
  absl::Span<const ExpressionGenerator> expressions;
  absl::Span<const ConditionGenerator> conditions;
  absl::Span<const StatementGenerator> statements;
};

// One table for each file of code/control/, code/data/ and templates/ that registers generators.
extern const CodeGeneratorTable kBranchGenerators, kCallGenerators, kContainerGenerators,
    kExceptionGenerators, kIteratorGenerators, kOpaqueValueGenerators, kLibraryGenerators,
    kLoopGenerators, kMemberGenerators, kIllTypedGenerators, kObjectGenerators, kOperatorGenerators,
    kPropertyTemplates, kReflectionGenerators, kResumableGenerators, kStackCodeGenerators,
    kDefUseTemplates, kTypeTestGenerators, kVariableGenerators;

// Pushes a value that probably has `expected_type`, and returns its inferred type.
Type PushExpression(Builder& b, Type expected_type);
// Like PushExpression(), but an injected error pushes a value of any type.
Type PushOperand(Builder& b, Type expected_type);
// Pushes a variable or a new value of `expected_type`.
Type PushLeaf(Builder& b, Type expected_type);
// Pushes a branch condition.
Condition PushCondition(Builder& b);

// Emits one statement. Tries the generator `first` before any other, unless it is null.
void EmitStatement(Builder& b, bool (*first)(Builder&) = nullptr);
// Emits one to three statements, with `b.remaining_block_depth` reduced by one.
void EmitBlock(Builder& b);

}  // namespace hhfuzz::gen
