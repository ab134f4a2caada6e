#pragma once

// The library's functions that need the state of the run. Their rows are in
// bytecode/library/runtime.cc.

#include "absl/types/span.h"
#include "evaluator/link/linked.h"

namespace hhfuzz::eval {

struct Binding {
  absl::string_view name;  // "f" or "Class::f".
  RuntimeFn run;
};

absl::Span<const Binding> ReflectionBindings();
absl::Span<const Binding> ClassBindings();
absl::Span<const Binding> PointerBindings();
absl::Span<const Binding> ExecutionBindings();
absl::Span<const Binding> EnumBindings();
absl::Span<const Binding> SerializeBindings();
absl::Span<const Binding> UnserializeBindings();
absl::Span<const Binding> JsonEncodeBindings();
absl::Span<const Binding> JsonDecodeBindings();
absl::Span<const Binding> OutputBufferBindings();
absl::Span<const Binding> RandomBindings();
absl::Span<const Binding> AsyncBindings();
absl::Span<const Binding> ImplicitContextBindings();

// Null if there is none.
RuntimeFn FindRuntimeNative(absl::string_view name);

}  // namespace hhfuzz::eval
