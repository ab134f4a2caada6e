// Mutations of whole statements and expressions.

#include <utility>

#include "generators/mutators/instruction_sequences.h"
#include "generators/mutators/literals.h"
#include "generators/mutators/mutations/mutations.h"

namespace hhfuzz::mutate {
namespace {

// Emits an if-else whose condition is usually true. `taken` and `other` emit its two arms.
void EmitBranch(MutationContext& context, absl::FunctionRef<void()> taken,
                absl::FunctionRef<void()> other) {
  Op jump = context.random.PickOneOf({Op::kJmpZ, Op::kJmpNZ});
  if (context.random.DrawChance(50)) {
    PushOpaqueBool(context, jump == Op::kJmpZ);
  } else {
    PushCondition(context);
  }
  const InstrIndex to_other = context.snippet.EmitJump(jump);
  taken();
  const InstrIndex to_end = context.snippet.EmitJump(Op::kJmp);
  context.snippet.BindJump(to_other);
  other();
  context.snippet.BindJump(to_end);
}

void PushFromFunction(MutationContext& context, const Value& literal) {
  Func& source = context.added_declarations.functions.emplace_back();
  source.name = context.MakeUniqueName("constant");
  source.code = {InstrOfLiteral(context.pool(), literal), Instr(Op::kRetC)};
  PushCall(context, source.name, 0, [] {});
}

void PushFromConstant(MutationContext& context, const Value& literal) {
  const StringId name = context.MakeUniqueName("CONSTANT");
  context.added_declarations.constants.push_back({.name = name, .value = literal});
  context.snippet.Emit(Op::kCnsE).set_name(name);
}

void PushFromVec(MutationContext& context, const Value& literal) {
  PushLiteral(context, literal);
  context.snippet.Emit(Op::kNewVec).set_count(1);
  context.snippet.Emit(Op::kBaseC).set_subop(MOpMode::kWarn);
  context.snippet.Emit(Op::kQueryM)
      .set_count(1)
      .set_subop(QueryMOp::kCGet)
      .set_key(MemberKey::OfInt(0));
}

// Returns the first literal in `region`, excluding its last instruction.
std::optional<Value> FindLiteralWithin(const MutationContext& context, Region region) {
  if (region.size() == 1) return std::nullopt;
  for (InstrIndex index = region.begin; index + 1 < region.end; ++index) {
    // Skip the name operand of IssetG, which is not a value of the expression.
    if (context.func->code[index + 1].op() == Op::kIssetG) continue;
    if (std::optional<Value> literal = LiteralOfInstr(context.pool(), context.func->code[index]))
      return literal;
  }
  return std::nullopt;
}

}  // namespace

bool DeleteCode(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kNone);
  if (region) context.ReplaceRegion(*region);
  return region.has_value();
}

bool DuplicateCode(MutationContext& context) {
  std::optional<Region> region;
  if (context.random.DrawChance(40)) {
    region = context.FindRegion(StackEffect::kNone);
  } else if (context.FindStatementBoundary()) {
    region = context.ChooseOtherRegion(StackEffect::kNone);
  }
  if (!region) return false;
  context.snippet.AppendRegion(*context.func, *region);
  context.InsertSnippet();
  return true;
}

bool MoveCode(MutationContext& context) {
  if (!context.FindStatementBoundary()) return false;
  std::optional<Region> region = context.ChooseOtherRegion(StackEffect::kNone);
  if (!region || (context.site >= region->begin && context.site <= region->end)) return false;
  context.snippet.AppendRegion(*context.func, *region);
  context.InsertSnippet();
  const uint32_t shift = context.site < region->begin ? region->size() : 0;
  context.ReplaceRegion({region->begin + shift, region->end + shift});
  return true;
}

bool WrapInBranch(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kNone);
  if (!region) return false;
  const std::optional<Region> other =
      context.random.DrawChance(40) ? context.ChooseOtherRegion(StackEffect::kNone) : std::nullopt;
  EmitBranch(
      context, [&] { context.snippet.AppendRegion(*context.func, *region); },
      [&] {
        if (other) context.snippet.AppendRegion(*context.func, *other);
      });
  context.ReplaceRegion(*region);
  return true;
}

bool WrapInLoop(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kNone);
  if (!region) return false;
  Snippet& code = context.snippet;
  const LocalId counter = context.AllocateLocal();
  code.Emit(Op::kInt).set_integer(context.random.DrawBetween(1, 3));
  code.Emit(Op::kPopL).set_local(counter);
  const InstrIndex head = code.size();
  code.AppendRegion(*context.func, *region);
  code.Emit(Op::kIncDecL)
      .set_named_local(context.func->named(counter))
      .set_subop(IncDecOp::kPreDec);
  code.Emit(Op::kInt);
  code.Emit(Op::kGt);
  context.bounded_jump = region->begin + code.size();
  code.Emit(Op::kJmpNZ).set_label(head);
  context.ReplaceRegion(*region);
  return true;
}

bool WrapInHandler(MutationContext& context) {
  // Move `context.start` back to the start of its statement.
  while (context.start > 0 && !(context.analysis.is_insertion_point(context.start) &&
                                context.analysis.depth(context.start) == 0))
    --context.start;
  const std::optional<Region> region = context.FindRegion(StackEffect::kNone);
  if (!region || context.analysis.depth(region->begin) != 0) return false;
  context.snippet.AppendRegion(*context.func, *region);
  WrapSnippetInCatchAll(context);
  context.ReplaceRegion(*region);
  return true;
}

// Keeps a value on the stack while a statement runs.
bool WrapInValue(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kNone);
  if (!region || region->needs_empty_stack) return false;
  ConsumeValue(context, [&] {
    PushValue(context);
    context.snippet.AppendRegion(*context.func, *region);
  });
  context.ReplaceRegion(*region);
  return true;
}

bool ReplaceValue(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kValue);
  if (!region) return false;
  PushValue(context);
  context.ReplaceRegion(*region);
  return true;
}

bool JoinValue(MutationContext& context) {
  const std::optional<Region> region = context.FindRegion(StackEffect::kValue);
  if (!region) return false;
  const std::optional<Value> literal =
      LiteralOfInstr(context.pool(), context.func->code[region->end - 1]);
  EmitBranch(
      context, [&] { context.snippet.AppendRegion(*context.func, *region); },
      [&] {
        if (!literal || context.random.DrawChance(30)) return PushValue(context);
        PushLiteral(context, context.random.DrawChance(70) ? VaryLiteral(context, *literal)
                                                           : ConvertLiteral(context, *literal));
      });
  context.ReplaceRegion(*region);
  return true;
}

// Replaces a literal with an expression of the same value, which the optimizer can fold only with
// analysis, or not at all.
bool HideConstant(MutationContext& context) {
  Value literal;
  if (!context.FindSite([&](InstrIndex index) {
        literal = LiteralOfInstr(context.pool(), context.func->code[index]).value_or(Value());
        return !literal.is_uninit() && context.analysis.is_changeable(index);
      })) {
    return false;
  }
  switch (context.random.DrawBelow(6)) {
    case 0:
      PushFromFunction(context, literal);
      break;
    case 1:
      PushFromConstant(context, literal);
      break;
    case 2:
      PushFromVec(context, literal);
      break;
    case 3:
      PushLiteral(context, VaryLiteral(context, literal));
      PushLiteral(context, literal);
      PushOpaqueBool(context, true);
      context.snippet.Emit(Op::kSelect);
      break;
    default:
      PushLaundered(context, [&] { PushLiteral(context, literal); });
  }
  context.ReplaceRegion({context.site, context.site + 1});
  return true;
}

// Replaces an expression with a literal that it contains: the inverse of HideConstant().
bool RevealConstant(MutationContext& context) {
  const uint32_t skip = context.random.DrawBelow(2);
  Region region;
  Value literal;
  if (!context.FindSite([&](InstrIndex index) {
        region = context.analysis.FindRegionAt(index, StackEffect::kValue, skip).value_or(Region{});
        literal = FindLiteralWithin(context, region).value_or(Value());
        return !literal.is_uninit();
      })) {
    return false;
  }
  PushLiteral(context, literal);
  context.ReplaceRegion(region);
  return true;
}

}  // namespace hhfuzz::mutate
