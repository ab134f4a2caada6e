#pragma once

#include "absl/types/span.h"
#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// The inputs of one function body, in addition to its FunctionInfo.
struct BodyContext {
  Scope scope;
  absl::Span<const Type> captures;
  const FunctionInfo* overridden = nullptr;
  bool is_short = false;  // Set for a body that may never run.
  bool is_memoized = false;
};

// Generates the parameters and the code of `func`, which may be abstract. Updates `func_info.cost`
// and `func_info.may_throw`.
void GenerateBody(Builder& caller, FunctionInfo& func_info, PendingFunc& func,
                  const BodyContext& context);
// Declares the parameters, the return hint and the generics of `b.func`.
void DeclareParameters(Builder& b, const FunctionInfo& func_info);

}  // namespace hhfuzz::gen
