#include "optimizer/interp/monotonicity.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace hhfuzz::opt {
namespace {

// Each trial copies the stack.
constexpr uint32_t kMaxStackDepth = 64;
constexpr uint32_t kMaxOperands = 4;

std::array<Type, 3> GetWiderTypes(Type type) {
  return {type.AnyStaticness().WithoutDetail(), type.Or(kNull), type.Or(kInitCell)};
}

// A result that is folded is typed as static or counted, so staticness is not compared. The details
// of arrays are cut at a size and a depth, and have no best form, so two of them need only overlap.
bool IsWithin(TypeContext& context, Type narrow, Type wide) {
  wide = wide.AnyStaticness();
  if (!wide.has(Detail::kElements) && !wide.has(Detail::kLiteral)) {
    return IsSubtype(context, narrow, wide);
  }
  const Type filled = narrow.Only(kFilledArray);
  return narrow.Is(wide.bits()) && (filled.empty() || CouldBe(context, filled, wide));
}

// Each trial has the whole program's fuel, since there are many more trials than analysis steps.
InterpSnapshot RunTrial(Interp& interp, const InterpSnapshot& start, const Node& node) {
  interp.types().fuel.Refill();
  return interp.StepFrom(start, node);
}

// How the result for the `wide` operand is more precise than that for the `narrow` one. Empty if it
// is not.
std::string DescribeViolation(TypeContext& context, const InterpSnapshot& narrow,
                              const InterpSnapshot& wide) {
  for (const BlockId target : narrow.successors) {
    if (!std::ranges::contains(wide.successors, target)) return "it loses a successor";
  }
  // If only `narrow` completes, `wide` reaches the next block by a jump, whose state is not kept.
  if (!narrow.completes() || !wide.completes()) return "";
  if (narrow.may_throw && !wide.may_throw) return "it no longer throws";
  if (narrow.has_effects && !wide.has_effects) return "it no longer has effects";
  const auto compare = [&](absl::string_view slot_kind, size_t index, Type from, Type to) {
    if (IsWithin(context, from, to)) return std::string();
    return absl::StrCat(slot_kind, index, " becomes ", ToString(to), ", which lacks some of ",
                        ToString(from));
  };
  std::string violation;
  for (size_t i = 0; violation.empty() && i < narrow.state.stack.size(); ++i) {
    violation = compare("stack cell ", i, narrow.state.stack[i].type, wide.state.stack[i].type);
  }
  for (size_t i = 0; violation.empty() && i < narrow.state.locals.size(); ++i) {
    violation = compare("local ", i, narrow.state.locals[i].type, wide.state.locals[i].type);
  }
  return violation;
}

// The types in `start` that `node` reads: its top inputs but the markers, its local and its base.
std::vector<Type*> GetOperands(InterpSnapshot& start, const Node& node) {
  std::vector<Type*> operands;
  std::vector<Slot>& stack = start.state.stack;
  for (uint32_t i = 1; i <= std::min(node.pops, kMaxOperands); ++i) {
    Type& input = stack[stack.size() - i].type;
    if (!input.Could(kUninit)) operands.push_back(&input);
  }
  const OpInfo& info = node.instr.info();
  if (info.has_local() && start.state.Tracks(node.instr.local())) {
    operands.push_back(&start.state.locals[node.instr.local()].type);
  }
  if (info.is(OpInfo::kMemberFinal) || node.instr.op() == Op::kDim) {
    operands.push_back(&start.base.type);
  }
  return operands;
}

// Widens each operand in turn, and compares with `result`, the step from `start` as it is. Returns
// the description of the first violation, or an empty string and leaves `start` unchanged.
std::string TryWiderOperands(Interp& interp, InterpSnapshot& start, const Node& node,
                             const InterpSnapshot& result) {
  for (Type* operand : GetOperands(start, node)) {
    const Type narrow = *operand;
    for (const Type wide : GetWiderTypes(narrow)) {
      if (wide == narrow) continue;
      *operand = wide;
      const std::string violation =
          DescribeViolation(interp.types(), result, RunTrial(interp, start, node));
      if (violation.empty()) continue;
      return absl::StrCat("When an operand widens from ", ToString(narrow), " to ", ToString(wide),
                          ", ", violation, ".");
    }
    *operand = narrow;
  }
  return "";
}

}  // namespace

std::optional<MonotonicityViolation> FindMonotonicityViolation(Interp& interp, const Graph& graph) {
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    std::optional<InterpSnapshot> start = interp.EnterBlock(id);
    if (!start.has_value()) continue;
    for (const Node& node : graph.code(id)) {
      if (start->state.stack.size() > kMaxStackDepth) break;
      InterpSnapshot result = RunTrial(interp, *start, node);
      std::string description = TryWiderOperands(interp, *start, node, result);
      if (!description.empty()) {
        return MonotonicityViolation{
            {interp.info().number, node.origin}, node.instr.op(), std::move(description)};
      }
      if (result.stopped) break;
      *start = std::move(result);
    }
  }
  return std::nullopt;
}

}  // namespace hhfuzz::opt
