#include "evaluator/natives/bindings.h"

namespace hhfuzz::eval {

RuntimeFn FindRuntimeNative(absl::string_view name) {
  for (const auto table :
       {ReflectionBindings(), ClassBindings(), PointerBindings(), ExecutionBindings(),
        EnumBindings(), SerializeBindings(), UnserializeBindings(), JsonEncodeBindings(),
        JsonDecodeBindings(), OutputBufferBindings(), RandomBindings(), AsyncBindings(),
        ImplicitContextBindings()}) {
    for (const Binding& binding : table) {
      if (binding.name == name) return binding.run;
    }
  }
  return nullptr;
}

}  // namespace hhfuzz::eval
