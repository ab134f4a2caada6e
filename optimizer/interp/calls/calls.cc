// The result and the effects of a call, given its possible callees.

#include <algorithm>

#include "absl/strings/match.h"
#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/calls/arguments.h"
#include "optimizer/interp/calls/calls.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

// A callee is analysed again for one call's arguments if it is tiny, or if it is small and the
// call might fold.
constexpr size_t kAlwaysInlined = 16;
constexpr size_t kInlinedToFold = 400;

bool IsMarked(Interp& in, StringId bits, uint32_t argument) {
  const absl::string_view text = in.pool().text(bits);
  return argument < text.size() && text[argument] == '1';
}

bool InOutMatches(Interp& in, const CallArgs& call, const FuncInfo& callee) {
  if (call.result_count != callee.inout_params + 1) return false;
  if (call.inout == StringId::kEmpty) return true;
  for (uint32_t i = 0; i < call.argument_count; ++i) {
    const bool is_inout = i < callee.fixed_params && callee.decl->params[i].is_inout;
    if (IsMarked(in, call.inout, i) != is_inout) return false;
  }
  return true;
}

bool ReadonlyMatches(Interp& in, const CallArgs& call, const FuncInfo& callee) {
  for (uint32_t i = 0; call.readonly != StringId::kEmpty && i < call.argument_count; ++i) {
    if (!IsMarked(in, call.readonly, i)) continue;
    const uint32_t parameter = FindParameter(in.pool(), call, callee, i).value_or(kNoLocal);
    if (parameter >= callee.fixed_params || !callee.decl->params[parameter].is_readonly)
      return false;
  }
  return true;
}

bool AreCoeffectsSufficient(Interp& in, const FuncInfo& callee) {
  const auto& levels = in.options().coeffect_enforcement_levels;
  if (callee.coeffects == Coeffects::kPure ||
      std::ranges::all_of(levels, [](const auto& level) { return level.second == 0; })) {
    return true;
  }
  const FuncInfo& caller = in.info();
  return callee.coeffects == Coeffects::kDefaults && caller.coeffects == Coeffects::kDefaults &&
         !caller.is_created && !callee.is_created;
}

bool MatchesCallStyle(const CallSite& site, const FuncInfo& callee) {
  if (callee.cls == nullptr || callee.is_created) return true;
  if (site.style != CallStyle::kClass) return callee.has_this();
  return !callee.has_this() || site.forwards_this;
}

bool AcceptsArguments(Interp& in, const FuncInfo& callee, const Arguments& arguments) {
  bool has_surplus = arguments.size() > callee.fixed_params && !callee.decl->is_variadic();
  if (HH_FAULT(in.faults(), FoldWithSurplusArguments)) has_surplus = false;
  if (arguments.size() < callee.required_params || has_surplus) return false;
  for (size_t i = 0; i < std::min<size_t>(arguments.size(), callee.fixed_params); ++i) {
    if (!callee.params[i].AlwaysHolds(in.types(), arguments[i].Without(kUninit))) return false;
  }
  return true;
}

// Whether nothing can raise between the call and the callee's first instruction.
bool IsEnteredSafely(Interp& in, const CallSite& site, const CallArgs& call, const FuncInfo& callee,
                     const Arguments& arguments) {
  return !call.flags.has_any({CallFlag::kUnpack, CallFlag::kGenerics}) &&
         !callee.has_special_entry && !callee.has(Attr::kInternal) &&
         MatchesCallStyle(site, callee) && AreCoeffectsSufficient(in, callee) &&
         !(call.flags.has(CallFlag::kEnforceMutableReturn) && callee.has(Attr::kReadonlyReturn)) &&
         !(call.flags.has(CallFlag::kEnforceReadonlyThis) && !callee.has(Attr::kReadonlyThis)) &&
         InOutMatches(in, call, callee) && ReadonlyMatches(in, call, callee) &&
         AcceptsArguments(in, callee, arguments);
}

// In a result, `this` means the callee's late-bound class.
Type RebindThis(Interp& in, Type result, Type receiver) {
  if (!result.is_this()) return result;
  result = result.WithThis(false);
  if (!receiver.has_class()) return result;
  const Type bound = result.Could(kObj) ? AsObject(receiver) : AsClass(receiver);
  return Intersection(in.types(), result, bound.Or(~Type::kDetailable));
}

Outcome CallProgramFunction(Interp& in, const CallSite& site, FuncInfo& callee,
                            const Arguments& arguments, bool knows_arguments) {
  Outcome outcome = in.analyzer().GetSummary(in, callee);
  const bool is_settled = outcome.type.empty() || (outcome.type.IsConstant() && outcome.is_safe);
  // A closure has the class of its creator, and a method that borrows $this has that object's.
  const bool gets_receiver =
      !callee.is_created && (site.style != CallStyle::kClass || !callee.has_this());
  const Type receiver = gets_receiver ? site.receiver : kBottom;
  const size_t size = callee.decl->code.size();
  if (knows_arguments && !is_settled && site.callees.members().size() == 1 &&
      size <= kInlinedToFold && arguments.size() >= callee.required_params) {
    const bool is_tiny = size <= kAlwaysInlined;
    // An omitted named argument takes its default value, which is usually a constant.
    const bool may_fold =
        std::ranges::any_of(arguments, [](Type t) { return t.IsConstant() || t.Is(kUninit); });
    const ClassInfo* holder = site.callees.holder();
    const bool has_user = callee.scope.trait != nullptr && !callee.is_created &&
                          holder != nullptr && !holder->is_trait &&
                          !callee.has(FuncFlag::kMemoizeWrapper);
    const bool knows_more = has_user || !arguments.empty() ||
                            callee.required_params != callee.fixed_params ||
                            (receiver.has_class() && !callee.cls->is_leaf);
    const CallContext context{arguments, receiver.WithThis(false), !is_tiny,
                              has_user ? holder : nullptr};
    std::optional<Outcome> special = knows_more && (is_tiny || may_fold || arguments.empty())
                                         ? in.analyzer().GetSummaryForCall(in, callee, context)
                                         : std::nullopt;
    if (special.has_value()) {
      if (HH_FAULT(in.faults(), ConstpropDuringInlineAnalysis)) {
        special->type = seeded::NarrowToLiteral(*special, outcome.type);
      }
      outcome = {Intersection(in.types(), special->type, outcome.type),
                 special->is_safe || outcome.is_safe};
    }
  }
  return {RebindThis(in, outcome.type, receiver), outcome.is_safe};
}

// `arguments` are in the order of the parameters of `callee`.
Outcome CallWithBoundArguments(Interp& in, const CallSite& site, const CallArgs& call,
                               FuncInfo& callee, const Arguments& arguments) {
  const bool is_entered = IsEnteredSafely(in, site, call, callee, arguments);
  const Outcome outcome =
      callee.is_library()
          ? CallLibrary(in, callee, arguments, is_entered)
          : CallProgramFunction(in, site, callee, arguments, !call.flags.has(CallFlag::kUnpack));
  return {outcome.type, outcome.is_safe && is_entered};
}

Outcome CallOne(Interp& in, const CallSite& site, const CallArgs& call, FuncInfo& callee,
                const Arguments& passed) {
  if (!NeedsBinding(call, callee)) return CallWithBoundArguments(in, site, call, callee, passed);
  const std::optional<Arguments> bound = BindArguments(in.pool(), call, callee, passed);
  return bound.has_value() ? CallWithBoundArguments(in, site, call, callee, *bound) : Outcome{};
}

// With inout arguments, the type is a tuple of all the results.
Outcome InferCall(Interp& in, const CallSite& site, const CallArgs& call) {
  if (site.may_be_skipped && site.receiver.empty()) return {};
  if (!site.callees.is_complete) return {kInitCell};
  Arguments arguments;
  uint32_t skipped = CalleeCells(site.instr);
  if (HH_FAULT(in.faults(), ArgumentTypesOffByCalleeSlots)) skipped = 0;
  for (uint32_t i = 0; i < call.argument_count; ++i) {
    const Type argument = in.Top(skipped + call.argument_cells() - 1 - i);
    arguments.push_back(argument.WithThis(false));
    if (HH_FAULT(in.faults(), CallerContextLeaksIntoCallee)) arguments.back() = argument;
  }
  Outcome all{kBottom, site.is_reached_safely && site.callees.is_certain};
  for (FuncInfo* callee : site.callees.members()) {
    RecordPossibleCall(in, *callee);
    if (call.result_count != callee->inout_params + 1 ||
        (callee->is_library() && call.result_count != 1)) {
      return {kInitCell};
    }
    const Outcome one = CallOne(in, site, call, *callee, arguments);
    all = {Union(in.types(), all.type, one.type), all.is_safe && one.is_safe};
  }
  return all;
}

// Each check is dropped if it passes for every callee.
void DropChecks(Interp& in, const CallSite& site, CallArgs& call) {
  const auto drops = [&](Rule rule, auto passes) {
    return std::ranges::all_of(site.callees.members(),
                               [&](const FuncInfo* callee) { return passes(*callee); }) &&
           in.Allow(rule);
  };
  const auto flips = [&](CallFlag flag, bool to, Rule rule, auto passes) {
    if (call.flags.has(flag) != to && drops(rule, passes)) call.flags.set(flag, to);
  };
  // A call that is skipped needs the bits to give back its inout arguments.
  if (call.inout != StringId::kEmpty && !site.may_be_skipped &&
      drops(Rule::kDropInOutMatch, [&](const FuncInfo& f) { return InOutMatches(in, call, f); })) {
    call.inout = StringId::kEmpty;
  }
  if (call.readonly != StringId::kEmpty && drops(Rule::kDropReadonlyMatch, [&](const FuncInfo& f) {
        return ReadonlyMatches(in, call, f);
      })) {
    call.readonly = StringId::kEmpty;
  }
  flips(CallFlag::kEnforceMutableReturn, false, Rule::kDropMutableReturnCheck,
        [](const FuncInfo& f) { return !f.has(Attr::kReadonlyReturn); });
  flips(CallFlag::kEnforceReadonlyThis, false, Rule::kDropReadonlyThisCheck,
        [](const FuncInfo& f) { return f.has(Attr::kReadonlyThis); });
  flips(CallFlag::kSkipCoeffectsCheck, true, Rule::kSkipCoeffectsCheck,
        [&](const FuncInfo& f) { return AreCoeffectsSufficient(in, f); });
  flips(CallFlag::kSkipRepack, true, Rule::kSkipRepack, [&](const FuncInfo& f) {
    return !call.flags.has(CallFlag::kUnpack) &&
           CountPositionalArguments(in.pool(), call) <= f.fixed_params - f.named_params;
  });
  if (call.eager_target != kNoInstr && drops(Rule::kDropEagerTarget, [](const FuncInfo& f) {
        return !f.is_library() && !f.has(FuncFlag::kAsync);
      })) {
    call.eager_target = kNoInstr;
  }
}

bool DropGenerics(Interp& in, const CallSite& site, CallArgs& call) {
  const auto callees = site.callees.members();
  if (!call.flags.has(CallFlag::kGenerics) || CalleeCells(site.instr) != 0 || !in.Top().Is(kVec) ||
      std::ranges::any_of(callees, [](const FuncInfo* f) { return f->is_reified; }) ||
      !in.Allow(Rule::kDropGenerics)) {
    return false;
  }
  call.flags.set(CallFlag::kGenerics, false);
  in.Replace({kPop, site.instr});
  return true;
}

// The callee's own result is the top one.
void PushResults(Interp& in, const CallSite& site, uint32_t count, Outcome outcome) {
  const auto result = [&](uint32_t index) -> Type {
    if (outcome.type.empty())
      return !site.may_be_skipped ? kBottom : index == 0 ? kNull : kInitCell;
    // A skipped call gives back its inout arguments, which the callee's types do not describe.
    bool may_be_argument = site.may_be_skipped && index != 0;
    if (HH_FAULT(in.faults(), NullsafeInOutIgnoresNull)) may_be_argument = false;
    if (FilledSize(outcome.type) != count || may_be_argument) return kInitCell;
    return GetElementType(in.types(), outcome.type, Type::Int(index))
        .value.Or(site.may_be_skipped && index == 0 ? kNull : kBottom);
  };
  in.Finish({result(1), outcome.is_safe});
  for (uint32_t index = 2; index < count; ++index) in.Push(result(index));
  in.Push(result(0));
}

}  // namespace

void InterpretCall(Interp& in, const CallSite& site) {
  CallArgs& call = in.func().calls[site.instr.call_index()];
  if (in.is_rewriting() && site.callees.is_complete) {
    if (DropGenerics(in, site, call)) return;
    DropChecks(in, site, call);
  }
  if (call.result_count != 1)
    return PushResults(in, site, call.result_count, InferCall(in, site, call));
  Outcome outcome = in.is_frozen() ? in.prior() : InferCall(in, site, call);
  if (site.may_be_skipped) outcome.type = outcome.type.Or(kNull);
  if (outcome.type.empty() && outcome.is_safe) return in.Diverge();
  if (call.eager_target == kNoInstr) return in.Finish(outcome);
  in.Discard(PopCount(in.pool(), in.func(), site.instr));
  if (const Type eager = AwaitedType(outcome.type); !eager.empty()) {
    in.PushWithoutClaim(eager);
    in.JumpTo(call.eager_target);
    in.Pop();
  }
  in.Push(outcome.type);
}

}  // namespace hhfuzz::opt
