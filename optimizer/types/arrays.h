#pragma once

// The types of arrays, and of operations on them. A parameter named `array` is read for its
// array kinds only, and one named `key` must be within kArrayKey.

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {

// Longer arrays are uniform, and details nest no deeper. These make the lattice finite.
inline constexpr uint32_t kMaxElements = 64;
inline constexpr int kMaxDetailDepth = 8;

// Each makes the type of a non-empty, regular array of these `kinds`, or Bottom if an element is.
Type MakeTuple(TypeContext& context, Bits kinds, absl::Span<const Type> values);
Type MakeShape(TypeContext& context, Bits kinds, absl::Span<const Type> keys,
               absl::Span<const Type> values);
Type MakeUniform(TypeContext& context, Bits kinds, Type key, Type value);

// A non-empty dict: these constant keys and their values in order, and then any number of others.
struct Fields {
  absl::Span<const Type> keys;
  absl::Span<const Type> values;
  Type other_key;  // Bottom if there are none.
  Type other_value;
};
// `elements` are a dict's.
Fields GetFields(const Elements& elements);
Type MakeDict(TypeContext& context, Bits kinds, const Fields& fields);

// The non-empty part of `array` in one of the three forms, whatever its detail.
const Elements& GetElements(TypeContext& context, Type array);
Type KeyType(TypeContext& context, Type array);
Type ValueType(TypeContext& context, Type array);
// The size of the non-empty part of `array`, if it is known exactly.
std::optional<uint32_t> FilledSize(Type array);
// The nesting depth of the details of `type`.
int DetailDepth(Type type);
// `a` and `b` must be constant keys.
bool IsSameKey(Type a, Type b);

struct ElementType {
  Type value;  // Bottom if the key is never there.
  bool always_present;
};
ElementType GetElementType(TypeContext& context, Type array, Type key);

// Each returns the type of `array` after the change, for the values for which the change succeeds.
Type WithElement(TypeContext& context, Type array, Type key, Type value);
Type WithAppended(TypeContext& context, Type array, Type value);
Type WithoutElement(TypeContext& context, Type array, Type key);
// `kinds` is kVec, kDict or kKeyset.
Type ConvertedArray(TypeContext& context, Type array, Bits kinds);

// What a value becomes as a key: a class is its name, and what cannot be a key is left out.
Type AsKey(const TypeContext& context, Type type);

}  // namespace hhfuzz::opt
