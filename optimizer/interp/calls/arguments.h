#pragma once

// How the arguments of a call correspond to the parameters of one callee. Named arguments come
// first and named parameters do too, both sorted by name.

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "optimizer/index/index.h"

namespace hhfuzz::opt {

using Arguments = absl::InlinedVector<Type, 8>;

// If false, each argument is for the parameter with its own index.
inline bool NeedsBinding(const CallArgs& call, const FuncInfo& callee) {
  return call.argument_names != kNoArray || callee.named_params != 0;
}

uint32_t CountPositionalArguments(const Pool& pool, const CallArgs& call);

// The index of the parameter that gets `argument`, which for a surplus one is `fixed_params` or
// more. Nothing if the argument has a name that no parameter has.
std::optional<uint32_t> FindParameter(const Pool& pool, const CallArgs& call,
                                      const FuncInfo& callee, uint32_t argument);

// `passed` in the order of the parameters, with Uninit for a named one that is omitted. Nothing if
// the call throws because a name is unknown or a required one is missing.
std::optional<Arguments> BindArguments(const Pool& pool, const CallArgs& call,
                                       const FuncInfo& callee, const Arguments& passed);

}  // namespace hhfuzz::opt
