#include "bytecode/values/conversions.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/array.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

struct KindNames {
  absl::string_view data_type;
  absl::string_view internal;
  absl::string_view described;
};

// In the order of Kind.
constexpr std::array<KindNames, static_cast<size_t>(Kind::kFailed) + 1> kKindNames = {{
    {"null", "Uninit", "undefined variable"},
    {"null", "Null", "null"},
    {"boolean", "Boolean", "bool"},
    {"integer", "Int64", "int"},
    {"double", "Double", "float"},
    {"string", "String", "string"},
    {"vec", "Vec", "HH\\vec"},
    {"dict", "Dict", "HH\\dict"},
    {"keyset", "Keyset", "HH\\keyset"},
    {"object", "Object", "object"},
    {"class", "Class", "class"},
    {"class", "LazyClass", "lazy class"},
    {"function", "Func", "func"},
    {"clsmeth", "ClsMeth", "clsmeth"},
    {"reified function", "RFunc", "reified function"},
    {"rclsmeth", "RClsMeth", "reified clsmeth"},
    {"enumclasslabel", "EnumClassLabel", "enum class label"},
    {"invalid", "Invalid", "invalid"},
}};

const KindNames& GetKindNames(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

Failure RefuseNumberCast(Host& host, const Value& value, Kind target) {
  const bool to_int = target == Kind::kInt;
  if (!value.is_object()) {
    const absl::string_view float_name =
        host.semantics().failed_casts_use_hack_type_names ? "float" : "double";
    return RefusePointerCast(host, value, to_int ? "int" : float_name);
  }
  return host.Throw("TypecastException",
                    absl::StrCat("Object of class ", value.as_object().cls().name->view(),
                                 " could not be converted to ", to_int ? "int" : "float"));
}

Failure RefuseArrayCast(Host& host, const Value& value, Kind target) {
  if (value.kind() > Kind::kClsMeth) return RefusePointerCast(host, value, DataTypeName(target));
  absl::string_view source = GetKindNames(value.kind()).internal;
  if (value.is_uninit()) source = "Null";
  if (value.is_bool()) source = "Bool";
  if (value.is_int()) source = "Int";
  if (value.is_object()) source = "Non-iterable object";
  if (value.is_lazy_class()) source = "Lazy class";
  const bool class_to_dict = IsClassPointer(value) && target == Kind::kDict;
  return host.Throw(class_to_dict ? "InvalidArgumentException" : "InvalidOperationException",
                    absl::StrCat(source, " to ", DataTypeName(target), " conversion"));
}

// A string or a class pointer as a string that is about to be scanned.
Value ToScannedString(Host& host, const Value& stringish, absl::string_view operation) {
  HH_DO(host.ChargeBytes(StringOf(stringish).size()));
  return ClassToString(host, stringish, operation);
}

Value ObjectToString(Host& host, const Value& value) {
  const Value held = value;
  const ClassRef& cls = held.as_object().cls();
  HH_TRY(has_method, host.HasMethod(cls, "__toString"));
  std::string error_message;
  if (*has_method && !host.semantics().object_to_string_throws) {
    HH_TRY(result, host.CallMethod(held.as_object(), "__toString", {}));
    if (IsStringish(result)) return ToString(host, result);
    error_message =
        absl::StrCat("Method ", cls.name->view(), "::__toString() must return a string value");
  } else {
    error_message =
        absl::StrCat("Object of class ", cls.name->view(), " could not be converted to string");
    if (*has_method) return host.Throw("TypecastException", error_message);
  }
  HH_DO(host.Raise(Severity::kRecoverableError, error_message));
  return host.NewString("");
}

bool AddConverted(Host& host, Value& array, const Value& key, Value element) {
  return array.is_dict() ? AddElem(host, array, key, std::move(element))
                         : AddNewElem(host, array, std::move(element));
}

Value ArrayToArray(Host& host, const Value& value, Kind kind) {
  if (value.kind() == kind) return value;
  const Value held = value;
  const Array& source = held.as_array();
  Value result = Array::New(host.heap(), kind, source.size());
  for (uint32_t at = source.first(); at != source.end(); at = source.next(at)) {
    HH_DO(AddConverted(host, result, source.key_at(at), source.value_at(at)));
  }
  return result;
}

Value IteratorToArray(Host& host, Object& iterator, Kind kind) {
  Value result = Array::New(host.heap(), kind);
  for (absl::string_view step = "rewind";; step = "next") {
    HH_DO(host.Charge(1) && !host.CallMethod(iterator, step, {}).failed());
    HH_TRY(valid, host.CallMethod(iterator, "valid", {}));
    if (!ToBool(valid)) return result;
    HH_TRY(key, kind == Kind::kDict ? host.CallMethod(iterator, "key", {}) : Value::Null());
    HH_TRY(element, host.CallMethod(iterator, "current", {}));
    HH_DO(AddConverted(host, result, key, std::move(element)));
  }
}

}  // namespace

Failure RefusePointerCast(Host& host, const Value& value, absl::string_view target) {
  const Semantics& semantics = host.semantics();
  std::string source = DescribeType(value);
  if (value.kind() == Kind::kFunc && semantics.failed_casts_use_hack_type_names) {
    source = "function";
  } else if (value.kind() == Kind::kClsMeth && semantics.failed_casts_use_hack_type_names) {
    source = "class method";
  } else if (value.kind() == Kind::kRClsMeth) {
    source = semantics.failed_casts_use_hack_type_names ? "reified class method"
                                                        : "reified class meth pointer";
  }
  const std::string message = absl::StrCat("Cannot convert ", source, " to ", target);
  const bool is_reified = value.kind() == Kind::kRFunc || value.kind() == Kind::kRClsMeth;
  if (is_reified && !semantics.reified_pointer_casts_throw) return host.Fatal(message);
  return host.Throw("InvalidOperationException", message);
}

Value FindIterator(Host& host, Value object) {
  while (object.is_object() && !object.as_object().cls().IsA("HH\\Iterator")) {
    if (!object.as_object().cls().IsA("IteratorAggregate")) return Value::Null();
    HH_DO(host.Charge(1));
    object = host.CallMethod(object.as_object(), "getIterator", {});
  }
  return object.is_object() || object.failed() ? object : Value::Null();
}

const Value* ContainerElements(const Value& value) {
  if (value.is_array()) return &value;
  if (!value.is_object() || !value.as_object().cls().collection) return nullptr;
  return &value.as_object().slots()[Object::kElementsSlot];
}

bool ToBoolSlow(const Value& value) {
  if (value.is_null_or_uninit()) return false;
  if (value.is_bool() || value.is_int()) return value.as_int() != 0;
  if (value.is_double()) return value.as_double() != 0;
  if (value.is_string()) return value.as_string().size() != 0 && value.as_string().view() != "0";
  const Value* elements = ContainerElements(value);
  return elements == nullptr || !elements->as_array().empty();
}

Result<int64_t> ToInt(Host& host, const Value& value) {
  if (value.is_int()) return value.as_int();
  if (value.is_double()) return DoubleToInt(value.as_double());
  if (IsStringish(value)) {
    HH_TRY(text, ToScannedString(host, value, "int conversion"));
    return StringToInt(text.as_string().view());
  }
  if (value.kind() > Kind::kKeyset) return RefuseNumberCast(host, value, Kind::kInt);
  return ToBool(value) ? 1 : 0;
}

Result<double> ToDouble(Host& host, const Value& value) {
  if (IsNumber(value)) return NumberAsDouble(value);
  if (IsStringish(value)) {
    HH_TRY(text, ToScannedString(host, value, "float conversion"));
    return StringToDouble(text.as_string().view());
  }
  if (value.kind() > Kind::kKeyset) return RefuseNumberCast(host, value, Kind::kDouble);
  return ToBool(value) ? 1.0 : 0.0;
}

Value ToString(Host& host, const Value& value) {
  switch (value.kind()) {
    case Kind::kString:
    case Kind::kFailed:
      return value;
    case Kind::kUninit:
    case Kind::kNull:
    case Kind::kBool:
      return String::New(host.heap(), ToBool(value) ? "1" : "");
    case Kind::kInt:
      return String::New(host.heap(), absl::AlphaNum(value.as_int()).Piece());
    case Kind::kDouble: {
      std::string text;
      AppendDouble(text, value.as_double() == 0 ? 0.0 : value.as_double());  // Never "-0".
      return String::New(host.heap(), text);
    }
    case Kind::kVec:
    case Kind::kDict:
    case Kind::kKeyset:
      return host.Throw("InvalidOperationException",
                        absl::StrCat(InternalTypeName(value), " to string conversion"));
    case Kind::kObject:
      return ObjectToString(host, value);
    case Kind::kClass:
    case Kind::kLazyClass:
      return ClassToString(host, value);
    case Kind::kEnumClassLabel:
      return String::New(host.heap(), "EnumClassLabel");
    case Kind::kFunc:
    case Kind::kClsMeth:
    case Kind::kRFunc:
    case Kind::kRClsMeth:
      break;
  }
  return RefusePointerCast(host, value, "string");
}

Value ToArray(Host& host, const Value& value, Kind kind) {
  if (const Value* elements = ContainerElements(value)) return ArrayToArray(host, *elements, kind);
  if (!value.is_object()) return RefuseArrayCast(host, value, kind);
  const Value held = value;
  HH_TRY(iterator, FindIterator(host, held));
  if (iterator.is_null()) return RefuseArrayCast(host, held, kind);
  return IteratorToArray(host, iterator.as_object(), kind);
}

Value ClassToString(Host& host, const Value& value, absl::string_view operation) {
  Value name = Value::Of(StringOf(value));
  if (value.is_string() || !host.options().raise_class_conversion_warning) return name;
  HH_DO(host.semantics().class_conversion_notice_names_operation
            ? host.Raise(Severity::kNotice,
                         absl::StrCat("Implicit Class to string conversion for ", operation))
            : host.Raise(Severity::kWarning, "Class to string conversion"));
  return name;
}

Result<bool> IsType(Host& host, const Value& value, IsTypeOp op) {
  const Kind kind = value.kind();
  switch (op) {
    case IsTypeOp::kNull:
      return value.is_null_or_uninit();
    case IsTypeOp::kBool:
      return value.is_bool();
    case IsTypeOp::kInt:
      return value.is_int();
    case IsTypeOp::kDbl:
      return value.is_double();
    case IsTypeOp::kStr:
      return IsStringish(value);
    case IsTypeOp::kObj:
      return value.is_object();
    case IsTypeOp::kScalar:
      return value.is_bool() || IsNumber(value) || IsStringish(value) || kind == Kind::kFunc ||
             (kind == Kind::kEnumClassLabel && host.semantics().labels_are_scalars);
    case IsTypeOp::kKeyset:
      return value.is_keyset();
    case IsTypeOp::kDict:
      return value.is_dict();
    case IsTypeOp::kVec:
      return value.is_vec();
    case IsTypeOp::kArrLike:
      return value.is_array();
    case IsTypeOp::kClsMeth:
      return kind == Kind::kClsMeth || kind == Kind::kRClsMeth;
    case IsTypeOp::kFunc:
      return kind == Kind::kFunc || kind == Kind::kRFunc;
    case IsTypeOp::kLegacyArrLike:
      return value.is_array() && value.as_array().has_legacy_mark();
    case IsTypeOp::kClass:
      return IsClassPointer(value);
    case IsTypeOp::kRes:  // No program can obtain a resource.
      break;
  }
  return false;
}

absl::string_view DataTypeName(Kind kind) { return GetKindNames(kind).data_type; }

// HHVM says "PersistentString" of a literal. That would let an optimizer change a message.
absl::string_view InternalTypeName(const Value& value) {
  return GetKindNames(value.kind()).internal;
}

absl::string_view ArrayTypeName(const Value& array) {
  if (!array.as_array().has_legacy_mark()) return DataTypeName(array.kind());
  return array.is_vec() ? "varray" : "darray";
}

std::string DescribeType(const Value& value) {
  if (value.is_object()) {
    const ClassRef& cls = value.as_object().cls();
    if (cls.describe_generics == nullptr) return std::string(cls.name->view());
    return absl::StrCat(cls.name->view(), cls.describe_generics(value.as_object()));
  }
  const bool legacy = value.is_array() && value.as_array().has_legacy_mark();
  return std::string(legacy ? ArrayTypeName(value) : GetKindNames(value.kind()).described);
}

}  // namespace hhfuzz
