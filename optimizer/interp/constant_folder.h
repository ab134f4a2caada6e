#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "bytecode/ir/instr.h"
#include "bytecode/ir/program.h"
#include "bytecode/values/host.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

// Runs the operators and the pure library functions on constants. It is their host, and refuses
// them everything but a little memory, so what succeeds here has no effect at run time either.
class ConstantFolder final : public Host {
 public:
  using Operation = absl::FunctionRef<Value(Host& host, absl::Span<Value> operands)>;

  // Folds with the options and the semantics of `program`, and adds the results to `pool`.
  void Start(const Program& program, Pool& pool);

  // The constant that `operation` gives, or Bottom if it throws. Nothing if an operand is not a
  // constant, or if the operation does anything else.
  std::optional<Type> Fold(absl::Span<const Type> operands, Operation operation);
  // The instruction that pushes a constant. Nothing if it is too large to be worth repeating.
  std::optional<Instr> InstrFor(Type constant);

 private:
  Value ToValue(Type constant);

  Failure Exhaust(Resource /*resource*/) override { return {}; }
  bool Raise(Severity /*severity*/, absl::string_view /*message*/) override { return false; }
  Failure Throw(absl::string_view /*class_name*/, absl::string_view /*message*/) override {
    threw_ = true;
    return {};
  }
  Failure Fatal(absl::string_view /*message*/) override { return {}; }
  bool Write(absl::string_view /*output*/) override { return false; }
  bool NoteNanIdentity() override { return false; }
  Value Call(const Value& /*callable*/, absl::Span<const Value> /*arguments*/) override {
    return Failure{};
  }
  Result<bool> IsCallable(const Value& /*value*/) override { return Failure{}; }
  Result<bool> HasMethod(const ClassRef& /*cls*/, absl::string_view /*name*/) override {
    return Failure{};
  }
  Value CallMethod(Object& /*object*/, absl::string_view /*name*/,
                   absl::Span<const Value> /*arguments*/) override {
    return Failure{};
  }
  Value NewObject(absl::string_view /*class_name*/) override { return Failure{}; }
  Value NewCollection(CollectionType /*type*/, Value /*elements*/) override { return Failure{}; }
  Value Properties(const Object& /*object*/) override { return Failure{}; }

  Pool* pool_ = nullptr;
  bool threw_ = false;
};

}  // namespace hhfuzz::opt
