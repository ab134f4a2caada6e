// The write operations of elements.h. Keys are normalized first, since that can run the program's
// code.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

// A writable element, inside the array `container`.
struct Lvalue {
  Value* container = nullptr;
  Value* element = nullptr;
};

Value& ElementsOf(const Value& collection) {
  return collection.as_object().slots()[Object::kElementsSlot];
}

Failure ThrowInvalid(Host& host, absl::string_view message) {
  return host.Throw("InvalidOperationException", message);
}

Failure ThrowKeysetWrite(Host& host) { return ThrowInvalid(host, "Invalid operation on keyset"); }

Failure ThrowSetWrite(Host& host) {
  return ThrowInvalid(host, "[] operator cannot be used to modify elements of a Set");
}

Failure ThrowImmutable(Host& host, const Value& collection) {
  return ThrowInvalid(host, absl::StrCat("Cannot modify immutable object of type ",
                                         collection.as_object().cls().name->view()));
}

// A write to a base that is neither an array nor an object. PHP made an array of an empty value,
// and Hack throws. A string is fatal with `string_error` if there is one. The rest only warn.
bool RefuseWrite(Host& host, const Value& base, absl::string_view string_error) {
  absl::string_view empty;
  if (base.is_null_or_uninit()) empty = "null";
  if (base.is_bool() && !base.as_bool()) empty = "false";
  if (base.is_string() && base.as_string().size() == 0) empty = "empty string";
  if (!empty.empty()) {
    return host.Throw("OutOfBoundsException", absl::StrCat("Promoting ", empty, " to array"));
  }
  if (base.is_string() && !string_error.empty()) return host.Fatal(string_error);
  return WarnScalarBase(host);
}

Value NullUnlessRefused(Host& host, const Value& base, absl::string_view string_error) {
  HH_DO(RefuseWrite(host, base, string_error));
  return Value::Null();
}

constexpr absl::string_view kNoAppendToString = "[] operator not supported for strings";
constexpr absl::string_view kNoWriteIntoString = "Operator not supported for strings";

// `$base[]` as the target of anything but a plain assignment.
bool RefuseNewElement(Host& host, const Value& base, absl::string_view string_error) {
  std::string what;
  if (base.is_array()) {
    what = absl::StrCat(ArrayTypeName(base), "s");
  } else if (base.is_object()) {
    HH_DO(!CollectionTypeOf(host, base.as_object()).failed());
    what = "collections";
  } else if (base.kind() == Kind::kClsMeth) {
    what = "clsmeth";
  } else {
    return RefuseWrite(host, base, string_error);
  }
  return ThrowInvalid(
      host, absl::StrCat("Cannot use [] with ", what, " for reading in an lvalue context"));
}

// A step of unset() through a base that is neither an array nor an object.
bool CheckUnsetStep(Host& host, const Value& base) {
  if (base.is_string()) return host.Fatal(kNoWriteIntoString);
  if (IsClassPointer(base)) return host.Fatal("Operator not supported for classes");
  if (base.kind() == Kind::kFunc) return host.Fatal("Operator not supported for funcs");
  if (base.kind() == Kind::kRFunc) return host.Fatal("Reified functions not supported");
  if (base.kind() == Kind::kClsMeth) return host.Fatal("Class method pointers no supported");
  if (base.kind() == Kind::kRClsMeth)
    return host.Fatal("Reified class method pointers no supported");
  return true;
}

// The last step of unset() on such a base.
bool CheckUnset(Host& host, const Value& base) {
  absl::string_view what;
  if (base.is_string()) what = "string offsets";
  if (IsClassPointer(base)) what = "a class";
  if (base.kind() == Kind::kFunc) what = "a func";
  if (base.kind() == Kind::kRFunc) what = "a reified function";
  if (base.kind() == Kind::kClsMeth) what = "a class method pointer";
  if (base.kind() == Kind::kRClsMeth) what = "a reified class method pointer";
  return what.empty() || host.Fatal(absl::StrCat("Cannot unset ", what));
}

// With kUnset, a missing key returns an empty Lvalue and is not a failure.
Result<Lvalue> GetArrayLvalue(Host& host, Value& array, const Value& key, MOpMode mode) {
  if (!IsArrayKey(key)) return ThrowInvalidArrayKey(host, array.kind(), key);
  if (array.is_keyset()) return ThrowKeysetWrite(host);
  Value* element = Array::FindMutable(host.heap(), array, key);
  if (element == nullptr && mode != MOpMode::kUnset) return ThrowMissingArrayKey(host, array, key);
  return Lvalue{&array, element};
}

// An immutable collection lets a write pass through it, to an object that it holds.
enum class Access : uint8_t { kReplace, kPassThrough };

Result<Lvalue> GetCollectionLvalue(Host& host, const Value& base, const Value& key, Access access) {
  HH_TRY(type, CollectionTypeOf(host, base.as_object()));
  if (IsSetType(*type)) return ThrowSetWrite(host);
  if (!IsMutableType(*type) && access == Access::kReplace) return ThrowImmutable(host, base);
  HH_DO(!CheckedCollectionKey(host, *type, key).failed());
  Value* element = Array::FindMutable(host.heap(), ElementsOf(base), key);
  if (element == nullptr) return ThrowMissingCollectionKey(host, *type, key);
  if (!IsMutableType(*type) && !element->is_object()) return ThrowImmutable(host, base);
  return Lvalue{&ElementsOf(base), element};
}

// Returns an empty Lvalue if the write must go to a temporary.
Result<Lvalue> GetIntermediateLvalue(Host& host, Value& base, const Value& key, MOpMode mode) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (base.is_array()) return GetArrayLvalue(host, base, normal, mode);
  if (base.is_object()) return GetCollectionLvalue(host, base, normal, Access::kPassThrough);
  HH_DO(mode == MOpMode::kUnset ? CheckUnsetStep(host, base)
                                : RefuseWrite(host, base, kNoWriteIntoString));
  return Lvalue{};
}

// Applies `update` to an existing element, for SetOpElement() and IncDecElement().
template <typename Update>
Value UpdateElement(Host& host, Value& base, const Value* key, absl::string_view string_error,
                    Update update) {
  if (key == nullptr) {
    HH_DO(RefuseNewElement(host, base, kNoAppendToString));
    return Value::Null();
  }
  HH_TRY(normal, NormalizeKey(host, *key));
  if (base.is_keyset()) return ThrowKeysetWrite(host);
  if (!base.is_array() && !base.is_object()) return NullUnlessRefused(host, base, string_error);
  HH_TRY(lvalue, base.is_array() ? GetArrayLvalue(host, base, normal, MOpMode::kDefine)
                                 : GetCollectionLvalue(host, base, normal, Access::kReplace));
  // With this reference, code that the update runs can neither free the element nor move it.
  const Value held = *lvalue->container;
  return update(*lvalue->element);
}

Value SetStringOffset(Host& host, Value& base, const Value& key, const Value& element) {
  HH_TRY(offset, ToInt(host, key));
  if (static_cast<uint64_t>(*offset) >= String::kMaxSize) {
    HH_DO(host.Raise(Severity::kWarning, absl::StrCat("Illegal string offset: ", *offset)));
    return Value::Null();
  }
  HH_TRY(source, ToString(host, element));
  const absl::string_view byte(source.as_string().data(), 1);  // The NUL of an empty string.
  if (base.is_string()) {                                      // The conversion may have run code.
    if (const uint32_t size = base.as_string().size(); *offset >= size) {
      HH_DO(host.ReserveString(*offset + 1));
      String::Append(host.heap(), base, std::string(*offset + 1 - size, ' '));
    }
    String::MutableBytes(host.heap(), base)[*offset] = byte.front();
  }
  return GetStaticCharacter(byte);
}

bool SetInArray(Host& host, Value& array, const Value& key, const Value& element) {
  if (array.is_keyset()) return ThrowKeysetWrite(host);
  if (!IsArrayKey(key)) return ThrowInvalidArrayKey(host, array.kind(), key);
  if (array.is_vec() && array.as_array().Find(key) == nullptr) {
    return ThrowMissingArrayKey(host, array, key);
  }
  Array::Set(host.heap(), array, key, element);
  return true;
}

bool SetInCollection(Host& host, const Value& base, const Value& key, const Value& element) {
  if (base.as_object().cls().collection == CollectionType::kMap) {
    HH_DO(!CheckedCollectionKey(host, CollectionType::kMap, key).failed());
    Array::Set(host.heap(), ElementsOf(base), key, element);
    return true;
  }
  HH_TRY(lvalue, GetCollectionLvalue(host, base, key, Access::kReplace));
  *lvalue->element = element;
  return true;
}

bool AppendToArray(Host& host, Value& array, const Value& element) {
  if (array.is_dict() && array.as_array().has_stale_next_key()) {
    HH_DO(host.Raise(Severity::kNotice,
                     "Hack Array Compat: append to dict at index > (maxIntKey + 1)"));
  }
  if (!array.is_dict()) return AddNewElem(host, array, element);
  if (!array.as_array().can_append()) {
    return host.Raise(Severity::kWarning,
                      "Cannot add element to the array as the next element is already occupied");
  }
  Array::Append(host.heap(), array, element);
  return true;
}

bool AppendToCollection(Host& host, const Value& collection, const Value& element) {
  HH_TRY(type, CollectionTypeOf(host, collection.as_object()));
  if (!IsMutableType(*type)) return ThrowImmutable(host, collection);
  if (*type == CollectionType::kMap) {
    return host.Throw("InvalidArgumentException", "Cannot append to Map");
  }
  if (*type == CollectionType::kVector) return AddNewElem(host, ElementsOf(collection), element);
  HH_TRY(key, CheckedCollectionKey(host, *type, element));
  Array::Set(host.heap(), ElementsOf(collection), key, key);
  return true;
}

bool UnsetInArray(Host& host, Value& array, const Value& key) {
  if (!IsArrayKey(key)) return ThrowInvalidArrayKey(host, array.kind(), key);
  if (array.is_vec() && array.as_array().Find(key) != nullptr &&
      key.as_int() != array.as_array().size() - 1) {
    return ThrowInvalid(host, "Vecs do not support unsetting non-end elements");
  }
  Array::Remove(host.heap(), array, key);
  return true;
}

bool UnsetInCollection(Host& host, const Value& collection, const Value& key) {
  HH_TRY(type, CollectionTypeOf(host, collection.as_object()));
  if (!IsMutableType(*type)) return ThrowImmutable(host, collection);
  if (*type == CollectionType::kVector) {
    return host.Throw("RuntimeException", "Cannot unset an element of a Vector");
  }
  HH_DO(!CheckedCollectionKey(host, *type, key).failed());
  Array::Remove(host.heap(), ElementsOf(collection), key);
  return true;
}

}  // namespace

Value* ElementForWrite(Host& host, Value& base, const Value& key, MOpMode mode, Value& scratch) {
  const Result<Lvalue> lvalue = GetIntermediateLvalue(host, base, key, mode);
  if (lvalue.failed()) return nullptr;
  if (lvalue->element != nullptr) return lvalue->element;
  scratch = Value::Null();
  return &scratch;
}

Value* NewElementForWrite(Host& host, Value& base, Value& scratch) {
  if (!RefuseNewElement(host, base, /*string_error=*/"")) return nullptr;
  scratch = Value::Null();
  return &scratch;
}

Value SetElement(Host& host, Value& base, const Value* key, Value element) {
  if (key == nullptr) {
    if (!base.is_array() && !base.is_object())
      return NullUnlessRefused(host, base, kNoAppendToString);
    HH_DO(base.is_array() ? AppendToArray(host, base, element)
                          : AppendToCollection(host, Value(base), element));
    return element;
  }
  HH_TRY(normal, NormalizeKey(host, *key));
  if (base.is_string() && base.as_string().size() != 0) {
    return SetStringOffset(host, base, normal, element);
  }
  if (!base.is_array() && !base.is_object()) return NullUnlessRefused(host, base, "");
  HH_DO(base.is_array() ? SetInArray(host, base, normal, element)
                        : SetInCollection(host, Value(base), normal, element));
  return element;
}

Value SetOpElement(Host& host, Value& base, const Value* key, SetOpOp op, const Value& right) {
  return UpdateElement(host, base, key,
                       "Cannot use assign-op operators with overloaded objects nor string offsets",
                       [&](Value& element) { return SetOp(host, op, element, right); });
}

Value IncDecElement(Host& host, Value& base, const Value* key, IncDecOp op) {
  return UpdateElement(host, base, key,
                       "Cannot increment/decrement overloaded objects nor string offsets",
                       [&](Value& element) { return IncDec(host, op, element); });
}

bool UnsetElement(Host& host, Value& base, const Value& key) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (base.is_array()) return UnsetInArray(host, base, normal);
  if (base.is_object()) return UnsetInCollection(host, Value(base), normal);
  return CheckUnset(host, base);
}

}  // namespace hhfuzz
