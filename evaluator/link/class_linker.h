#pragma once

// Turns a class declaration into a LinkedClass, with HHVM's checks in HHVM's order.

#include <optional>
#include <string>

#include "evaluator/link/definitions.h"

namespace hhfuzz::eval {

// The message of the fatal error, or nullopt on success.
using LinkFailure = std::optional<std::string>;

// `cls` has its declaration, unit, name and id. `first_func` is the index of its first method.
LinkFailure LinkClass(Definitions& definitions, FuncIndex first_func, LinkedClass& cls);

// The steps of LinkClass that have files of their own.
LinkFailure LinkMethods(Definitions& definitions, FuncIndex first_func, LinkedClass& cls);
LinkFailure CheckInterfaceMethods(const Definitions& definitions, const LinkedClass& cls);
LinkFailure LinkConstants(const Definitions& definitions, LinkedClass& cls);
LinkFailure LinkProperties(Definitions& definitions, LinkedClass& cls);
LinkFailure LinkRequirements(const Definitions& definitions, LinkedClass& cls);

bool ImplementsInterface(const LinkedClass& cls, absl::string_view name);

// 0 for public, 1 for protected and 2 for private.
int GetVisibilityRank(Attrs attrs);
absl::string_view VisibilityName(Attrs attrs);
// The same with `internal`, as the errors of overriding print it.
absl::string_view GetVisibilityModifiers(const Semantics& semantics, Attrs attrs);
absl::string_view ConstantKindName(ClassConstant::Kind kind);

inline bool IsConcrete(const LinkedClass& cls) {
  return !cls.is_any({Attr::kTrait, Attr::kInterface, Attr::kAbstract});
}
inline bool IsAbstractFinal(const LinkedClass& cls) {
  return cls.is(Attr::kAbstract) && cls.is(Attr::kFinal);
}

}  // namespace hhfuzz::eval
