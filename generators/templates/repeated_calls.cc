#include "generators/templates/repeated_calls.h"

#include "generators/code/call_emitter.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/members.h"

namespace hhfuzz::gen {
namespace {

// `cls` is the class of the method, or 0 for a function.
FunctionInfo ChooseSmallSignature(Builder& b, ClassIndex cls) {
  GeneratorState& state = b.state;
  FunctionInfo signature = {.result = kAny, .purpose = FunctionInfo::Purpose::kCompute};
  signature.required_count = signature.param_count =
      b.random.PickOneOf({cls != 0 ? 0U : 1U, 1U, 1U, 2U});
  for (uint32_t i = 0; i < signature.param_count; ++i) {
    FunctionInfo::Parameter& param = signature.params[i];
    param.type =
        b.random.DrawChance(30) ? kPlainData : ChooseType(b, kAny & ~(kCallable | kAwaitable));
    if (b.random.DrawChance(40)) param.hint = ChooseHint(state, param.type);
    param.type_on_return = param.hint.name == StringId::kNone ? kAny : param.type;
  }
  if (signature.param_count > 0 && state.ShouldUse(Feature::kDefaults, 25))
    --signature.required_count;
  if (signature.required_count > 0 && state.ShouldUse(Feature::kInout, 20)) signature.inout = 1;
  signature.is_variadic = state.ShouldUse(Feature::kVariadics, 15);
  signature.flags.set(FuncFlag::kAsync, state.ShouldUse(Feature::kAsync, 20));
  if (cls != 0 && b.random.DrawChance(40))
    signature.result = {b.random.DrawChance(65) ? kObject : kClass, cls};
  MaybeNameParameters(state, signature);
  return signature;
}

}  // namespace

bool EmitRepeatedCallsTemplate(Builder& b) {
  GeneratorState& state = b.state;
  if (!b.CanDefineFunction() || b.trip_count > 2) return false;
  const ClassIndex cls = state.ShouldUse(Feature::kClasses, 40) ? ChooseClass(b) : 0;
  const FunctionInfo signature = ChooseSmallSignature(b, cls);
  const auto kind =
      b.random.DrawChance(50) ? FunctionInfo::Kind::kMethod : FunctionInfo::Kind::kStaticMethod;
  const FunctionInfo& func_info =
      state.func_infos[cls == 0 ? DefineFunction(b, signature)
                                : DefineMethod(b, signature, kind, cls, ChooseVisibility(b, cls))];
  const bool is_async = func_info.flags.has(FuncFlag::kAsync);
  const ScopedOverride recency_override(b.recent_variable_percent, 0);
  const ScopedOverride depth_limit(b.remaining_expression_depth, 0);
  const uint32_t count = b.random.PickOneOf({1U, 2U, 2U, 3U});
  b.EmitFrame();
  for (uint32_t i = 0; i < count; ++i) {
    if (is_async) b.EmitFrame();
    EmitCallTo(b, func_info, cls);
    if (is_async) b.EmitLibraryCall("HH\\Asio\\join", 1);
  }
  b.EmitLibraryCall("var_dump", count);
  b.Emit(Op::kPopC);
  return true;
}

}  // namespace hhfuzz::gen
