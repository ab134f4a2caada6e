// Global and class constants.

#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

// A computed constant is as safe to read as its initializer is to run. It keeps its first value,
// which is among those that the initializer can give.
Outcome GetComputedOutcome(Outcome initializer) {
  const Type type = initializer.type.AnyStaticness().WithThis(false);
  return {type, initializer.is_safe && type.IsConstant()};
}

// Whether the runtime's call of an initializer reaches its code without raising.
bool IsEnteredWithoutError(Interp& in, const FuncInfo* initializer,
                           absl::Span<const Type> arguments) {
  return initializer != nullptr && initializer->params.size() == arguments.size() &&
         initializer->fixed_params == arguments.size() && initializer->inout_params == 0 &&
         initializer->named_params == 0 && initializer->decl->user_attributes.empty() &&
         !initializer->has(Attr::kInterceptable) && !initializer->has(Attr::kReadonlyReturn) &&
         !initializer->has_this() && initializer->coeffects != Coeffects::kOther &&
         (arguments.empty() || initializer->params[0].AlwaysHolds(in.types(), arguments[0]));
}

Outcome GetConstantValue(Interp& in, const ConstantInfo& constant) {
  const ClassConstant& decl = *constant.decl;
  if (decl.kind != ClassConstant::Kind::kValue) return {kInitCell};
  if (!decl.value.has_value()) return {};
  if (!constant.value.empty()) return {constant.value, !decl.is_abstract};
  const Type name = Type::Named(kStr, in.string(decl.name));
  if (!IsEnteredWithoutError(in, constant.initializer, {&name, 1})) return {kInitCell};
  const std::optional<Outcome> computed =
      in.analyzer().GetSummaryForCall(in, *constant.initializer, {.arguments = {&name, 1}});
  if (!computed.has_value() || computed->type.empty()) return {kInitCell};
  const Outcome outcome = GetComputedOutcome(*computed);
  return {outcome.type, outcome.is_safe && !decl.is_abstract};
}

Outcome GetClassConstant(Interp& in, Outcome cls, const String* name) {
  if (!cls.type.Could(kCls)) return {};
  if (name == nullptr) return {kInitCell};
  const auto found = in.index().FindClassConstant(cls.type.Only(kCls), *name);
  if (!found.is_complete) return {kInitCell};
  Outcome all{kBottom, cls.is_safe && found.is_certain};
  for (const ConstantInfo* constant : found.members()) {
    const Outcome one = GetConstantValue(in, *constant);
    all = {Union(in.types(), all.type, one.type), all.is_safe && one.is_safe};
  }
  // Nothing can be read from a trait itself.
  all.is_safe = all.is_safe && !cls.type.cls().is_trait;
  return all;
}

}  // namespace

void DoCnsE(Interp& in, const Instr& instr) {
  const ConstantInfo* constant = in.index().FindConstant(in.string(instr.name()));
  if (constant != nullptr && !constant->value.empty()) return in.Finish({constant->value, true});
  if (constant == nullptr &&
      in.index().IsUndeclared(NameKind::kConstant, in.string(instr.name()))) {
    return in.Stop();
  }
  if (constant == nullptr || !IsEnteredWithoutError(in, constant->initializer, {}) ||
      constant->initializer->is_library()) {
    return in.Finish({kInitCell});
  }
  in.Finish(GetComputedOutcome(in.analyzer().GetSummary(in, *constant->initializer)));
}

void DoClsCns(Interp& in, const Instr& instr) {
  const bool is_direct = instr.op() == Op::kClsCnsD;
  const Outcome cls = is_direct ? ClassNamed(in, in.string(instr.class_name()))
                                : Outcome{in.Top(), in.Top().Is(kCls)};
  const String* name = instr.op() == Op::kClsCnsL ? KnownName(in.LocalType(instr.local()))
                                                  : &in.string(instr.name());
  if (instr.op() == Op::kClsCnsL && name != nullptr && in.is_rewriting() &&
      in.Reduce(Rule::kInlineConstantName,
                {Instr(Op::kClsCns).set_name(in.pool().Intern(name->view()))})) {
    return;
  }
  const ClassInfo* known =
      instr.op() == Op::kClsCns && cls.is_safe ? NameableClass(cls.type) : nullptr;
  if (known != nullptr &&
      in.Reduce(
          Rule::kConstantOfKnownClass,
          {kPop, Instr(Op::kClsCnsD).set_name(instr.name()).set_class_name(known->name_id)})) {
    return;
  }
  in.Finish(in.is_frozen() ? in.prior() : GetClassConstant(in, cls, name));
}

}  // namespace hhfuzz::opt
