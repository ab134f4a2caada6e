// Classes as values, $this, making objects, and pointers to functions.

#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/calls/calls.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

// Whether the vec on top of the stack is of no use to the late-bound class's method.
bool NeedsNoGenerics(Interp& in, const String& name) {
  if (!in.Top().Is(kVec)) return false;
  const auto found =
      in.index().FindMethod(in.late_bound(), name, in.info().scope, CallStyle::kClass);
  return found.is_certain && found.members().size() == 1 && !found.members()[0]->is_reified;
}

// What `new` gives for a class type.
Type NewInstance(Type cls) {
  const bool is_abstract =
      cls.has(Detail::kExact) &&
      cls.cls().decl->attrs.has_any(
          {Attr::kAbstract, Attr::kInterface, Attr::kTrait, Attr::kEnum, Attr::kEnumClass});
  return cls.Could(kCls) && !is_abstract ? AsObject(cls.Only(kCls)) : kBottom;
}

SpecialClsRef GetSpecialClsRef(Op op) {
  if (op == Op::kSelfCls) return SpecialClsRef::kSelfCls;
  return op == Op::kParentCls ? SpecialClsRef::kParentCls : SpecialClsRef::kLateBoundCls;
}

}  // namespace

Type AsClass(Type type) { return type.WithClassKind(kCls); }
Type AsObject(Type type) { return type.WithClassKind(kObj); }

const ClassInfo* NameableClass(Type cls) {
  if (!cls.has(Detail::kExact) || !cls.Is(Type::kDetailable)) return nullptr;
  return cls.cls().is_closure || cls.cls().decl->attrs.has(Attr::kInternal) ? nullptr : &cls.cls();
}

Outcome ClassNamed(Interp& in, const String& name) {
  const ClassInfo* cls = in.index().FindClass(name);
  if (cls == nullptr && in.index().IsUndeclared(NameKind::kClass, name)) return {};
  if (cls == nullptr || cls->is_closure) return {kCls};
  return {Type::Exactly(kCls, *cls), !cls->decl->attrs.has(Attr::kInternal)};
}

Outcome ClassFrom(Interp& in, Type operand) {
  const Type usable = operand.Only(kObj | kStringLike);
  if (usable.empty()) return {};
  if (usable.Is(kObj | kCls)) return {AsClass(usable), usable == operand};
  if (!usable.has(Detail::kName)) return {kCls};
  const Outcome named = ClassNamed(in, usable.string());
  const bool warns = usable.Is(kStr) && in.options().raise_str_to_cls_conversion_warning;
  return {named.type, named.is_safe && usable == operand && !warns};
}

Outcome SpecialClass(Interp& in, SpecialClsRef ref) {
  const FuncInfo& func = in.info();
  const ClassInfo* cls = func.scope.cls;
  if (HH_FAULT(in.faults(), TraitSelfIsTheTrait) && ref == SpecialClsRef::kSelfCls &&
      func.cls != nullptr && func.cls->is_trait) {
    cls = func.cls;
  }
  if (cls != nullptr && ref == SpecialClsRef::kLateBoundCls) return {in.late_bound(), true};
  if (cls != nullptr && ref == SpecialClsRef::kParentCls) cls = cls->parent;
  if (cls == nullptr) return {kCls};
  return {Type::Exactly(kCls, *cls), true};
}

void DoSpecialClass(Interp& in, const Instr& instr) {
  in.Finish(SpecialClass(in, GetSpecialClsRef(instr.op())));
}

// An instance method always has $this, and nothing else ever does.
void DoThis(Interp& in, const Instr& instr) {
  if (!in.info().has_this()) {
    if (instr.op() != Op::kBareThis) return in.Stop();
    return in.Finish({kNull, instr.subop<BareThisOp>() == BareThisOp::kNoNotice});
  }
  if (instr.op() == Op::kCheckThis) {
    if (!in.Reduce(Rule::kDropCheckThis, {})) in.MarkEffectFree();
    return;
  }
  const bool is_checked =
      instr.op() == Op::kThis || instr.subop<BareThisOp>() != BareThisOp::kNeverNull;
  if (is_checked &&
      in.Reduce(Rule::kThisIsNeverNull, {Instr(Op::kBareThis).set_subop(BareThisOp::kNeverNull)})) {
    return;
  }
  in.Finish({AsObject(in.late_bound()), true});
}

void DoResolveClass(Interp& in, const Instr& instr) {
  const Outcome cls = ClassNamed(in, in.string(instr.class_name()));
  const bool may_push_name = !cls.type.has_class() && !in.semantics().resolve_class_requires_class;
  in.Finish(may_push_name ? Outcome{kCls | kStr} : cls);
}

void DoClassGetC(Interp& in, const Instr& instr) {
  const Type operand = in.Top();
  // This mode is invalid in a repo, so the instruction must stay to report that.
  if (instr.subop<ClassGetCMode>() == ClassGetCMode::kUnsafeBackdoor) return in.Finish({kCls});
  if (operand.Is(kCls)) {
    if (!in.Reduce(Rule::kDropClassGet, {})) in.MarkEffectFree();
    return;
  }
  const bool is_explicit = instr.subop<ClassGetCMode>() == ClassGetCMode::kExplicitConversion;
  Outcome cls = ClassFrom(in, is_explicit ? operand.Without(kObj) : operand);
  cls.is_safe = cls.is_safe && (!is_explicit || operand.Is(kLazyCls));
  const ClassInfo* known = cls.is_safe ? NameableClass(cls.type) : nullptr;
  if (known != nullptr && !cls.type.is_this() &&
      in.Reduce(Rule::kResolveKnownClass,
                {kPop, Instr(Op::kResolveClass).set_class_name(known->name_id)})) {
    return;
  }
  in.Finish(cls);
}

void DoNameOf(Interp& in, const Instr& instr) {
  const bool of_label = instr.op() == Op::kEnumClassLabelName;
  const Type operand = in.Top().Only(of_label ? kLabel : kCls);
  const Bits kind = instr.op() == Op::kLazyClassFromClass ? kLazyCls : kStr;
  if (operand != in.Top()) return in.Finish({kind});
  const String* name = operand.has(Detail::kName) ? &operand.string() : nullptr;
  if (operand.has(Detail::kExact) && !operand.cls().is_closure) name = operand.cls().name;
  in.Finish({name != nullptr ? Type::Named(kind, *name) : kind, true});
}

void DoOODeclExists(Interp& in, const Instr& instr) {
  const String* name = KnownName(in.Top(1));
  const ClassInfo* cls = name != nullptr ? in.index().FindClass(*name) : nullptr;
  if (name != nullptr && cls == nullptr && in.index().IsUndeclared(NameKind::kClass, *name)) {
    return in.Finish({kFalse, in.Top().Is(kBool)});
  }
  if (cls == nullptr || cls->is_closure) return in.Finish({kBool});
  OODeclExistsOp kind = cls->is_trait ? OODeclExistsOp::kTrait : OODeclExistsOp::kClass;
  if (cls->is_interface) kind = OODeclExistsOp::kInterface;
  in.Finish({Type::Bool(kind == instr.subop<OODeclExistsOp>()), in.Top().Is(kBool)});
}

void DoNewObj(Interp& in, const Instr& instr) {
  if (instr.op() == Op::kNewObjD) {
    return in.Finish({NewInstance(ClassNamed(in, in.string(instr.class_name())).type)});
  }
  const bool is_dynamic = instr.op() == Op::kNewObj;
  const Type cls = is_dynamic ? in.Top() : SpecialClass(in, instr.subop<SpecialClsRef>()).type;
  if (const ClassInfo* known = cls.Is(kCls) ? NameableClass(cls) : nullptr) {
    if (!is_dynamic && instr.subop<SpecialClsRef>() == SpecialClsRef::kLateBoundCls &&
        in.semantics().new_static_rejects_reified_class &&
        ReifiedAttribute(in, *known) != nullptr) {
      return in.Stop();
    }
    const Instr direct = Instr(Op::kNewObjD).set_class_name(known->name_id);
    if (is_dynamic ? in.options().forbid_dynamic_constructs == 0 &&
                         in.Reduce(Rule::kNewOfKnownClass, {kPop, direct})
                   : in.Reduce(Rule::kNewOfSpecialClass, {direct})) {
      return;
    }
  }
  in.Finish({NewInstance(cls)});
}

void DoLockObj(Interp& in, const Instr& /*instr*/) {
  if (!in.Top().Is(kObj)) return in.Finish({in.Top().Only(kObj)});
  in.MarkNoThrow();
  if (!in.index().MayHaveConstProperties(in.Top())) in.Reduce(Rule::kDropLockObj, {});
}

void DoClone(Interp& in, const Instr& /*instr*/) { in.Finish({in.Top().Only(kObj)}); }

void DoCreateCl(Interp& in, const Instr& instr) {
  FuncInfo* body = in.index().FindClosureBody(*in.info().unit, in.string(instr.class_name()));
  if (body == nullptr || body->captures.size() != instr.count()) return in.Finish({kObj});
  for (uint32_t i = 0; i < instr.count() && in.records_writes(); ++i) {
    const Type captured = in.Top(instr.count() - 1 - i).AnyStaticness().WithThis(false);
    in.index().dependencies().Grow(in.types(), body->captures[i], captured);
  }
  in.Finish({Type::Exactly(kObj, *body->cls), true});
}

void DoResolveFunc(Interp& in, const Instr& instr) {
  const FuncInfo* func = in.index().FindDirectCallee(in.string(instr.name()));
  const bool is_plain = instr.op() == Op::kResolveFunc;
  if (is_plain && func == nullptr &&
      in.index().IsUndeclared(NameKind::kFunction, in.string(instr.name()))) {
    return in.Stop();
  }
  // A call through the pointer has an unknown callee.
  if (func != nullptr) RecordPossibleCall(in, *func);
  in.Finish({instr.op() == Op::kResolveRFunc ? kFunc | kRFunc : kFunc,
             is_plain && func != nullptr && !func->is_reified && !func->has(Attr::kInternal)});
}

// An option makes the pointer a vec.
void DoResolveMethod(Interp& in, const Instr& instr) {
  const bool is_own = instr.info().has(Imm::kSpecialClsRef) &&
                      instr.subop<SpecialClsRef>() != SpecialClsRef::kParentCls;
  if (const ClassInfo* known =
          is_own && in.is_rewriting() ? NameableClass(in.late_bound()) : nullptr) {
    const Instr direct =
        Instr(Op::kResolveClsMethodD).set_class_name(known->name_id).set_name(instr.name());
    if (instr.op() == Op::kResolveClsMethodS
            ? in.Reduce(Rule::kPointerToFinalClass, {direct})
            : NeedsNoGenerics(in, in.string(instr.name())) &&
                  in.Reduce(Rule::kPointerToFinalClass, {kPop, direct})) {
      return;
    }
  }
  const bool has_generics = instr.op() == Op::kResolveRClsMethod ||
                            instr.op() == Op::kResolveRClsMethodD ||
                            instr.op() == Op::kResolveRClsMethodS;
  in.Finish({kClsMeth | (has_generics ? kRClsMeth : kBottom) |
             (in.options().emit_cls_meth_pointers ? kBottom : kVec)});
}

}  // namespace hhfuzz::opt
