// The methods of enums and enum classes, and the opaque values that are 4.165's labels.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/memo.h"
#include "evaluator/runtime/objects.h"

namespace hhfuzz::eval {
namespace {

constexpr int64_t kLabelId = 0;
constexpr absl::string_view kOpaqueClass = "__SystemLib\\OpaqueValue";

Value GetValues(Machine& m, const NativeCall& call) {
  HH_TRY(tables, EnumTables(m, Linked(*call.cls)));
  return (*tables)->enum_values;
}

Value GetNames(Machine& m, const NativeCall& call) {
  HH_TRY(tables, EnumTables(m, Linked(*call.cls)));
  const Array& values = (*tables)->enum_values.as_array();
  const Array& names = (*tables)->enum_names.as_array();
  for (uint32_t at = values.first(); at != values.end(); at = values.next(at)) {
    const Value key = EnumKey(values.value_at(at));
    const Value* name_for_value = key.is_uninit() ? nullptr : names.Find(key);
    if (name_for_value == nullptr || Identical(*name_for_value, values.key_at(at))) continue;
    const Value message = String::New(
        m.heap(),
        absl::StrFormat("Enum %s has overlapping values %s and %s", call.cls->name->view(),
                        values.key_at(at).as_string().view(), name_for_value->as_string().view()));
    return Invoke(m, *m.definitions.FindFunction("HH\\invariant_violation"), {}, {&message, 1});
  }
  return (*tables)->enum_names;
}

Value IsValidEnumValue(Machine& m, const NativeCall& call) {
  HH_TRY(has, EnumHasValue(m, Linked(*call.cls), call.args[0]));
  return Value::Bool(*has);
}

// The member that `value` stands for, as the enum's base type has it. Null if there is none.
Value CoerceToMember(Machine& m, const LinkedClass& cls, const Value& value) {
  HH_TRY(has, EnumHasValue(m, cls, value));
  if (!*has) return Value::Null();
  if (cls.enum_kinds == MakeKindSet(Kind::kString)) return ToString(m, EnumKey(value));
  return cls.enum_kinds == MakeKindSet(Kind::kInt) ? EnumKey(value) : value;
}

Value Asserted(Machine& m, const LinkedClass& cls, const Value& value) {
  HH_TRY(member, CoerceToMember(m, cls, value));
  if (!member.is_null()) return member;
  HH_TRY(text, ToString(m, value));
  // The message is built from a class pointer.
  if (m.semantics().class_conversion_notice_names_operation)
    HH_DO(!ClassToString(m, Value::Class(cls)).failed());
  return m.Throw(
      "UnexpectedValueException",
      absl::StrCat(text.as_string().view(), " is not a valid value for ", cls.name->view()));
}

Value Coerce(Machine& m, const NativeCall& call) {
  return CoerceToMember(m, Linked(*call.cls), call.args[0]);
}

Value Assert(Machine& m, const NativeCall& call) {
  return Asserted(m, Linked(*call.cls), call.args[0]);
}

Value AssertAll(Machine& m, const NativeCall& call) {
  HH_TRY(values, ToArray(m, call.args[0], Kind::kVec));
  Value members = Array::New(m.heap(), Kind::kVec);
  for (const Value& value : values.as_array().elements()) {
    // The call is visible in the trace of a failure.
    HH_TRY(member, Invoke(m, *Linked(*call.cls).FindMethod("assert"), Value::Class(*call.cls),
                          {&value, 1}));
    Array::Append(m.heap(), members, std::move(member));
  }
  return members;
}

// Equal arguments return the same value. A label's name returns a label.
Value CreateOpaqueValue(Machine& m, const NativeCall& call) {
  const Value& id = call.args[0];
  const Value& contents = call.args[1];
  if (id.as_int() == kLabelId && contents.is_string()) {
    HH_DO(m.Charge(contents.as_string().size()));
    return Value::EnumClassLabel(m.Intern(contents.as_string().view()));
  }
  std::string text;
  HH_DO(AppendMemoKey(m, id, text) && AppendMemoKey(m, contents, text));
  HH_TRY(key, m.NewString(text));
  Value& known = m.state.opaque_values;
  if (known.is_uninit()) known = Array::New(m.heap(), Kind::kDict);
  if (const Value* found = known.as_array().Find(key)) return *found;
  Value opaque = Allocate(m, m.SystemClass(kOpaqueClass), 2);
  opaque.as_object().slots()[0] = id;
  opaque.as_object().slots()[1] = contents;
  Array::Set(m.heap(), known, key, opaque);
  return opaque;
}

Value UnwrapOpaque(Machine& m, int64_t id, const Value& opaque) {
  const bool is_label = opaque.kind() == Kind::kEnumClassLabel;
  if (!is_label && LateBoundIn(opaque) != &m.SystemClass(kOpaqueClass)) {
    return m.Throw("RuntimeException",
                   absl::StrCat("__SystemLib\\unwrap_opaque_value() expects parameter 2 to be "
                                "resource, ",
                                DataTypeName(opaque.kind()), " given"));
  }
  if (opaque.is_class() || id != (is_label ? kLabelId : opaque.as_object().slots()[0].as_int())) {
    return m.Throw("InvalidArgumentException", "Could not unwrap OpaqueValue: id does not match");
  }
  return is_label ? Value::Of(opaque.as_string()) : opaque.as_object().slots()[1];
}

Value UnwrapOpaqueValue(Machine& m, const NativeCall& call) {
  return UnwrapOpaque(m, call.args[0].as_int(), call.args[1]);
}

Value NameOfLabel(Machine& m, const NativeCall& call) {
  // A library without opaque values does this with EnumClassLabelName.
  if (call.args[0].kind() != Kind::kEnumClassLabel &&
      m.definitions.library().FindClass(kOpaqueClass) == nullptr) {
    return m.Fatal("Attempting to get name of non enum class label");
  }
  HH_TRY(name, UnwrapOpaque(m, kLabelId, call.args[0]));
  return ToString(m, name);
}

Value ValueOfLabel(Machine& m, const NativeCall& call) {
  HH_TRY(name, NameOfLabel(m, call));
  HH_TRY(value, ClassConstantValue(m, Linked(*call.cls), name.as_string()));
  if (!value.is_uninit()) return value;
  return m.Fatal(absl::StrCat("Couldn't find constant ", call.cls->name->view(),
                              "::", name.as_string().view()));
}

constexpr Binding kEnumBindings[] = {
    {"HH\\BuiltinEnum::getValues", GetValues},
    {"HH\\BuiltinEnum::getNames", GetNames},
    {"HH\\BuiltinEnum::isValid", IsValidEnumValue},
    {"HH\\BuiltinEnum::coerce", Coerce},
    {"HH\\BuiltinEnum::assert", Assert},
    {"HH\\BuiltinEnum::assertAll", AssertAll},
    {"HH\\BuiltinAbstractEnumClass::nameOf", NameOfLabel},
    {"HH\\BuiltinEnumClass::getValues", GetValues},
    {"HH\\BuiltinEnumClass::valueOf", ValueOfLabel},
    {"__SystemLib\\create_opaque_value", CreateOpaqueValue},
    {"__SystemLib\\unwrap_opaque_value", UnwrapOpaqueValue},
};

}  // namespace

absl::Span<const Binding> EnumBindings() { return kEnumBindings; }

}  // namespace hhfuzz::eval
