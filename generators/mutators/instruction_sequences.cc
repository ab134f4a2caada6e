#include "generators/mutators/instruction_sequences.h"

#include "generators/mutators/literals.h"

namespace hhfuzz::mutate {

void PushLiteral(MutationContext& context, const Value& literal) {
  context.snippet.Emit(InstrOfLiteral(context.pool(), literal));
}

void PushLocal(MutationContext& context, LocalId local) {
  if (context.random.DrawChance(65)) {
    context.snippet.Emit(Op::kCGetQuietL).set_local(local);
  } else {
    context.snippet.Emit(Op::kCGetL).set_named_local(context.func->named(local));
  }
}

void PushValue(MutationContext& context) {
  const uint32_t variant = context.random.DrawBelow(10);
  if (variant < 4) return PushLocal(context, context.ChooseLocal());
  const std::optional<Region> region =
      variant < 6 ? context.ChooseOtherRegion(StackEffect::kValue) : std::nullopt;
  if (region && !region->needs_empty_stack)
    return context.snippet.AppendRegion(*context.func, *region);
  if (variant == 9)
    return PushLaundered(context, [&context] { PushLiteral(context, ChooseLiteral(context)); });
  PushLiteral(context, ChooseLiteral(context));
}

void PushCondition(MutationContext& context) {
  const uint32_t variant = context.random.DrawBelow(10);
  if (variant < 3) return PushOpaqueBool(context, context.random.DrawChance(50));
  if (variant == 3) return PushValue(context);
  const LocalId local = context.ChooseLocal();
  if (variant == 4) {
    context.snippet.Emit(context.random.PickOneOf({Op::kIssetL, Op::kIsUnsetL})).set_local(local);
    return;
  }
  PushLocal(context, local);
  if (variant < 7) {
    context.snippet.Emit(Op::kIsTypeC).set_subop(context.random.PickEnumUpTo(IsTypeOp::kClass));
  } else if (variant < 9) {
    PushValue(context);
    context.snippet.Emit(context.random.PickOneOf({Op::kSame, Op::kNSame, Op::kEq, Op::kNeq}));
  }
}

void PushOpaqueBool(MutationContext& context, bool truth) {
  context.snippet.Emit(Op::kString).set_name(context.pool().Intern("never"));
  context.snippet.Emit(Op::kIssetG);
  if (truth) context.snippet.Emit(Op::kNot);
}

void PushCall(MutationContext& context, StringId function, uint32_t count,
              absl::FunctionRef<void()> push_arguments) {
  context.snippet.Emit(Op::kNullUninit);
  context.snippet.Emit(Op::kNullUninit);
  push_arguments();
  context.snippet.EmitCall(Op::kFCallFuncD, {.argument_count = count}).set_name(function);
}

void PushLaundered(MutationContext& context, absl::FunctionRef<void()> push) {
  PushCall(context, context.pool().Intern("__hhvm_intrinsics\\launder_value"), 1, push);
}

void EmitVarDump(MutationContext& context, absl::FunctionRef<void()> push) {
  PushCall(context, context.pool().Intern("var_dump"), 1, push);
  context.snippet.Emit(Op::kPopC);
}

void ConsumeValue(MutationContext& context, absl::FunctionRef<void()> push) {
  const uint32_t variant = context.random.DrawBelow(10);
  if (variant < 6) return EmitVarDump(context, push);
  push();
  if (variant < 8) {
    const LocalId local = context.ChooseLocal();
    context.snippet.Emit(Op::kPopL).set_local(local);
  } else {
    context.snippet.Emit(Op::kPopC);
  }
}

void WrapSnippetInCatchAll(MutationContext& context) {
  Snippet& code = context.snippet;
  const InstrIndex end = code.size();
  const InstrIndex skip_jump = code.EmitJump(Op::kJmp);
  code.AddHandlerHere(0, end);
  code.Emit(Op::kNullUninit);
  code.EmitCall(Op::kFCallObjMethodD, {}).set_name(context.pool().Intern("getMessage"));
  code.Emit(Op::kPrint);
  code.Emit(Op::kPopC);
  code.BindJump(skip_jump);
}

void InsertInTryBlock(MutationContext& context) {
  if (context.analysis.depth(context.site) == 0 && context.random.DrawChance(75))
    WrapSnippetInCatchAll(context);
  context.InsertSnippet();
}

}  // namespace hhfuzz::mutate
