#pragma once

// All mutations. A mutation returns false if it does not apply. Its changes are then rolled back,
// as they are if the verifier rejects the result. kMutations in mutator.cc holds the weights.

#include "generators/mutators/mutation_context.h"

namespace hhfuzz::mutate {

// operands.cc
bool ChangeLiteral(MutationContext& context);
bool ChangeOperand(MutationContext& context);
bool ChangeOpcode(MutationContext& context);

// insertions.cc
bool ObserveLocal(MutationContext& context);
bool ObserveValue(MutationContext& context);
bool WriteLocal(MutationContext& context);
bool AccessMember(MutationContext& context);
bool InsertOperation(MutationContext& context);
bool ChangeArguments(MutationContext& context);
bool InsertExit(MutationContext& context);
bool TransformValue(MutationContext& context);
bool ShuffleValue(MutationContext& context);

// regions.cc
bool DeleteCode(MutationContext& context);
bool DuplicateCode(MutationContext& context);
bool MoveCode(MutationContext& context);
bool WrapInBranch(MutationContext& context);
bool WrapInLoop(MutationContext& context);
bool WrapInHandler(MutationContext& context);
bool WrapInValue(MutationContext& context);
bool ReplaceValue(MutationContext& context);
bool JoinValue(MutationContext& context);
bool HideConstant(MutationContext& context);
bool RevealConstant(MutationContext& context);

// splices.cc
bool SpliceCode(MutationContext& context);
bool SpliceValue(MutationContext& context);
bool SpliceFunction(MutationContext& context);
bool SpliceClass(MutationContext& context);

// declarations.cc
bool ChangeHint(MutationContext& context);
bool ChangeAttribute(MutationContext& context);
bool ChangeProperty(MutationContext& context);
bool ChangeConstant(MutationContext& context);
bool ChangeAncestors(MutationContext& context);
bool AddSubclass(MutationContext& context);
bool ChangeOption(MutationContext& context);

}  // namespace hhfuzz::mutate
