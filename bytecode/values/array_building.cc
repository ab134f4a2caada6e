// The array-building opcodes of elements.h.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/keys.h"

namespace hhfuzz {
namespace {

// A set maps each element to itself, regardless of the values in `dict`.
Value AsSetElements(Heap& heap, const Value& dict) {
  Value elements = dict;
  const Array& source = dict.as_array();
  for (uint32_t at = source.first(); at != source.end(); at = source.next(at)) {
    const Value key = source.key_at(at);
    if (!Identical(key, source.value_at(at))) Array::Set(heap, elements, key, key);
  }
  return elements;
}

class Marker {
 public:
  Marker(Host& host, bool marked) : host_(host), marked_(marked) {}

  bool MarkAll(Value& value, int depth) {
    constexpr int kMaxDepth = 512;
    too_deep_ |= depth == kMaxDepth;
    if (depth == kMaxDepth || !Mark(value)) return true;
    const Value original = value;
    const Array& array = original.as_array();
    const Host::Nesting nesting(host_);
    HH_DO(nesting.Check() && host_.Charge(array.size()));
    for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
      Value element = array.value_at(at);
      HH_DO(MarkAll(element, depth + 1));
      if (element.is_array()) Array::Set(host_.heap(), value, array.key_at(at), std::move(element));
    }
    return true;
  }

  // False for a value that cannot have the mark.
  bool Mark(Value& value) {
    if (!value.is_vec() && !value.is_dict()) return false;
    Array::SetLegacyMark(host_.heap(), value, marked_);
    return true;
  }

  bool too_deep() const { return too_deep_; }

 private:
  Host& host_;
  bool marked_;
  bool too_deep_ = false;
};

}  // namespace

Value NewKeysetArray(Host& host, absl::Span<const Value> keys) {
  // HHVM checks them all first, from the top of the stack.
  const auto invalid = std::find_if(keys.rbegin(), keys.rend(), [](const Value& key) {
    return !key.is_int() && !IsStringish(key);
  });
  if (invalid != keys.rend()) return ThrowInvalidArrayKey(host, Kind::kKeyset, *invalid);
  Value keyset = Array::New(host.heap(), Kind::kKeyset, static_cast<uint32_t>(keys.size()));
  for (const Value& key : keys) {
    HH_TRY(element, key.is_int() ? key : ClassToString(host, key, "keyset insertion"));
    HH_DO(AddNewElem(host, keyset, std::move(element)));
  }
  return keyset;
}

bool AddElem(Host& host, Value& array, const Value& key, Value element) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (!array.is_dict()) return host.Fatal("AddElemC: $3 must be an array or dict");
  if (!IsArrayKey(normal)) return ThrowInvalidArrayKey(host, Kind::kDict, normal);
  Array::Set(host.heap(), array, normal, std::move(element));
  return true;
}

bool AddNewElem(Host& host, Value& array, Value element) {
  if (array.is_keyset()) {
    element = CheckedArrayKey(host, Kind::kKeyset, element);
    HH_DO(!element.failed());
  }
  // Tested only now, since a warning about the key can run code that changes `array`.
  if (!array.is_vec() && !array.is_keyset()) {
    return host.Fatal("AddNewElemC: $2 must be an varray, vec, or keyset");
  }
  Array::Append(host.heap(), array, std::move(element));
  return true;
}

Value ColFromArray(Host& host, CollectionType type, const Value& array) {
  if (type == CollectionType::kVector || type == CollectionType::kImmVector) {
    if (array.is_vec()) return host.NewCollection(type, array);
    return host.Fatal("ColFromArray: $1 must be a Vec when creating an (Imm)Vector");
  }
  if (!array.is_dict() || type == CollectionType::kPair) {
    return host.Fatal("ColFromArray: $1 must be a Dict when creating an (Imm)Set or an (Imm)Map");
  }
  if (IsMapType(type)) return host.NewCollection(type, array);
  HH_DO(host.Charge(array.as_array().size()));
  return host.NewCollection(type, AsSetElements(host.heap(), array));
}

Value MarkLegacy(Host& host, const Value& value, const Value& recursive, bool marked) {
  if (!recursive.is_bool()) {
    return host.Throw("InvalidArgumentException", absl::StrCat("$recursive must be a bool; got ",
                                                               DataTypeName(recursive.kind())));
  }
  Value result = value;
  Marker marker(host, marked);
  if (recursive.as_bool()) {
    HH_DO(marker.MarkAll(result, 0));
  } else {
    marker.Mark(result);
  }
  if (marker.too_deep()) {
    HH_DO(host.Raise(Severity::kNotice, marked ? "array_mark_legacy stack depth exceeded!"
                                               : "array_unmark_legacy stack depth exceeded!"));
  }
  return result;
}

}  // namespace hhfuzz
