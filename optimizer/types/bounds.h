#pragma once

// The lattice's operations on what is known of a class. Each type here is within kObj or within
// kCls, and has_class(). The `this` mark is left to the caller.

#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {

// Whether every class of `type` certainly is, extends or implements `bound`.
bool IsWithin(Type type, const ClassInfo& bound);
// Whether `cls` may be among the subtypes that `type` names, even if `type` is exact.
bool MayMeetBounds(const ClassInfo& cls, Type type);

bool IsBoundsSubtype(Type a, Type b);
// The nearest common ancestor, and the interfaces that both have besides.
Type UniteBounds(TypeContext& context, Type a, Type b);
// Bottom if no class of the program meets the bounds of both.
Type IntersectBounds(TypeContext& context, Type a, Type b);

}  // namespace hhfuzz::opt
