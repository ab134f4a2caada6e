#pragma once

// Converts inferred types to type structures, for `is`, `as`, type constants and reified generics.

#include "generators/builder/builder.h"
#include "generators/declarations/hints.h"

namespace hhfuzz::gen {

struct TypeStructure {
  Value dict;  // Reference-counted, not static.
  bool is_resolved = true;
  ValueKindMask accepts = 0;  // The structure accepts every value of these kinds.
};
// Returns a type structure, valid in `scope`, that accepts most values of `type`. If
// `may_not_resolve` is true, it may refer to undeclared, abstract or cyclic types.
TypeStructure ChooseStructure(GeneratorState& state, Scope scope, Type type,
                              bool may_not_resolve = false);
TypeStructure MakeNamedStructure(GeneratorState& state, StringId name);
void AddTypeArgument(GeneratorState& state, TypeStructure& structure, Value argument);
// `members` is a vec of structures.
Value MakeUnionStructure(GeneratorState& state, StringId case_type, Value members);
// Adds the entry with which today's hackc ends the structure of an alias.
Value AddAliasName(GeneratorState& state, Value structure, StringId alias);
// Returns a static structure for a builtin type that accepts `value_kind`.
Value MakeBuiltinStructure(GeneratorState& state, ValueKindMask value_kind);
// `builtin` is the type that `hint` names, or null if `hint` names a class or an alias.
Value MakeStructureForHint(GeneratorState& state, const TypeHint& hint, const BuiltinType* builtin);

// Pushes `structure`, and emits the instructions that resolve it.
void PushResolvedStructure(Builder& b, const TypeStructure& structure);
// Pushes the generics vec for a callee that has one reified generic.
void PushGenerics(Builder& b);
// Whether the function, or the class of its $this, has a reified generic.
bool HasOwnGeneric(const Builder& b);
void PushOwnGeneric(Builder& b);
// Declares one reified generic, in the `attributes` and `type_parameters` of a function or a class.
void DeclareReifiedGeneric(GeneratorState& state, bool is_soft,
                           std::vector<UserAttribute>& attributes,
                           std::vector<StringId>& type_parameters);

}  // namespace hhfuzz::gen
