// What each call opcode may call, and direct calls in place of dynamic ones.

#include <algorithm>

#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/calls/calls.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

const CallArgs& GetCallArgs(Interp& in, const Instr& instr) { return in.func().call_of(instr); }

// The distance from the top of the stack to the cell for the receiver.
uint32_t ReceiverCell(Interp& in, const Instr& instr) {
  return CalleeCells(instr) + GetCallArgs(in, instr).argument_cells() + 1;
}

Scope GetCallScope(Interp& in, const Instr& instr) {
  return GetCallArgs(in, instr).context == StringId::kEmpty ? in.info().scope
                                                            : Scope{.is_known = false};
}

Candidates<FuncInfo> Only(FuncInfo* func) {
  Candidates<FuncInfo> found(true, true);
  found.Add(func);
  return found;
}

Candidates<FuncInfo> FindCalledMethods(Interp& in, const Instr& instr, Type receiver,
                                       const String* name, CallStyle style) {
  if (name == nullptr || (!NeedsCallees(in) && GetCallArgs(in, instr).result_count == 1)) return {};
  Candidates<FuncInfo> found =
      in.index().FindMethod(receiver, *name, GetCallScope(in, instr), style);
  found.is_certain = found.is_certain && GetCallArgs(in, instr).context == StringId::kEmpty;
  return found;
}

// A dynamic call cannot pass reified generics, and its error differs from that of a direct call.
bool MayBecomeDirect(Interp& in, const Candidates<FuncInfo>& callees, bool is_allowed) {
  return in.is_rewriting() && is_allowed && callees.is_complete &&
         std::ranges::none_of(callees.members(),
                              [](const FuncInfo* callee) { return callee->is_reified; });
}

// Whether calling the function `callee` by a string always throws.
bool IsDynamicCallRefused(Interp& in, const FuncInfo& callee) {
  return in.options().forbid_dynamic_calls_to_func >= 2 && !callee.is_library() &&
         !callee.has(Attr::kDynCallable) && callee.decl->user_attributes.empty();
}

// Which option forbids a dynamic call through a class depends on the kind of method that it finds.
bool AllowsDynamicMethods(Interp& in) {
  return in.options().forbid_dynamic_calls_to_cls_meth == 0 &&
         in.options().forbid_dynamic_calls_to_inst_meth == 0;
}

Instr MakeDirectCall(Interp& in, Op op, const Instr& instr, const String& name) {
  return Instr(op).set_call_index(instr.call_index()).set_name(in.pool().Intern(name.view()));
}

const String* GetMethodName(Interp& in, const Instr& instr, uint32_t distance) {
  if (instr.info().has(Imm::kMethodName)) return &in.string(instr.name());
  const Type name = in.Top(distance);
  if (HH_FAULT(in.faults(), SeedLazyClassNamesMethod) && name.Is(kLazyCls) &&
      name.has(Detail::kName)) {
    return &name.string();
  }
  return KnownName(name);
}

// ?-> on null only drops the arguments.
bool SkipCallOnNull(Interp& in, const Instr& instr) {
  const CallArgs& call = GetCallArgs(in, instr);
  if (call.result_count != 1 || call.eager_target != kNoInstr || CalleeCells(instr) != 0)
    return false;
  in.Finish({kNull, true});
  return true;
}

}  // namespace

void DoFCallFuncD(Interp& in, const Instr& instr) {
  const bool needs_lookup = NeedsCallees(in) || GetCallArgs(in, instr).result_count != 1;
  FuncInfo* callee = needs_lookup ? in.index().FindDirectCallee(in.string(instr.name())) : nullptr;
  if (needs_lookup && callee == nullptr &&
      in.index().IsUndeclared(NameKind::kFunction, in.string(instr.name()))) {
    return in.Stop();
  }
  InterpretCall(in, {.instr = instr, .callees = Only(callee), .is_reached_safely = true});
}

void DoFCallFunc(Interp& in, const Instr& instr) {
  const Type callable = in.Top();
  if (!callable.Could(kObj | kFilledVec | kFilledDict | kStr | kFunc | kRFunc | kClsMeth |
                      kRClsMeth)) {
    return in.Stop();
  }
  CallSite site{.instr = instr};
  if (const String* name = KnownName(callable)) {
    FuncInfo* callee = in.index().FindFunction(*name);
    if (callee != nullptr && IsDynamicCallRefused(in, *callee)) return in.Stop();
    site.callees = Only(callee);
    site.is_reached_safely = in.options().forbid_dynamic_calls_to_func == 0;
    if (MayBecomeDirect(in, site.callees, site.is_reached_safely) &&
        in.Reduce(Rule::kCallNamedFunction,
                  {kPop, MakeDirectCall(in, Op::kFCallFuncD, instr, *name)})) {
      return;
    }
  } else if (callable.Is(kObj | kNull) && callable.has(Detail::kExact) &&
             callable.cls().is_closure) {
    site.callees = Only(in.index().FindClosureBody(*callable.cls().unit, *callable.cls().name));
    site.is_reached_safely = callable.Is(kObj);
  } else if (callable.Is(kObj) && callable.has_class() && !callable.cls().is_library) {
    // The call does not check visibility, so only a public method is certain.
    const auto found = in.index().FindMethod(callable, in.string(in.pool().Intern("__invoke")), {},
                                             CallStyle::kObject);
    if (found.is_certain) {
      return InterpretCall(in, {.instr = instr,
                                .callees = found,
                                .style = CallStyle::kObject,
                                .receiver = callable,
                                .is_reached_safely = true});
    }
  }
  InterpretCall(in, site);
}

void DoFCallCtor(Interp& in, const Instr& instr) {
  const Type object = in.Top(ReceiverCell(in, instr));
  if (!object.Is(kObj)) return InterpretCall(in, {.instr = instr});
  CallArgs& call = in.func().calls[instr.call_index()];
  if (call.flags.has(CallFlag::kLockWhileUnwinding) && !in.index().MayHaveConstProperties(object) &&
      in.Allow(Rule::kDropLockWhileUnwinding)) {
    call.flags.set(CallFlag::kLockWhileUnwinding, false);
  }
  const String& name = in.index().constructor_name();
  if (!in.is_frozen() && call.argument_cells() == 0 && call.result_count == 1 &&
      call.eager_target == kNoInstr && !call.flags.has(CallFlag::kEnforceReadonlyThis) &&
      in.index().LacksMethod(object, name)) {
    return in.Finish({kNull, true});
  }
  InterpretCall(in,
                {.instr = instr,
                 .callees = FindCalledMethods(in, instr, object, &name, CallStyle::kConstructor),
                 .style = CallStyle::kConstructor,
                 .receiver = object,
                 .is_reached_safely = true});
}

void DoFCallObjMethod(Interp& in, const Instr& instr) {
  const uint32_t cell = ReceiverCell(in, instr);
  const Type receiver = in.Top(cell);
  const bool is_null_safe = instr.subop<ObjMethodOp>() == ObjMethodOp::kNullSafe;
  const bool may_be_skipped = is_null_safe && receiver.Could(kNull);
  if (!receiver.Could(kObj) && !may_be_skipped) return in.Stop();
  if (receiver.Is(kNull) && SkipCallOnNull(in, instr)) return;
  if (is_null_safe && !may_be_skipped &&
      in.Reduce(Rule::kDropNullSafe, {Instr(instr).set_subop(ObjMethodOp::kNullThrows)})) {
    return;
  }
  const bool is_dynamic = instr.op() == Op::kFCallObjMethod;
  const String* name = GetMethodName(in, instr, 0);
  const Bits accepted = is_null_safe ? kObj | kNull : kObj;
  CallSite site{.instr = instr,
                .style = CallStyle::kObject,
                .receiver = receiver.Only(kObj),
                .may_be_skipped = may_be_skipped};
  if (!site.receiver.empty())
    site.callees = FindCalledMethods(in, instr, site.receiver, name, site.style);
  const bool is_allowed = !is_dynamic || AllowsDynamicMethods(in);
  site.is_reached_safely = is_allowed && receiver.Is(accepted);
  if (is_dynamic && MayBecomeDirect(in, site.callees, is_allowed) &&
      in.Reduce(Rule::kCallNamedMethod,
                {kPop, MakeDirectCall(in, Op::kFCallObjMethodD, instr, *name)
                           .set_class_name(instr.class_name())
                           .set_subop(instr.subop<ObjMethodOp>())})) {
    return;
  }
  // A call that completes had an object.
  const LocalId local = receiver.Is(accepted) || is_null_safe ? kNoLocal : in.GetSourceLocal(cell);
  if (HH_FAULT(in.faults(), SeedReceiverRefinesResult) && !in.is_frozen()) {
    return seeded::CallAndRefineResult(in, site, cell, local);
  }
  InterpretCall(in, site);
  if (!in.is_rewriting() && local != kNoLocal)
    in.RefineLocal(local, in.LocalType(local).Only(kObj));
}

void DoFCallClsMethod(Interp& in, const Instr& instr) {
  const Op op = instr.op();
  const Type operand = op == Op::kFCallClsMethodD ? kBottom : in.Top();
  Outcome cls{operand.Only(kCls), operand.Is(kCls)};
  if (op == Op::kFCallClsMethodD) cls = ClassNamed(in, in.string(instr.class_name()));
  if (op == Op::kFCallClsMethodM) cls = ClassFrom(in, operand);
  if (cls.type.empty()) return in.Stop();
  const String* name = GetMethodName(in, instr, 1);
  const bool counts_as_dynamic =
      (op == Op::kFCallClsMethod ||
       (operand.Could(kStr) && !in.semantics().known_method_calls_are_never_dynamic)) &&
      (in.options().log_known_methods_as_dynamic_calls ||
       instr.subop<IsLogAsDynamicCallOp>() == IsLogAsDynamicCallOp::kLogAsDynamicCall);
  const bool is_allowed = !counts_as_dynamic || AllowsDynamicMethods(in);
  const CallSite site{.instr = instr,
                      .callees = FindCalledMethods(in, instr, cls.type, name, CallStyle::kClass),
                      .receiver = cls.type,
                      .is_reached_safely = cls.is_safe && is_allowed};
  const ClassInfo* known =
      op != Op::kFCallClsMethodD && cls.is_safe ? NameableClass(cls.type) : nullptr;
  if (known != nullptr && MayBecomeDirect(in, site.callees, is_allowed)) {
    const Instr direct =
        MakeDirectCall(in, Op::kFCallClsMethodD, instr, *name).set_class_name(known->name_id);
    if (op == Op::kFCallClsMethodM
            ? in.Reduce(Rule::kCallOnKnownClass, {kPop, direct})
            : in.Reduce(Rule::kCallNamedStaticMethod, {kPop, kPop, direct})) {
      return;
    }
  }
  InterpretCall(in, site);
}

// These pass the caller's late-bound class on.
void DoFCallClsMethodS(Interp& in, const Instr& instr) {
  const auto ref = instr.subop<SpecialClsRef>();
  const Outcome cls = SpecialClass(in, ref);
  const String* name = GetMethodName(in, instr, 0);
  const bool is_dynamic = instr.op() == Op::kFCallClsMethodS;
  const bool is_allowed = !is_dynamic || AllowsDynamicMethods(in);
  const CallSite site{.instr = instr,
                      .callees = FindCalledMethods(in, instr, cls.type, name, CallStyle::kClass),
                      .receiver = in.late_bound(),
                      .is_reached_safely = cls.is_safe && is_allowed,
                      .forwards_this = in.info().has_this()};
  if (is_dynamic && MayBecomeDirect(in, site.callees, is_allowed) &&
      in.Reduce(Rule::kCallNamedSpecialMethod,
                {kPop, MakeDirectCall(in, Op::kFCallClsMethodSD, instr, *name)
                           .set_class_name(instr.class_name())
                           .set_subop(ref)})) {
    return;
  }
  const ClassInfo* known =
      ref != SpecialClsRef::kParentCls ? NameableClass(in.late_bound()) : nullptr;
  if (!is_dynamic && known != nullptr && MayBecomeDirect(in, site.callees, true) &&
      in.Reduce(Rule::kCallOnFinalClass, {MakeDirectCall(in, Op::kFCallClsMethodD, instr, *name)
                                              .set_class_name(known->name_id)})) {
    return;
  }
  InterpretCall(in, site);
}

}  // namespace hhfuzz::opt
