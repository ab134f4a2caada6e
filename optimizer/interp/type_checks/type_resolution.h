#pragma once

// Type structures are the dicts that describe a type to `is`, `as` and reified generics. Resolving
// one replaces its names by the classes, aliases and type constants that they mean.

#include <cstdint>
#include <optional>

#include "optimizer/interp/interp.h"

namespace hhfuzz::opt {

// Some numbers of HH\TypeStructureKind.
enum StructureKind : int64_t {
  kTupleKind = 10,
  kFunctionKind = 11,
  kGenericKind = 13,
  kShapeKind = 14,
  kClassKind = 15,
  kInterfaceKind = 16,
  kTraitKind = 17,
  kEnumKind = 18,
  kDictKind = 19,
  kVecOrDictKind = 22,
  kNonNullKind = 23,
  kDarrayKind = 24,
  kVarrayKind = 25,
  kAnyArrayKind = 27,
  kUnionKind = 31,
  kClassPointerKind = 33,
  kClassOrClassnameKind = 34,
  kUnresolvedKind = 101,
  kAccessKind = 102,
  kXhpKind = 103,
  kHoleKind = 104,
};

// The field of a shape that merges other shapes. Such a shape is left to the run to resolve.
inline constexpr absl::string_view kSplatField = "splat_elem_types";

// Negative if it is no structure.
int64_t GetStructureKind(const Array& structure);
// Each is null if the field is missing or of another kind.
const Array* ArrayField(const Array& structure, absl::string_view name, Kind kind);
const String* StringField(const Array& structure, absl::string_view name);

// The dict that a cell certainly holds, or null.
const Array* KnownStructure(Type type);

// The type of a field of `dict`. Bottom unless every dict of the type has the field.
Type GetFieldType(Interp& in, Type dict, absl::string_view name);

// What resolving the last of `cells` gives, when those before it fill its holes. That is a literal,
// unless a hole's filling is unknown. Nothing if resolving may fail, even though all cells are
// dicts.
std::optional<Type> ResolveStructure(Interp& in, absl::Span<const Type> cells);

}  // namespace hhfuzz::opt
