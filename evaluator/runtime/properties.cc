#include "evaluator/runtime/properties.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

// One property of one object. Keeps both the object and the name alive.
class Access {
 public:
  Access(Machine& m, const Value& base)
      : m_(m), base_(base), cls_(GetLinkedClass(base.as_object())) {}

  [[nodiscard]] bool Find(const Value& key) {
    key_ = key.is_string() ? key : ToString(m_, key);
    if (key_.failed()) return false;
    if (cls_.is_closure) return m_.Fatal("Closure object cannot have properties");
    found_ = FindDeclaredProperty(cls_, m_.frame->scope, name());
    return found_.property == nullptr || !found_.property->is(Attr::kInternal) ||
           CheckModuleBoundary(m_, cls_, *found_.property);
  }

  Value Get(MOpMode mode, ReadonlyOp op) {
    HH_DO(CheckReadable());
    const Value* value = FindExisting();
    if (value != nullptr && !value->is_uninit()) {
      HH_DO(CheckReadonlyOp(*value, op, false));
      return *value;
    }
    if (value == nullptr) HH_DO(CheckDynamicName());
    if (mode != MOpMode::kWarn) return Value::Null();
    return m_.Throw("UndefinedPropertyException",
                    absl::StrCat("Undefined property: ", cls_.name->view(), "::$", name().view()));
  }

  bool IsSet() const {
    const Value* value = IsHidden() ? nullptr : FindExisting();
    return value != nullptr && !value->is_null_or_uninit();
  }

  bool StepInto(ReadonlyOp op) {
    HH_DO(CheckReadable() && CheckNotConst());
    const Value* existing = FindExisting();
    if (existing != nullptr) HH_DO(CheckReadonlyOp(*existing, op, true));
    Value* lvalue = GetLvalue();
    if (lvalue == nullptr) return false;
    MemberState& member = *m_.member;
    MarkAsWritten();
    member.base = lvalue;
    member.container = found_.property != nullptr ? nullptr : object().dynamic_properties().cell();
    return true;
  }

  bool Set(Value value, ReadonlyOp op) {
    HH_DO(CheckWritable());
    if (const Value* existing = FindExisting()) HH_DO(CheckReadonlyOp(*existing, op, true));
    if (found_.property != nullptr) HH_DO(CheckPropertyValue(m_, cls_, *found_.property, value));
    Value* lvalue = GetLvalue();
    if (lvalue == nullptr) return false;
    *lvalue = std::move(value);
    MarkAsWritten();
    return true;
  }

  Value Change(Update update, bool increments) {
    if (found_.is_accessible) HH_DO(CheckReadable());
    HH_DO(CheckWritable());
    Value* lvalue = GetLvalue();
    if (lvalue == nullptr) return Failure{};
    MarkAsWritten();
    if (increments && lvalue->is_uninit()) *lvalue = Value::Null();
    if (found_.property != nullptr) {
      if (increments && lvalue->is_int() && m_.semantics().int_increments_skip_property_hints)
        return update(*lvalue);
      return UpdateDeclared(m_, cls_, *found_.property, *lvalue, update);
    }
    // The update may run code that moves a dynamic property.
    Value value = *lvalue;
    HH_TRY(result, update(value));
    Array::Set(m_.heap(), object().dynamic_properties(), key_, std::move(value));
    return result;
  }

  bool Unset() {
    if (IsHidden()) return m_.Fatal("Cannot unset inaccessible property");
    const Value* existing = FindExisting();
    if (existing == nullptr) return CheckDynamicName();
    if (found_.property == nullptr) {
      Array::Remove(m_.heap(), object().dynamic_properties(), key_);
    } else if (!existing->is_uninit() || found_.property->is(Attr::kLateInit)) {
      HH_DO(CheckNotConst() && CheckPropertyUnset(m_, *found_.property));
      object().slots()[found_.slot] = Value();
    }
    MarkAsWritten();
    return true;
  }

 private:
  Object& object() const { return base_.as_object(); }
  const String& name() const { return key_.as_string(); }
  bool IsHidden() const { return found_.property != nullptr && !found_.is_accessible; }

  void MarkAsWritten() {
    MemberState& member = *m_.member;
    member.object = base_;
    member.is_shared = true;
    member.property = found_.property;
    member.property_value = found_.property != nullptr ? &object().slots()[found_.slot] : nullptr;
  }

  const Value* FindExisting() const {
    if (found_.property != nullptr) return &object().slots()[found_.slot];
    const Value& dynamic = object().dynamic_properties();
    return dynamic.is_uninit() ? nullptr : dynamic.as_array().Find(name());
  }

  // Creates a dynamic property if there is none. Null on failure.
  Value* GetLvalue() {
    if (found_.property != nullptr) return &object().slots()[found_.slot];
    Value& dynamic = object().dynamic_properties();
    if (FindExisting() == nullptr) {
      if (!CheckDynamicName() || !CheckAllowsDynamic()) return nullptr;
      if (dynamic.is_uninit()) dynamic = Array::New(m_.heap(), Kind::kDict);
      Array::Set(m_.heap(), dynamic, key_, Value::Null());
    }
    return Array::FindMutable(m_.heap(), dynamic, key_);
  }

  bool CheckDynamicName() {
    if (name().size() == 0) return m_.Fatal("Cannot access empty property");
    if (name().data()[0] == '\0') return m_.Fatal("Cannot access property started with '\\0'");
    if (cls_.collection) {
      return m_.Throw("InvalidOperationException", "Cannot access a property on a collection");
    }
    return true;
  }

  bool CheckAllowsDynamic() {
    if (!cls_.is(Attr::kNoDynamicProps)) return true;
    return m_.Throw("InvalidOperationException",
                    absl::StrFormat("Class %s does not allow use of dynamic (non-declared) "
                                    "properties",
                                    cls_.name->view()));
  }

  bool CheckReadable() {
    if (found_.property == nullptr) return true;
    if (!found_.is_accessible) {
      return m_.Fatal(absl::StrFormat("Cannot access %s property %s::$%s",
                                      VisibilityName(found_.property->attrs), cls_.name->view(),
                                      name().view()));
    }
    if (found_.property->is(Attr::kLateInit) && object().slots()[found_.slot].is_uninit()) {
      return ReadBeforeInitialization(m_, *found_.property);
    }
    return true;
  }

  bool CheckWritable() {
    if (IsHidden()) return m_.Fatal("Cannot access protected property");
    return CheckNotConst();
  }

  bool CheckNotConst() {
    if (found_.property == nullptr || !found_.property->is(Attr::kIsConst) ||
        (object().flags & kUnderConstruction) != 0) {
      return true;
    }
    return m_.Throw("InvalidOperationException",
                    absl::StrFormat("Cannot modify const property %s of class %s after "
                                    "construction",
                                    name().view(), cls_.name->view()));
  }

  bool CheckReadonlyOp(const Value& value, ReadonlyOp op, bool writes) {
    const bool is_readonly = found_.property != nullptr && found_.property->is(Attr::kReadonly);
    return CheckReadonly(m_, cls_, name(), is_readonly, value, op, writes);
  }

  Machine& m_;
  const Value base_;
  const LinkedClass& cls_;
  Value key_;
  PropertyLookup found_;
};

constexpr absl::string_view kNonObject = "Cannot access property on non-object";

// Writing through such a value once made an object of it, and now throws.
bool IsEmptyBase(const Value& base) {
  return base.is_null_or_uninit() || (base.is_bool() && !base.as_bool()) ||
         (base.is_string() && base.as_string().size() == 0);
}

Value WriteToNonObject(Machine& m, const Value& base, absl::string_view warning) {
  if (IsEmptyBase(base)) return m.Throw("Exception", "Setting a property on a non-object");
  if (!warning.empty()) HH_DO(m.Raise(Severity::kWarning, warning));
  return Value::Null();
}

}  // namespace

PropertyLookup FindRestrictedProperty(const LinkedClass& cls, const LinkedClass* scope,
                                      const String& name, const LinkedProperty* found) {
  PropertyLookup result;
  if (found != nullptr) {
    result = {found, cls.properties.GetSlotIndex(*found), !found->is(Attr::kPrivate)};
    if (!found->is(Attr::kPublic)) {
      if (scope == found->cls) return {found, result.slot, true};
      if (scope == nullptr) return {found, result.slot, false};
      if (found->is(Attr::kProtected)) {
        if (scope->IsSubtypeOf(*found->cls)) return result;
        if (!found->cls->IsSubtypeOf(*scope)) return {found, result.slot, false};
      }
    }
  }
  // A private property of `scope` takes precedence over a subclass's declaration.
  if (scope != nullptr && cls.IsSubtypeOf(*scope)) {
    const LinkedProperty* own = scope->properties.Find(name);
    if (own != nullptr && own->is(Attr::kPrivate) && !scope->is(Attr::kInterface)) {
      const uint32_t slot = scope->properties.GetSlotIndex(*own);
      return {&cls.properties[slot], slot, true};
    }
  }
  return result;
}

Value GetProperty(Machine& m, const Value& base, const Value& key, MOpMode mode, ReadonlyOp op) {
  if (!base.is_object()) {
    if (mode == MOpMode::kWarn) HH_DO(m.Raise(Severity::kNotice, kNonObject));
    return Value::Null();
  }
  Access access(m, base);
  HH_DO(access.Find(key));
  return access.Get(mode, op);
}

Result<bool> IssetProperty(Machine& m, const Value& base, const Value& key) {
  if (!base.is_object()) return false;
  Access access(m, base);
  HH_DO(access.Find(key));
  return access.IsSet();
}

bool StepIntoProperty(Machine& m, const Value& key, MOpMode mode, ReadonlyOp op) {
  MemberState& member = *m.member;
  if (member.base->is_object()) {
    Access access(m, *member.base);
    return access.Find(key) && access.StepInto(op);
  }
  if (mode == MOpMode::kDefine && WriteToNonObject(m, *member.base, "").failed()) return false;
  member.SetTemporary(Value::Null());
  return true;
}

Value SetProperty(Machine& m, const Value& base, const Value& key, const Value& value,
                  ReadonlyOp op) {
  if (!base.is_object()) return WriteToNonObject(m, base, kNonObject);
  Access access(m, base);
  HH_DO(access.Find(key) && access.Set(value, op));
  return value;
}

bool UnsetProperty(Machine& m, const Value& base, const Value& key) {
  if (!base.is_object()) return true;
  Access access(m, base);
  return access.Find(key) && access.Unset();
}

Value UpdateProperty(Machine& m, const Value& base, const Value& key, bool increments,
                     Update update) {
  if (!base.is_object()) {
    return WriteToNonObject(
        m, base,
        absl::StrCat("Attempt to ", increments ? "increment/decrement" : "assign",
                     " property of non-object"));
  }
  Access access(m, base);
  HH_DO(access.Find(key));
  return access.Change(update, increments);
}

Value UpdateDeclared(Machine& m, const LinkedClass& cls, const LinkedProperty& property,
                     Value& storage, Update update) {
  if (property.check->always_passing == kAllKinds || m.options().check_prop_type_hints <= 0) {
    return update(storage);
  }
  // A string stays a string or throws, so it is extended in place and no copy is made.
  if (storage.is_string() && Has(property.check->always_passing, storage)) return update(storage);
  Value value = storage;
  HH_TRY(result, update(value));
  HH_DO(CheckPropertyValue(m, cls, property, value));
  storage = std::move(value);
  return result;
}

bool CheckReadonly(Machine& m, const LinkedClass& cls, const String& name, bool is_readonly,
                   const Value& value, ReadonlyOp op, bool writes) {
  const bool is_cow = op == ReadonlyOp::kCheckROCOW;
  if (!is_readonly && !is_cow && op != ReadonlyOp::kReadonly) return true;
  const auto violation = [&](absl::string_view before, absl::string_view after) {
    return m.Throw("ReadonlyViolationException",
                   absl::StrCat(before, " ", name.view(), " of class ", cls.name->view(), after));
  };
  if (!is_readonly) {
    return violation("Cannot store readonly value in a non-readonly property", ".");
  }
  if (is_cow || op == ReadonlyOp::kCheckMutROCOW) {
    m.member->forbids_objects = true;
    if (!value.is_object()) return true;
    return violation("Property",
                     " is readonly, and therefore must be a value type to be modified.");
  }
  if (op != ReadonlyOp::kMutable) return true;
  return violation("Property", writes
                                   ? " must be mutable."
                                   : " is readonly, but isn't enclosed in a readonly expression.");
}

Failure ReadBeforeInitialization(Machine& m, const LinkedProperty& property) {
  return m.Throw(
      "InvalidOperationException",
      absl::StrFormat("Accessing <<__LateInit>> %sproperty '%s::%s' before initialization",
                      property.is(Attr::kStatic) ? "static " : "", property.cls->name->view(),
                      property.name->view()));
}

}  // namespace hhfuzz::eval
