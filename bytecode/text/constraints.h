#pragma once

// HHVM's assembler has no lists of upper bounds: each type carries all the constraints that it must
// satisfy. These functions convert between the two forms.

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::text {

// Collects the upper bounds of one function's or one class's types.
class UpperBoundCollector {
 public:
  explicit UpperBoundCollector(Pool& pool) : pool_(pool) {}

  // Returns the hint for a type with these `constraints`, of which there is at least one. It names
  // a type parameter if there are several, or if one is an upper bound.
  TypeHint AddType(StringId user_name, std::vector<TypeHint> constraints);
  // Returns the bounds of the types added since the last call.
  std::vector<UpperBound> TakeUpperBounds();

 private:
  TypeHint MakeTypeParameterHint(StringId user_name, HintFlags bound_flags);

  Pool& pool_;
  // Includes the type parameters that have no bounds.
  std::vector<UpperBound> entries_;
  absl::flat_hash_map<StringId, size_t> entry_indexes_;
};

// Keeps the bounds that `cls` got from its properties from applying to its methods' types.
void ShadowClassBounds(Class& cls);

// The constraints of `hint`, as HHVM derives them from hackc's output. `func` is null for a
// property, and `cls` for a function.
std::vector<TypeHint> ExpandUpperBounds(const Pool& pool, const TypeHint& hint, const Func* func,
                                        const Class* cls);

}  // namespace hhfuzz::text
