#include "evaluator/runtime/callables.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/analysis/trivial_wrappers.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

Callee OfPointer(const Value& pointer) {
  if (pointer.kind() == Kind::kFunc) return {&Linked(pointer.as_func())};
  const ClsMethRef& pair = pointer.as_cls_meth();
  return {&Linked(*pair.method), Value::Class(*pair.cls)};
}

class Decoder {
 public:
  Decoder(Machine& m, Decoding decoding)
      : m_(m),
        decoding_(decoding),
        frame_(decoding == Decoding::kQuiet ? *m.frame : ProgramFrame(m)) {}

  Result<Callee> Decode(const Value& callable) {
    switch (callable.kind()) {
      case Kind::kFunc:
      case Kind::kClsMeth:
        return OfPointer(callable);
      case Kind::kRFunc:
      case Kind::kRClsMeth: {
        // Only a call instruction takes a reified pointer.
        if (decoding_ != Decoding::kQuiet) break;
        const auto slots = callable.as_object().slots();
        Callee callee = OfPointer(slots[Object::kPointerSlot]);
        callee.generics = slots[Object::kGenericsSlot];
        return callee;
      }
      case Kind::kObject:
        return DecodeObject(callable.as_object());
      case Kind::kString:
        return DecodeName(callable.as_string().view());
      case Kind::kVec:
      case Kind::kDict:
      case Kind::kKeyset:
        return DecodePair(callable.as_array());
      default:
        break;
    }
    return Invalid("function: not string, closure, or array");
  }

 private:
  Result<Callee> Refuse(absl::string_view warning) {
    if (decoding_ == Decoding::kWarn) HH_DO(m_.Raise(Severity::kWarning, warning));
    return Callee{};
  }
  Result<Callee> Invalid(absl::string_view cause) {
    return Refuse(absl::StrCat("Invalid argument: ", cause));
  }
  Result<Callee> NotFound(absl::string_view name) {
    return Invalid(absl::StrFormat("function: method '%s' not found", name));
  }
  // HHVM discourages callables whose meaning depends on the frame that uses them.
  bool WarnOfFrameUse(absl::string_view what) {
    return decoding_ == Decoding::kQuiet ||
           m_.Raise(Severity::kWarning, absl::StrCat("vm_decode_function() ", what));
  }

  const LinkedClass* scope() const { return frame_.func != nullptr ? frame_.scope : nullptr; }
  const LinkedClass* late_bound() const { return scope() ? frame_.late_bound() : nullptr; }

  Result<Callee> DecodeObject(const Object& object) {
    if (const LinkedFunc* invoke =
            GetLinkedClass(object).FindMethod(absl::string_view("__invoke"))) {
      return Callee{invoke, ContextFor(*invoke, object)};
    }
    return Refuse(absl::StrFormat(
        "call_user_func() expects parameter 1 to be a valid callback, object of class %s given (no "
        "__invoke method found)",
        object.cls().name->view()));
  }

  // `self` is what "self" and "parent" are relative to.
  Result<const LinkedClass*> ClassNamed(absl::string_view name, const LinkedClass* self) {
    const bool is_parent = absl::EqualsIgnoreCase(name, "parent");
    if (is_parent || absl::EqualsIgnoreCase(name, "self")) {
      forwards_ = true;
      return is_parent && self != nullptr ? self->super() : self;
    }
    if (!absl::EqualsIgnoreCase(name, "static")) {
      return FindClassOrMissing(m_, StripLeadingBackslash(name));
    }
    if (late_bound() != nullptr) {
      HH_DO(WarnOfFrameUse(
          absl::StrCat("used to decode a LSB class method on ", late_bound()->name->view())));
    }
    return late_bound();
  }

  Result<Callee> DecodePair(const Array& pair) {
    const bool is_pair = pair.kind != Kind::kKeyset && pair.size() == 2;
    const Value* target = is_pair ? pair.Find(int64_t{0}) : nullptr;
    const Value* method = is_pair ? pair.Find(int64_t{1}) : nullptr;
    if (target != nullptr && method != nullptr && method->kind() == Kind::kFunc &&
        target->is_string()) {
      return m_.Fatal("calling an ill-formed array without resolved object/class pointer");
    }
    if (target == nullptr || method == nullptr || !method->is_string() ||
        !Has(MakeKindSet(Kind::kString, Kind::kObject) | kClassKinds, *target)) {
      return Invalid("function: not a valid callback array");
    }
    if (target->is_object()) {
      instance_ = &target->as_object();
      cls_ = &GetLinkedClass(*instance_);
    } else if (target->is_class()) {
      cls_ = &Linked(target->as_class());
    } else {
      HH_TRY(named, ClassNamed(target->as_string().view(), scope()));
      if (*named == nullptr) return Invalid("function: class not found");
      cls_ = *named;
    }
    return DecodeName(method->as_string().view());
  }

  Result<Callee> DecodeName(absl::string_view name) {
    const size_t colons = name.find("::");
    if (colons == 0 || colons == absl::string_view::npos || colons + 2 == name.size()) {
      return cls_ != nullptr ? DecodeMethod(*cls_, name) : DecodeFunction(name);
    }
    forwards_ = false;
    HH_TRY(named, ClassNamed(name.substr(0, colons), cls_ != nullptr ? cls_ : scope()));
    if (*named == nullptr) return Invalid("function: class not found");
    if (cls_ != nullptr && !cls_->IsSubtypeOf(**named)) {
      return Refuse(absl::StrFormat(
          "call_user_func expects parameter 1 to be a valid callback, class '%s' is not a "
          "subclass of '%s'",
          cls_->name->view(), (*named)->name->view()));
    }
    if (instance_ == nullptr) cls_ = *named;
    return DecodeMethod(**named, name.substr(colons + 2));
  }

  Result<Callee> DecodeFunction(absl::string_view name) {
    const LinkedFunc* func = m_.definitions.FindFunction(StripLeadingBackslash(name));
    if (func == nullptr) {
      HH_DO(CheckNotMissing(m_, "function", StripLeadingBackslash(name)));
      return NotFound(name);
    }
    if (func->is_reified && !AreAllSoft(func->generics)) {
      HH_DO(m_.Raise(Severity::kWarning,
                     absl::StrFormat("Invalid argument: You may not call the reified function "
                                     "'%s' without reified arguments",
                                     func->name->view())));
      return Callee{};
    }
    return Callee{.func = func, .is_dynamic = true};
  }

  Result<Callee> DecodeMethod(const LinkedClass& searched, absl::string_view name) {
    const LinkedFunc* method = searched.FindMethod(name);
    if (method == nullptr) HH_DO(CheckMethodNotMissing(m_, searched, name));
    if (method != nullptr) method = VisibleMethod(searched, *method, scope(), instance_ != nullptr);
    if (method != nullptr && !method->needs_instance()) {
      instance_ = nullptr;
    } else if (instance_ == nullptr && scope() != nullptr && frame_.self() != nullptr &&
               GetLinkedClass(*frame_.self()).IsSubtypeOf(*cls_)) {
      instance_ = frame_.self();
      HH_DO(WarnOfFrameUse(absl::StrFormat(
          "used to decode a method on $this, an instance of %s, from the caller, %s",
          instance_->cls().name->view(), FrameName(frame_))));
    }
    if (method == nullptr) return NotFound(name);
    if (instance_ == nullptr && method->needs_instance() && decoding_ != Decoding::kLookupOnly) {
      return MissingThis(m_, *method);
    }
    if (instance_ == nullptr && forwards_ && late_bound() != nullptr) {
      if (late_bound()->IsSubtypeOf(*cls_)) cls_ = late_bound();
      HH_DO(WarnOfFrameUse(
          absl::StrCat("forwarded the calling context, ", late_bound()->name->view())));
    }
    Callee callee{.func = method,
                  .context = instance_ != nullptr ? Value::Of(*instance_) : Value::Class(*cls_),
                  .is_dynamic = true};
    if (!method->is(Attr::kPublic)) {
      HH_DO(
          WarnOfFrameUse(absl::StrFormat("used to decode a %s method: %s",
                                         VisibilityName(method->decl->attrs), method->FullName())));
    }
    return callee;
  }

  Machine& m_;
  Decoding decoding_;
  const Frame& frame_;
  const LinkedClass* cls_ = nullptr;
  const Object* instance_ = nullptr;
  bool forwards_ = false;  // A static method keeps the frame's late-bound class.
};

}  // namespace

Result<Callee> DecodeCallable(Machine& m, const Value& callable, Decoding decoding) {
  const Value kept = callable;  // NOLINT(performance-unnecessary-copy-initialization)
  return Decoder(m, decoding).Decode(kept);
}

Result<Callee> RequireCallee(Machine& m, const Value& callable) {
  HH_TRY(callee, DecodeCallable(m, callable, Decoding::kQuiet));
  if (callee->func == nullptr) {
    if (callable.is_string()) return UndefinedFunction(m, callable.as_string().view());
    return m.Fatal(callable.is_array() ? "Invalid callable (array)" : kNotAFunctionName);
  }
  if (callee->is_dynamic) {
    HH_DO(CheckModuleBoundary(m, LateBoundIn(callee->context), *callee->func));
    if (callee->context.is_class())
      HH_DO(CheckModuleBoundary(m, Linked(callee->context.as_class())));
  }
  return callee;
}

Value CallValue(Machine& m, const Value& callable, absl::Span<const Value> arguments,
                Caller caller) {
  const NativeFunc* native = m.has_frame() ? m.frame->func->native : nullptr;
  const bool is_from_hack = caller == Caller::kCurrentFrame && native != nullptr && native->is_hack;
  HH_TRY(callee,
         is_from_hack ? RequireCallee(m, callable) : DecodeCallable(m, callable, Decoding::kWarn));
  if (callee->func == nullptr) return Value::Null();
  if (callee->is_dynamic) HH_DO(CheckDynamicCall(m, *callee->func));
  return Invoke(m, *callee->func, callee->context, arguments, caller, callee->generics);
}

const LinkedFunc* VisibleMethod(const LinkedClass& cls, const LinkedFunc& found,
                                const LinkedClass* scope, bool on_instance) {
  const bool is_public = found.is(Attr::kPublic);
  if (scope == nullptr) return is_public ? &found : nullptr;
  if (!is_public && scope == found.base) return &found;
  if (found.is(Attr::kProtected)) {
    if (scope->IsSubtypeOf(*found.base)) return &found;
    if (!found.base->IsSubtypeOf(*scope)) return nullptr;
  }
  if (found.has_private_ancestor && on_instance && cls.IsSubtypeOf(*scope)) {
    const LinkedFunc* const* hidden = scope->methods_by_name.Find(*found.name);
    if (hidden != nullptr && (*hidden)->is(Attr::kPrivate)) return *hidden;
  }
  return found.is(Attr::kPrivate) ? nullptr : &found;
}

const LinkedFunc* RequireMethod(Machine& m, const LinkedClass& cls, const String& name,
                                const LinkedClass* scope, bool on_instance) {
  const LinkedFunc* found = cls.FindMethod(name);
  if (found == nullptr) {
    // Every class has one of these, which does nothing unless the compiler wrote it.
    if (name.view() == "86reifiedinit") return m.definitions.FindFunction("86ctor");
    (void)UndefinedMethod(m, cls, name.view());
    return nullptr;
  }
  if (found->is(Attr::kInternal) && !CheckModuleBoundary(m, &cls, *found)) return nullptr;
  const LinkedFunc* method = VisibleMethod(cls, *found, scope, on_instance);
  if (method == nullptr) (void)InaccessibleMethod(m, cls, *found, scope);
  return method;
}

Failure InaccessibleMethod(Machine& m, const LinkedClass& cls, const LinkedFunc& method,
                           const LinkedClass* scope) {
  const absl::string_view visibility = VisibilityName(method.decl->attrs);
  if (scope == nullptr) {
    return m.Fatal(absl::StrFormat("Call to %s %s::%s() from invalid context", visibility,
                                   cls.name->view(), method.name->view()));
  }
  const LinkedClass& named = method.is(Attr::kPrivate) ? *method.base : cls;
  return m.Fatal(absl::StrFormat("Call to %s method %s::%s() from context '%s'", visibility,
                                 named.name->view(), method.name->view(), scope->name->view()));
}

Failure MissingThis(Machine& m, const LinkedFunc& method) {
  return m.Throw(
      "BadMethodCallException",
      absl::StrFormat("Non-static method %s() cannot be called statically", method.FullName()));
}

const LinkedFunc* FindDirectCallee(Machine& m, const String& name) {
  const LinkedFunc* func = m.definitions.FindFunction(name);
  if (func == nullptr) return nullptr;
  const String* wrapped_name =
      FindWrappedFunctionName(m.definitions.pool(), m.semantics(), *func->decl);
  const LinkedFunc* wrapped =
      wrapped_name != nullptr ? m.definitions.FindFunction(*wrapped_name) : nullptr;
  return wrapped != nullptr ? wrapped : func;
}

const Frame& ProgramFrame(const Machine& m) {
  const Frame* frame = m.frame;
  while (frame->func != nullptr && frame->func->unit->is_library) --frame;
  return *frame;
}

}  // namespace hhfuzz::eval
