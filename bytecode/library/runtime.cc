// The rows of the functions that need the state of a run, which the evaluator implements.

#include "bytecode/library/library.h"

namespace hhfuzz {

absl::Span<const NativeDecl> RuntimeRows() {
  static constexpr NativeDecl kRows[] = {
      // Reflection.
      {"get_class(mixed $object = null)[]: mixed", Effects::kAny},
      {"get_parent_class(mixed $object = null)[]: mixed", Effects::kAny},
      {"is_a(mixed $object, string $class_name, bool $allow_string = false)[]: bool",
       Effects::kAny},
      {"is_subclass_of(mixed $object, string $class_name, bool $allow_string = true)[]: bool",
       Effects::kAny},
      {"method_exists(mixed $object, string $method_name)[]: bool", Effects::kAny},
      {"property_exists(mixed $object, string $property)[]: ?bool", Effects::kAny},
      {"get_object_vars(mixed $object)[]: dict", Effects::kAny},
      {"get_class_methods(mixed $object)[]: ?vec", Effects::kAny},
      {"function_exists(string $name, bool $autoload = true)[]: bool", Effects::kAny},
      {"defined(string $name, bool $autoload = true)[]: bool", Effects::kAny},
      {"constant(string $name)[]: mixed", Effects::kAny},
      {"HH\\global_key_exists(string $key)[read_globals]: bool", Effects::kAny},
      {"HH\\type_structure(mixed $cls_or_obj, ?string $cns_name = null)[]: dict", Effects::kAny},
      {"__hhvm_intrinsics\\create_class_pointer(string $name)[]: mixed", Effects::kAny},
      {"HH\\fun_get_function(mixed $fun)[]: string", Effects::kAny},
      {"HH\\class_meth_get_class(mixed $class_meth)[]: string", Effects::kAny},
      {"HH\\class_meth_get_method(mixed $class_meth)[]: string", Effects::kAny},
      {"final Closure::__debugInfo(): dict", Effects::kAny},
      {"FunctionCredential::getClassName()[]: mixed", Effects::kAny},
      {"FunctionCredential::getFunctionName()[]: mixed", Effects::kAny},
      {"FunctionCredential::getFilename()[]: mixed", Effects::kAny},
      // Callbacks and errors.
      {"call_user_func(mixed $callback, mixed ...$arguments): mixed", Effects::kAny},
      {"call_user_func_array(mixed $callback, mixed $arguments): mixed", Effects::kAny},
      {"is_callable(mixed $value, bool $syntax_only = false)[]: bool", Effects::kAny},
      {"error_reporting(?int $level = null): int", Effects::kAny},
      {"set_error_handler(mixed $handler, int $error_types = 32767): mixed", Effects::kAny},
      {"restore_error_handler(): bool", Effects::kAny},
      {"set_exception_handler(mixed $handler): mixed", Effects::kAny},
      {"restore_exception_handler(): bool", Effects::kAny},
      {"register_shutdown_function(mixed $callback): void", Effects::kAny},
      {"trigger_error(string $message, int $error_type = 1024)[]: bool", Effects::kAny},
      {"user_error(string $message, int $error_type = 1024)[]: bool", Effects::kAny},
      // Enums.
      {"final static HH\\BuiltinEnum::getValues()[]: dict", Effects::kAny},
      {"final static HH\\BuiltinEnum::getNames()[]: dict", Effects::kAny},
      {"final static HH\\BuiltinEnum::isValid(mixed $value)[]: bool", Effects::kAny},
      {"final static HH\\BuiltinEnum::coerce(mixed $value)[]: mixed", Effects::kAny},
      {"hack final static HH\\BuiltinEnum::assert(mixed $value)[]: mixed", Effects::kAny},
      {"hack final static HH\\BuiltinEnum::assertAll(HH\\Traversable $values)[]: vec",
       Effects::kAny},
      {"hack final static HH\\BuiltinAbstractEnumClass::nameOf(mixed $label)[]: string",
       Effects::kAny},
      {"final static HH\\BuiltinEnumClass::getValues()[write_props]: dict", Effects::kAny},
      {"hack final static HH\\BuiltinEnumClass::valueOf(mixed $label)[write_props]: mixed",
       Effects::kAny},
      {"hack __SystemLib\\create_opaque_value(int $id, mixed $value)[]: mixed", Effects::kAny},
      {"__SystemLib\\unwrap_opaque_value(int $id, mixed $opaque)[]: mixed", Effects::kAny},
      // Awaitables, generators and the implicit context.
      {"HH\\Asio\\join(HH\\Awaitable $awaitable)[]: mixed", Effects::kAny},
      {"hack HH\\Asio\\has_finished(HH\\Awaitable $awaitable)[]: bool", Effects::kAny},
      {"final HH\\Awaitable::isFinished()[]: bool", Effects::kAny},
      {"final HH\\Awaitable::isSucceeded()[]: bool", Effects::kAny},
      {"final HH\\Awaitable::isFailed()[]: bool", Effects::kAny},
      {"static HH\\AwaitAllWaitHandle::fromVec(vec $dependencies)[]: HH\\Awaitable", Effects::kAny},
      {"static HH\\AwaitAllWaitHandle::fromDict(dict $dependencies)[]: HH\\Awaitable",
       Effects::kAny},
      {"static HH\\AwaitAllWaitHandle::fromMap(mixed $dependencies)[]: HH\\Awaitable",
       Effects::kAny},
      {"static HH\\AwaitAllWaitHandle::fromVector(mixed $dependencies)[]: HH\\Awaitable",
       Effects::kAny},
      {"static HH\\AwaitAllWaitHandle::fromContainer(mixed $dependencies)[]: HH\\Awaitable",
       Effects::kAny},
      {"static HH\\RescheduleWaitHandle::create(int $queue, int $priority)[]: "
       "HH\\RescheduleWaitHandle",
       Effects::kAny},
      {"Generator::getOrigFuncName()[]: string", Effects::kAny},
      {"Generator::getCalledClass()[]: string", Effects::kAny},
      {"HH\\ImplicitContext\\_Private\\get_implicit_context(string $key)[zoned]: mixed",
       Effects::kAny},
      {"HH\\ImplicitContext\\_Private\\set_implicit_context(string $key, mixed $value)[zoned]: "
       "mixed",
       Effects::kAny},
      {"HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key()[zoned]: string",
       Effects::kAny},
  };
  return kRows;
}

}  // namespace hhfuzz
