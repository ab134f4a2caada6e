// Classes as values, their constants and generics, and making objects.

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/types/generics.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

const LinkedClass* NoClass(Failure /*reported*/) { return nullptr; }

const LinkedClass* ClassNamed(Machine& m, const String& name) {
  if (const LinkedClass* cls = m.definitions.FindClass(name)) return cls;
  if (const LinkedClass* cls = m.definitions.FindClass(StripLeadingBackslash(name.view())))
    return cls;
  return NoClass(UndefinedClass(m, name.view()));
}

Flow PushClass(Machine& m, uint32_t popped, const LinkedClass* cls) {
  return cls != nullptr && m.Replace(popped, Value::Class(*cls));
}

const LinkedClass* ConvertStringToClass(Machine& m, const String& name,
                                        absl::string_view operation) {
  const bool names_operation = m.semantics().string_to_class_notice_names_operation;
  if (!names_operation && !RaiseStringToClassNotice(m, name.view(), "")) return nullptr;
  const LinkedClass* cls = ClassNamed(m, name);
  if (cls == nullptr || !CheckModuleBoundary(m, *cls)) return nullptr;
  return !names_operation || RaiseStringToClassNotice(m, name.view(), operation) ? cls : nullptr;
}

Flow ResolveClass(Machine& m, const String& name) {
  if (const LinkedClass* cls = m.definitions.FindClass(name))
    return CheckModuleBoundary(m, *cls) && m.Replace(0, Value::Class(*cls));
  if (!m.semantics().resolve_class_requires_class)
    return m.Replace(0, ClassToString(m, Value::LazyClass(name)));
  HH_DO(CheckNotMissing(m, "class", name.view()));
  return m.Fatal(absl::StrCat("Failure to resolve undefined class ", name.view()));
}

Value ConvertClassnameToClass(Machine& m, const Value& operand) {
  if (operand.is_class()) return operand;
  const bool has_hhvm_messages = m.semantics().classname_to_class_exists;
  if (!IsStringish(operand)) {
    return m.Throw(
        "InvalidArgumentException",
        has_hhvm_messages
            ? absl::StrCat("Invalid argument type ", InternalTypeName(operand),
                           " passed to classname_to_class")
            : absl::StrCat("classname_to_class() failed; expected a string or a class, got ",
                           DescribeType(operand)));
  }
  const absl::string_view name = operand.as_string().view();
  HH_TRY(cls, FindClassOrMissing(m, has_hhvm_messages ? StripLeadingBackslash(name) : name));
  if (*cls == nullptr) {
    return m.Throw(
        "InvalidArgumentException",
        absl::StrCat("Failed to load class from ", operand.is_string() ? "string " : "lazy class ",
                     name, " for classname_to_class", has_hhvm_messages ? "." : "()."));
  }
  if (operand.is_string()) HH_DO(CheckModuleBoundary(m, **cls));
  return Value::Class(**cls);
}

// The class operand of an instruction about reified generics. Null on failure.
const LinkedClass* PopReifiedClass(Machine& m, const Instr& instr) {
  const Value operand = m.Pop();
  if (operand.is_lazy_class()) return ClassNamed(m, operand.as_string());
  if (operand.is_class()) return &Linked(operand.as_class());
  return NoClass(m.Fatal(absl::StrCat(m.semantics().reified_operand_errors_name_opcode
                                          ? NameOf(instr.op())
                                          : "ClassHasReified generics",
                                      " called on non-class object")));
}

Failure UndefinedClassConstant(Machine& m, const String& class_name, const String& name) {
  return m.Fatal(absl::StrCat("Couldn't find constant ", class_name.view(), "::", name.view()));
}

// The module check of ClsCnsD. In an initializer, an exception from it is fatal.
bool CheckConstantAccess(Machine& m, const Instr& instr, const LinkedClass& cls) {
  if (CheckModuleBoundary(m, cls)) return true;
  if (m.state.has_ended || !IsGeneratedName(*m.frame->func->name)) return false;
  const Value exception = m.Catch();
  HH_TRY(text, m.CallMethod(exception.as_object(), "__toString", {}));
  HH_DO(m.Raise(Severity::kWarning,
                absl::StrCat("Uncaught ", text.is_string() ? text.as_string().view() : "")));
  return UndefinedClassConstant(m, m.string(instr.class_name()), m.string(instr.name()));
}

}  // namespace

const LinkedClass* NamedClass(Machine& m, StringId name) { return ClassNamed(m, m.string(name)); }

const LinkedClass* ClassOperand(Machine& m, const Value& operand, absl::string_view operation) {
  if (operand.is_string()) return ConvertStringToClass(m, operand.as_string(), operation);
  if (operand.is_lazy_class()) return ClassNamed(m, operand.as_string());
  if (const LinkedClass* cls = LateBoundIn(operand)) return cls;
  return NoClass(m.Fatal("Cls: Expected string or object, got " + DescribeType(operand)));
}

const LinkedClass* RequireClass(Machine& m, const Value& operand, absl::string_view error_message) {
  return operand.is_class() ? &Linked(operand.as_class()) : NoClass(m.Fatal(error_message));
}

const LinkedClass* SpecialClass(Machine& m, SpecialClsRef ref) {
  const LinkedClass* scope = m.frame->scope;
  if (scope == nullptr || m.frame->late_bound() == nullptr) {
    static constexpr absl::string_view kKeywords[] = {"self", "static", "parent"};
    return NoClass(m.Fatal(absl::StrCat("Cannot access ", kKeywords[static_cast<int>(ref)],
                                        ":: when no class scope is active")));
  }
  if (ref == SpecialClsRef::kSelfCls) return scope;
  if (ref == SpecialClsRef::kLateBoundCls) return m.frame->late_bound();
  if (scope->super() != nullptr) return scope->super();
  return NoClass(m.Fatal("Cannot access parent:: when current class scope has no parent"));
}

Flow ExecSpecialClass(Machine& m, const Instr& instr) {
  SpecialClsRef ref = SpecialClsRef::kSelfCls;
  if (instr.op() == Op::kParentCls) ref = SpecialClsRef::kParentCls;
  if (instr.op() == Op::kLateBoundCls) ref = SpecialClsRef::kLateBoundCls;
  return PushClass(m, 0, SpecialClass(m, ref));
}

Flow ExecBareThis(Machine& m, const Instr& instr) {
  if (m.frame->self() != nullptr) return m.Replace(0, m.frame->context());
  const auto op = instr.subop<BareThisOp>();
  if (op == BareThisOp::kNeverNull) return m.EndInUndefinedBehavior(instr, "there is no $this");
  if (op == BareThisOp::kNotice) HH_DO(m.Raise(Severity::kNotice, "Undefined variable: this"));
  return m.Replace(0, Value::Null());
}

Flow ExecGetClass(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kResolveClass) return ResolveClass(m, m.string(instr.class_name()));
  const auto mode = instr.subop<ClassGetCMode>();
  if (mode == ClassGetCMode::kNormal)
    return PushClass(m, 1, ClassOperand(m, m.Top(), "expression"));
  if (mode == ClassGetCMode::kUnsafeBackdoor && m.run.repo_mode)
    return m.EndInUndefinedBehavior(instr, "UnsafeBackdoor is invalid in a repo");
  return m.Replace(1, ConvertClassnameToClass(m, m.Top()));
}

Flow ExecClassGetTS(Machine& m, const Instr& instr) {
  const Value operand = m.Pop();
  const TypeStructure type(operand);
  if (!type.exists()) return m.Fatal("Reified type must be a type structure");
  if (!type.Has("classname")) {
    return m.Fatal("You cannot create a new instance of this type as it is not a class");
  }
  const LinkedClass* cls = m.definitions.FindClass(type.Text("classname"));
  if (cls == nullptr) return UndefinedClass(m, type.Text("classname"));
  const Value* generics = type.Find("generic_types");
  m.Push(Value::Class(*cls));
  if (instr.op() == Op::kClassGetTSWithoutGenerics) return Flow::kNext;
  if (generics != nullptr && generics->is_vec())
    return m.Replace(0, RecordGenerics(m, instr, *generics));
  return m.Replace(0, instr.op() == Op::kClassGetTS
                          ? Value::Null()
                          : m.MakeStatic(Array::New(m.heap(), Kind::kVec)));
}

Flow ExecReifiedInit(Machine& m, const Instr& instr) {
  const LinkedClass* cls = PopReifiedClass(m, instr);
  if (cls == nullptr) return Flow::kFailed;
  const Value object = m.Pop();
  const Value generics = m.frame->locals[instr.local()];
  if (!generics.is_vec()) return m.EndInUndefinedBehavior(instr, "the local holds no vec");
  if (!object.is_object() || !GetLinkedClass(object.as_object()).IsSubtypeOf(*cls)) {
    return m.EndInUndefinedBehavior(instr, "the operand is no instance of the class");
  }
  if (cls->is_reified && generics.as_array().empty()) return CheckErasedConstruction(m, *cls);
  if (!cls->is_reified && !cls->has_reified_parent) return Flow::kNext;
  const LinkedFunc* initializer = cls->FindMethod(absl::string_view("86reifiedinit"));
  return initializer == nullptr ||
         !Invoke(m, *initializer, ContextFor(*initializer, object.as_object()), {&generics, 1},
                 Caller::kRuntime)
              .failed();
}

Flow ExecClassName(Machine& m, const Instr& instr) {
  const LinkedClass* cls = RequireClass(m, m.Top(), "Attempting to get name of non-class");
  return cls != nullptr &&
         m.Replace(1, instr.op() == Op::kClassName ? Value::Of(*cls->name)
                                                   : Value::LazyClass(*cls->name));
}

Flow ExecClassConstant(Machine& m, const Instr& instr) {
  const bool is_direct = instr.op() == Op::kClsCnsD;
  const LinkedClass* cls =
      is_direct ? NamedClass(m, instr.class_name())
                : RequireClass(m, m.Top(), "Attempting class constant access on non-class");
  if (cls == nullptr) return Flow::kFailed;
  if (is_direct && cls->is(Attr::kInternal)) HH_DO(CheckConstantAccess(m, instr, *cls));
  const Value name = instr.op() == Op::kClsCnsL ? m.frame->locals[instr.local()]
                                                : Value::Of(m.string(instr.name()));
  if (!name.is_string()) {
    return m.Fatal(absl::StrCat("String expected for ", cls->name->view(), " constant"));
  }
  HH_TRY(value, ClassConstantValue(m, *cls, name.as_string()));
  if (value.is_uninit()) {
    return UndefinedClassConstant(m, is_direct ? m.string(instr.class_name()) : *cls->name,
                                  name.as_string());
  }
  return m.Replace(is_direct ? 0 : 1, std::move(value));
}

Flow ExecDeclExists(Machine& m, const Instr& instr) {
  if (!m.Top().is_bool()) {
    const bool is_persistent =
        m.Top().is_string() && !m.semantics().persistent_data_types_are_removed;
    return m.Fatal(absl::StrCat("OODeclExists: Expected Bool on top of stack, got ",
                                is_persistent ? "PersistentString" : InternalTypeName(m.Top())));
  }
  if (!m.Top(1).is_string()) {
    return m.Fatal("OODeclExists: Expected String on stack, got Boolean");
  }
  const absl::string_view name = StripLeadingBackslash(m.Top(1).as_string().view());
  const LinkedClass* cls = m.definitions.FindClass(name);
  if (cls == nullptr) {
    HH_DO(CheckNotMissing(m, "class", name));
    return PushResult(m, 2, false);
  }
  OODeclExistsOp kind = cls->is(Attr::kTrait) ? OODeclExistsOp::kTrait : OODeclExistsOp::kClass;
  if (cls->is(Attr::kInterface)) kind = OODeclExistsOp::kInterface;
  return PushResult(m, 2, kind == instr.subop<OODeclExistsOp>());
}

Flow ExecCheckGenerics(Machine& m, const Instr& instr) {
  const bool records = instr.op() == Op::kRecordReifiedGeneric;
  if (!records && m.frame->scope == nullptr) return m.Fatal("No class scope is active");
  if (!m.Top().is_vec()) {
    return m.Fatal(absl::StrCat("Invalid type-structure list in ", NameOf(instr.op())));
  }
  if (records) return m.Replace(1, RecordGenerics(m, instr, m.Top()));
  return CheckClassGenerics(m, *m.frame->scope, m.Pop().as_array());
}

Flow ExecAskReified(Machine& m, const Instr& instr) {
  const LinkedClass* cls = PopReifiedClass(m, instr);
  if (cls == nullptr) return Flow::kFailed;
  switch (instr.op()) {
    case Op::kClassHasReifiedGenerics:
      return PushResult(m, 0, cls->is_reified);
    case Op::kHasReifiedParent:
      return PushResult(m, 0, cls->has_reified_parent);
    case Op::kGetClsRGProp:
      if (m.frame->self() == nullptr) return m.Fatal("$this is null");
      return m.Replace(0, GetGenerics(m, *cls, *m.frame->self()));
    default:
      if (!cls->is_reified)
        return m.EndInUndefinedBehavior(instr, "the class has no reified generics");
      return CheckErasedConstruction(m, *cls);
  }
}

Flow ExecNewObject(Machine& m, const Instr& instr) {
  const LinkedClass* cls = nullptr;
  if (instr.op() == Op::kNewObjD) {
    cls = NamedClass(m, instr.class_name());
  } else if (instr.op() == Op::kNewObjS) {
    const auto ref = instr.subop<SpecialClsRef>();
    cls = SpecialClass(m, ref);
    if (cls != nullptr && cls->is_reified && ref == SpecialClsRef::kLateBoundCls &&
        m.semantics().new_static_rejects_reified_class) {
      return m.Fatal(absl::StrCat("Cannot call new static since class ", cls->name->view(),
                                  " has reified generics"));
    }
  } else {
    cls = RequireClass(m, m.Pop(), "Attempting NewObj with non-class");
    if (cls != nullptr) HH_DO(CheckDynamicConstruction(m, *cls));
  }
  if (cls == nullptr) return Flow::kFailed;
  HH_TRY(object, Instantiate(m, *cls));
  object.as_object().flags |= kUnderConstruction;
  return m.Replace(0, std::move(object));
}

Flow ExecLockObject(Machine& m, const Instr& /*instr*/) {
  if (!m.Top().is_object()) return m.Fatal("LockObj: expected an object");
  Lock(m.Top().as_object());
  return Flow::kNext;
}

Flow ExecClone(Machine& m, const Instr& /*instr*/) {
  if (!m.Top().is_object()) return m.Fatal("clone called on non-object");
  return m.Replace(1, Clone(m, m.Top().as_object()));
}

Flow ExecCreateClosure(Machine& m, const Instr& instr) {
  const String& name = m.string(instr.class_name());
  const LinkedClass* cls = m.definitions.FindClosure(*m.frame->func->unit, name);
  if (cls == nullptr) return UndefinedClass(m, name.view());
  return m.Replace(instr.count(), NewClosure(m, *cls, {m.sp - instr.count(), instr.count()}));
}

}  // namespace hhfuzz::eval
