// Shapes, idx, and the natives behind system/core.hhas.

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"

namespace hhfuzz {
namespace {

constexpr size_t kClassSlot = 0;
constexpr size_t kMethodSlot = 1;

Value FirstArgument(Host& /*host*/, const NativeCall& call) { return call.args[0]; }

Value Index(Host& host, const NativeCall& call) {
  return Idx(host, call.args[0], call.args[1], call.args[2]);
}

Value ShapeAt(Host& host, const NativeCall& call) {
  return GetElement(host, call.args[0], call.args[1], MOpMode::kWarn);
}

Value ShapeKeyExists(Host& host, const NativeCall& call) {
  HH_TRY(exists, AKExists(host, call.args[1], call.args[0]));
  return Value::Bool(*exists);
}

Value ShapeRemoveKey(Host& host, const NativeCall& call) {
  HH_DO(UnsetElement(host, call.args[0], call.args[1]));
  return Value::Null();
}

Value ShapePut(Host& host, const NativeCall& call) {
  HH_TRY(element, SetElement(host, call.args[0], &call.args[1], call.args[2]));
  return call.args[0];
}

Value ShapeToDict(Host& host, const NativeCall& call) {
  return MarkLegacy(host, call.args[0], Value::Bool(false), false);
}

Result<bool> IsValueType(Host& host, const Value& value) {
  if (!value.is_array()) return value.kind() <= Kind::kString || value.is_lazy_class();
  const Host::Nesting nesting(host);
  HH_DO(nesting.Check());
  bool all = true;
  HH_DO(ForEachElement(host, value, [&](const Value& /*key*/, const Value& item) -> Result<bool> {
    HH_TRY(is_value, IsValueType(host, item));
    return all = *is_value;
  }));
  return all;
}

Value AsMutable(Host& host, const NativeCall& call) {
  HH_TRY(is_value, IsValueType(host, call.args[0]));
  if (!*is_value) return InvalidArgument(host, "HH\\Readonly\\as_mut expects a value type");
  return call.args[0];
}

Value ConstructMethCaller(Host& /*host*/, const NativeCall& call) {
  std::ranges::copy(call.args, call.self->slots().begin());
  return Value::Null();
}

Value MethCaller(Host& host, const NativeCall& call) {
  HH_TRY(helper, host.NewObject("__SystemLib\\MethCallerHelper"));
  HH_TRY(done, ConstructMethCaller(host, {.args = call.args, .self = &helper.as_object()}));
  return helper;
}

// Returns a description of an invalid receiver, or null.
Value CheckReceiver(Host& host, const NativeCall& call) {
  const Value& receiver = call.args[0];
  const absl::string_view expected = call.args[1].as_string().view();
  if (IsInstance(receiver, expected)) return Value::Null();
  const absl::string_view actual =
      receiver.is_object() ? receiver.as_object().cls().name->view() : GetTypeName(receiver);
  return host.NewString(
      absl::StrCat("object must be an instance of (", expected, "), instead it is (", actual, ")"));
}

// Replaces each object that a format could not print.
Value DescribeObjects(Host& host, const NativeCall& call) {
  Value described = Array::New(host.heap(), Kind::kVec);
  for (Value argument : call.args[0].as_array().elements()) {
    if (argument.is_object()) {
      const ClassRef& cls = argument.as_object().cls();
      HH_TRY(printable, host.HasMethod(cls, "__toString"));
      if (!*printable) argument = host.NewString(absl::StrCat("Object of type ", cls.name->view()));
      HH_DO(!argument.failed());
    }
    Array::Append(host.heap(), described, std::move(argument));
  }
  return described;
}

#define HH_METH_CALLERS "__SystemLib\\{MethCallerHelper,DynMethCallerHelper}::"

using enum Effects;
constexpr auto kCoreRows = std::to_array<NativeDecl>({
    {"hack HH\\idx($arr, $idx, $default = null)[]", kPure, Index},
    {"hack static HH\\Shapes::idx(?darray $shape, arraykey $index, $default = null)[]", kPure,
     Index},
    {"hack static HH\\Shapes::at(darray $shape, arraykey $index)[]", kPure, ShapeAt},
    {"hack static HH\\Shapes::keyExists(readonly darray $shape, arraykey $index)[]: bool", kPure,
     ShapeKeyExists},
    {"hack static HH\\Shapes::removeKey(inout darray $shape, arraykey $index)[]: void", kPure,
     ShapeRemoveKey},
    {"2026.. hack static HH\\Shapes::put(darray $shape, arraykey $index, $value)[]", kPure,
     ShapePut},
    {"hack static HH\\Shapes::toArray(darray $shape)[]: darray", kPure, FirstArgument},
    {"hack static HH\\Shapes::toDict(darray $shape)[]: dict", kPure, ShapeToDict},

    {"hack HH\\idx_readonly(readonly $arr, readonly $idx, readonly $default = null)[]: readonly "
     "mixed",
     kPure, Index},
    {"hack static HH\\Readonly\\Shapes::idx(readonly ?darray $shape, readonly arraykey $index, "
     "readonly $default = null)[]: readonly mixed",
     kPure, Index},
    {"hack static HH\\Readonly\\Shapes::at(readonly darray $shape, readonly arraykey $index)[]: "
     "readonly mixed",
     kPure, ShapeAt},
    {"hack static HH\\Readonly\\Shapes::toArray(readonly darray $shape)[]: readonly darray", kPure,
     FirstArgument},
    {"hack static HH\\Readonly\\Shapes::toDict(readonly darray $shape)[]: readonly dict", kPure,
     ShapeToDict},
    {"hack HH\\Readonly\\as_mut(readonly $x)[]", kPure, AsMutable},
    {"hack HH\\Readonly\\as_mut_without_validation(readonly $x)[]", kPure, FirstArgument},

    {"hack HH\\meth_caller(string $class, string $method)[]: __SystemLib\\MethCallerHelper", kAny,
     MethCaller},
    {"hack __SystemLib\\MethCallerHelper::__construct(string $class, string $method)[]", kAny,
     ConstructMethCaller},
    {"hack __SystemLib\\DynMethCallerHelper::__construct(string $class, string $method, $lambda)[]",
     kAny, ConstructMethCaller},
    {"hack " HH_METH_CALLERS "getClassName()[]: ?string", kAny, GetSlot<kClassSlot>},
    {"hack " HH_METH_CALLERS "getClassNameImpl()[]: ?string", kAny, GetSlot<kClassSlot>},
    {"hack " HH_METH_CALLERS "getMethodName()[]: ?string", kAny, GetSlot<kMethodSlot>},
    {"hack " HH_METH_CALLERS "getMethodNameImpl()[]: ?string", kAny, GetSlot<kMethodSlot>},
    {"hack __SystemLib\\check_receiver($x, string $class)[]: ?string", kAny, CheckReceiver},
    {"hack __SystemLib\\describe_objects(vec $args)[]: vec", kAny, DescribeObjects},
});

}  // namespace

absl::Span<const NativeDecl> CoreRows() { return kCoreRows; }

}  // namespace hhfuzz
