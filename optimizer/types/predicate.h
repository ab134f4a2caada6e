#pragma once

#include <algorithm>

#include "absl/types/span.h"
#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {

// A yes-or-no question about a value, such as a type hint or an `is` test, known from both sides:
// the values that certainly pass, and those that may. Objects are apart from the other kinds, so
// that one predicate can name a class and also take arrays or strings.
struct Predicate {
  Bits passes = kBottom;
  Bits may_pass = kBottom;  // Includes `passes`.
  Type objects_pass;
  Type objects_may_pass;
  // For a union of classes, which no one type describes: the objects of each pass too.
  absl::Span<const Type> other_objects_pass;

  static Predicate OfKinds(Bits kinds) { return {.passes = kinds, .may_pass = kinds}; }
  static Predicate Unknown() { return {.may_pass = kInitCell}; }

  Predicate& Accept(Bits kinds) {
    passes |= kinds;
    may_pass |= kinds;
    return *this;
  }

  // The parts of `type` for which the answer may be yes, and may be no.
  Type Passing(TypeContext& context, Type type) const {
    if (!type.Could(kObj) || objects_may_pass.empty()) return type.Only(may_pass);
    return Union(context, type.Only(may_pass),
                 Intersection(context, type.Only(kObj), objects_may_pass));
  }
  Type Failing(TypeContext& context, Type type) const {
    const auto contains_objects = [&](Type passing) {
      return IsSubtype(context, type.Only(kObj), passing);
    };
    const bool all_objects =
        type.Could(kObj) && (contains_objects(objects_pass) ||
                             std::ranges::any_of(other_objects_pass, contains_objects));
    return type.Without(all_objects ? passes | kObj : passes);
  }
};

}  // namespace hhfuzz::opt
