#pragma once

// Chooses types, and creates values of those types.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns a type within `kinds`, possibly a union, with its `detail` chosen. May declare classes.
Type ChooseType(Builder& b, ValueKindMask kinds = kAny);
// Returns `type`, which must have one kind, with a `detail` if the kind needs one and it has none.
Type EnsureDetail(Builder& b, Type type);
// Returns a type with one kind of `kinds` that a literal can have.
Type ChooseLiteralType(GeneratorState& state, ValueKindMask kinds = kPlainData);
// Returns a key type, with a literal index, for a container whose layout kind is `layout`.
Type ChooseKey(GeneratorState& state, ValueKindMask layout);
// Returns `type`, its kinds with other contents, or its contents in another kind of container.
Type ChooseSimilarType(Builder& b, Type type);
// Returns the type `array` with one entry added, removed, moved or changed, or with other keys. For
// other types, returns only the kinds.
Type ChooseRelatedType(GeneratorState& state, Type array);
// Returns the type of an awaitable or a vec (`value_kind`) whose only element has the type
// `element`.
Type MakeSingletonType(GeneratorState& state, ValueKindMask value_kind, Type element);

// Returns the literal at `scalar.literal_index`. `scalar` must have one kind.
Value GetScalarLiteral(GeneratorState& state, Type scalar);
// Returns a static value of `expected_type`, which must intersect kPlainData.
Value MakeLiteral(GeneratorState& state, Type expected_type);

// Pushes a literal of `expected_type`, or a value constructed from expressions. Returns its
// inferred type.
Type PushNewValue(Builder& b, Type expected_type);
// Pushes the result of GetScalarLiteral() for `scalar`.
void PushScalarLiteral(Builder& b, Type scalar);
void PushLiteral(Builder& b, const Value& value);
void PushArrayLiteral(Builder& b, const Value& array);

}  // namespace hhfuzz::gen
