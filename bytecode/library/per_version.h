#pragma once

#include "bytecode/ir/hhvm_version.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {

// Returns the immutable `T` of the version of `semantics`. `create` takes that version's Semantics
// and returns a pointer that is never freed. It is called once for each version and call site.
template <typename T, typename Create>
const T& GetOrCreateForVersion(const Semantics& semantics, Create create) {
  const auto get = [&]<HhvmVersion kVersion>() -> const T& {
    static const T* const instance = create(GetSemantics(kVersion));
    return *instance;
  };
  switch (semantics.version) {
    case HhvmVersion::k4165:
      return get.template operator()<HhvmVersion::k4165>();
    case HhvmVersion::k2024:
      return get.template operator()<HhvmVersion::k2024>();
    case HhvmVersion::k2026:
      break;
  }
  return get.template operator()<HhvmVersion::k2026>();
}

}  // namespace hhfuzz
