#pragma once

// Converts inferred types to type hints.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// The kind of a type structure that names a class or an alias.
inline constexpr uint8_t kUnresolvedKind = 101;

struct BuiltinType {
  absl::string_view name;
  ValueKindMask accepts;
  uint8_t kind;  // The TypeStructure::Kind of the type.
};
// Returns a builtin type that accepts all of `kinds`, which must not combine kNull with other
// kinds.
const BuiltinType& ChooseBuiltin(DecisionSource& random, ValueKindMask kinds);
inline bool IsEnforced(const TypeHint& hint) { return hint.name > StringId::kEmpty; }
inline Type RemoveNull(Type type) { return type.is(kNull) ? type : type.without(kNull); }

// Returns a hint that accepts `type`, or an empty hint. May declare an alias or an enum.
TypeHint ChooseHint(GeneratorState& state, Type type);
TypeHint MakeNamedHint(GeneratorState& state, absl::string_view name);
TypeHint MakeTypeVariableHint(GeneratorState& state);
// Replaces `hint` with the type parameter `name`, and returns the original hint as its upper bound.
UpperBound ConvertToUpperBound(TypeHint& hint, StringId name);
absl::string_view GetCollectionName(CollectionType type);
// Returns the kinds that the library's `hint` accepts, or 0 if the hint is not a known builtin
// type.
ValueKindMask GetAcceptedKinds(const Pool& pool, const TypeHint& hint);
// Returns a class or interface that all values of `type` are instances of, or kNone if the class of
// `type` is unknown.
StringId ChooseEnclosingTypeName(GeneratorState& state, Type type);
// Returns a class or interface that values of `type` may be instances of.
StringId ChooseClassNameFor(GeneratorState& state, Type type);

// Declares an alias with `hint` and `structure`, and returns its name.
StringId DeclareAlias(GeneratorState& state, const TypeHint& hint, const Value& structure);

}  // namespace hhfuzz::gen
