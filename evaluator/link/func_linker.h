#pragma once

#include <vector>

#include "evaluator/link/linked.h"

namespace hhfuzz::eval {

// Whether a hint of this name means one of Hack's own types, such as HH\int.
bool IsBuiltinHint(const String& name);
LinkedHint LinkHint(const Pool& pool, const TypeHint& hint);
// `func` and `cls` enclose `hint`, and supply its upper bounds. Either may be null.
TypeCheck LinkTypeCheck(const Pool& pool, const TypeHint& hint, const Func* func, const Class* cls);

// The type parameters that a __Reified attribute describes. False if there is no such attribute.
bool ReadGenerics(const Pool& pool, const std::vector<UserAttribute>& attributes,
                  std::vector<GenericInfo>& generics);

// Fills in all of `func` that does not depend on inheritance.
void LinkFunc(const Pool& pool, const Func& decl, const LinkedClass* cls, LinkedUnit& unit,
              FuncIndex index, LinkedFunc& func);

}  // namespace hhfuzz::eval
