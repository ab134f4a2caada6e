#include "evaluator/runtime/calls.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/interpreter.h"
#include "evaluator/runtime/coeffects.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/types/generics.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

// `expected` and `given` include the cells of the named parameters.
std::string WrongArgumentCount(const Machine& m, const LinkedFunc& func, absl::string_view amount,
                               uint32_t expected, uint32_t given) {
  expected -= func.named_params;
  return absl::StrFormat("%s() expects %s %d %sparameter%s, %d given", DisplayName(func), amount,
                         expected,
                         m.semantics().argument_counts_are_positional ? "positional " : "",
                         expected == 1 ? "" : "s", given - func.named_params);
}

// Replaces the cells of the named arguments by one for each named parameter, with Uninit for an
// omitted one.
bool BindNamedArguments(Machine& m, const LinkedFunc& func, Value* arguments,
                        absl::Span<const Value> names) {
  const bool drops_unmatched = func.is(Attr::kVariadicNamedParam);
  if (func.named_params == 0 && !drops_unmatched) {
    return m.Throw(
        "RuntimeException",
        DisplayName(func) + "() has no named parameters but was called with named arguments.");
  }
  absl::InlinedVector<Value, 8> bound(func.named_params);
  size_t next = 0;
  for (uint32_t i = 0; i < func.named_params; ++i) {
    const absl::string_view name = m.pool().text(func.decl->local_names[i]);
    while (drops_unmatched && next < names.size() && names[next].as_string().view() < name) ++next;
    if (next < names.size() && names[next].as_string().view() == name) {
      bound[i] = std::move(arguments[next++]);
    } else if (func.decl->params[i].default_entry == kNoInstr) {
      return m.Throw(
          "RuntimeException",
          absl::StrFormat("Call to %s() has no argument matching required named parameter %s",
                          DisplayName(func), name));
    }
  }
  if (next < names.size() && !drops_unmatched) {
    return m.Throw(
        "RuntimeException",
        absl::StrFormat("Named argument %s does not match any named parameter in call to %s",
                        names[next].as_string().view(), DisplayName(func)));
  }
  for (Value* positional = arguments + names.size(); positional != m.sp; ++positional)
    bound.push_back(std::move(*positional));
  m.PopTo(arguments);
  for (Value& argument : bound) m.Push(std::move(argument));
  return true;
}

bool CheckExcessArguments(Machine& m, const LinkedFunc& func, uint32_t given) {
  const bool is_builtin = func.native != nullptr && !func.native->is_hack;
  const int32_t level = is_builtin ? 2 : m.options().warn_on_too_many_arguments;
  if (level == 0) return true;
  const bool takes_fewer = func.required_params < func.fixed_params;
  const std::string message =
      WrongArgumentCount(m, func, takes_fewer ? "at most" : "exactly", func.fixed_params, given);
  if (level == 1) return m.Raise(Severity::kWarning, message);
  return m.Throw("RuntimeException", message);
}

// Leaves one cell for each parameter, with Uninit for a missing argument.
bool ArrangeArguments(Machine& m, const LinkedFunc& func, Value* arguments) {
  const auto given = static_cast<uint32_t>(m.sp - arguments);
  const bool is_variadic = func.decl->is_variadic();
  if (given < func.required_params) {
    const bool takes_more = func.required_params < func.decl->params.size();
    return m.Throw("RuntimeException",
                   WrongArgumentCount(m, func, takes_more ? "at least" : "exactly",
                                      func.required_params, given));
  }
  Value* const end = arguments + func.fixed_params;
  while (m.sp < end) m.Push(Value());
  if (is_variadic) {
    Value rest = Array::NewVec(m.heap(), {end, static_cast<size_t>(m.sp - end)});
    m.PopTo(end);
    m.Push(std::move(rest));
  } else if (m.sp != end) {
    HH_DO(CheckExcessArguments(m, func, given));
    m.PopTo(end);
  }
  return true;
}

// A call that does not say which arguments are inout must still expect the callee's results.
Failure ResultCountMismatch(Machine& m, const LinkedFunc& func, const Value& context) {
  uint32_t position = 0;
  while (func.inout_params != 0 && !func.takes_inout(position)) ++position;
  return InOutMismatch(m, func, context, position);
}

// Swaps the closure in the frame's header for what it captured.
void OpenClosure(Machine& m, Frame& frame) {
  const Value closure = std::move(frame.context());
  const ClosureView view(closure.as_object());
  frame.context() = view.context();
  frame.scope = view.scope();
  for (const Value& capture : view.captures()) m.Push(capture);
}

// The locals that follow the parameters and that the call fills in.
void PushImplicitLocals(Machine& m, Frame& frame, CallSite& site) {
  const LinkedFunc& func = *frame.func;
  if (func.is_reified) m.Push(std::move(site.generics));
  if (func.has_coeffects_local) m.Push(Value::Int(frame.coeffects));
  if (func.is(FuncFlag::kClosureBody)) OpenClosure(m, frame);
  Value* const end = frame.locals + func.decl->local_count;
  if (m.sp > end) m.PopTo(end);
}

bool CheckArguments(Machine& m, const CheckedCallee& callee, Value* arguments, uint32_t given) {
  const LinkedFunc& func = callee.func;
  const size_t count = std::min<size_t>(given, func.param_checks.size());
  for (uint32_t i = 0; i < count; ++i) {
    const TypeCheck& check = func.param_checks[i];
    if (Has(check.always_passing, arguments[i])) continue;
    if (check.hint.flags.has(HintFlag::kUnenforced) ||
        (i < func.named_params && arguments[i].is_uninit()))
      continue;
    const bool has_native_errors = func.native != nullptr && !func.native->is_hack &&
                                   !m.semantics().native_parameters_are_ordinary_hints;
    HH_DO((has_native_errors ? CheckNativeArgument : CheckArgument)(m, callee, check, arguments[i],
                                                                    i));
  }
  return true;
}

// A call runs one of these two, as its Semantics select.
bool CheckArgumentsInCaller(Machine& m, const LinkedFunc& func, Value* bottom, uint32_t given) {
  if (func.param_checks.empty() || !m.semantics().parameter_errors_are_in_caller) return true;
  CheckedCallee callee{func, func.owner(), LateBoundIn(*bottom)};
  if (func.is(FuncFlag::kClosureBody)) {
    const ClosureView closure(bottom->as_object());
    callee.scope = closure.scope();
    callee.late_bound = LateBoundIn(closure.context());
  }
  return CheckArguments(m, callee, bottom + Frame::kHeaderCells, given);
}

bool CheckArgumentsInCallee(Machine& m, const Frame& frame, uint32_t given) {
  return frame.func->param_checks.empty() || m.semantics().parameter_errors_are_in_caller ||
         CheckArguments(m, GetCheckedCallee(frame), frame.locals, given);
}

Flow RunNative(Machine& m, Frame& frame, uint32_t given) {
  const LinkedFunc& func = *frame.func;
  const NativeFunc& native = *func.native;
  for (uint32_t i = given; i < func.fixed_params; ++i) {
    frame.locals[i] = native.defaults[i - func.required_params];
  }
  const NativeCall call{{frame.locals, func.decl->params.size()}, frame.self(), frame.late_bound()};
  Value result = Value::Failed();
  if (CheckArgumentsInCallee(m, frame, given)) {
    if (native.decl->run != nullptr) {
      result = native.decl->run(m, call);
    } else if (func.runtime_native != nullptr) {
      result = func.runtime_native(m, call);
    } else {
      result = m.Unsupported(func.FullName());
    }
  }
  // The first inout value ends nearest to the top, just under the result.
  Value* out = frame.bottom();
  for (uint32_t i = 0; func.inout_params != 0 && !result.failed() && i < func.fixed_params; ++i) {
    if (func.takes_inout(i)) *--out = std::move(frame.locals[i]);
  }
  m.PopTo(frame.bottom());
  --m.frame;
  return m.Replace(0, std::move(result));
}

// An attribute that allows dynamic use may give a rate at which HHVM still samples it for a notice.
// A run is deterministic, so only a rate that always samples does.
std::optional<int32_t> SampledLevel(const Machine& m, const std::vector<UserAttribute>& attributes,
                                    absl::string_view name) {
  const UserAttribute* attribute = FindUserAttribute(m.pool(), attributes, name);
  const Value* rate = attribute != nullptr && attribute->arguments.is_vec()
                          ? attribute->arguments.as_array().Find(int64_t{0})
                          : nullptr;
  if (rate == nullptr || !rate->is_int() || rate->as_int() < 0) return std::nullopt;
  return rate->as_int() <= 1 ? 1 : 0;
}

// The initializers of the positional parameters continue into those of all named parameters.
InstrIndex SelectEntry(const Frame& frame, uint32_t given) {
  const LinkedFunc& func = *frame.func;
  const std::vector<Param>& params = func.decl->params;
  if (given < func.fixed_params) return params[given].default_entry;
  InstrIndex first_default = kNoInstr;
  for (uint32_t i = 0; i < func.named_params; ++i) {
    if (first_default == kNoInstr) first_default = params[i].default_entry;
    if (frame.locals[i].is_uninit()) return first_default;
  }
  return 0;
}

// `context` is an earlier value of `state.implicit_context`.
bool IsActiveContext(const RunState& state, const Value& context) {
  const auto get_identity = [&](const Value& value) -> const Cell* {
    const Value& object = value.is_object() ? value : state.empty_implicit_context;
    return object.is_object() ? object.cell() : nullptr;
  };
  return get_identity(context) == get_identity(state.implicit_context);
}

}  // namespace

Flow EnterFunction(Machine& m, const LinkedFunc& func, Value* bottom, CallSite& site) {
  if (!m.HasCapacityFor(func, m.sp)) return m.Overflow();
  Value* const arguments = bottom + Frame::kHeaderCells;
  if (func.is_reified) HH_DO(CheckCallGenerics(m, func, site.generics));
  if (func.named_params != 0 || !site.argument_names.empty()) {
    HH_DO(BindNamedArguments(m, func, arguments, site.argument_names));
  }
  const auto given = static_cast<uint32_t>(m.sp - arguments);
  if (given != func.fixed_params || !func.has_simple_entry) {
    HH_DO(ArrangeArguments(m, func, arguments));
  }
  if (site.result_count != func.inout_params + 1) return ResultCountMismatch(m, func, *bottom);
  HH_DO(CheckArgumentsInCaller(m, func, bottom, given));
  Coeffects coeffects = 0;
  if (m.state.enforces_coeffects) {
    HH_TRY(required, CheckCoeffects(m, func, bottom, site));
    coeffects = *required;
  }
  if (func.decl->code.empty()) {
    return m.Fatal(absl::StrCat("Cannot call abstract method ", func.FullName(), "()"));
  }

  Frame& frame = PushFrame(m, func, bottom, site.is_entry);
  frame.coeffects = coeffects;
  frame.locks_on_unwind = site.locks_on_unwind;
  if (func.native != nullptr) return RunNative(m, frame, given);
  if (!func.has_simple_entry) PushImplicitLocals(m, frame, site);
  for (Value* const end = frame.stack_base(); m.sp != end;) m.Push(Value());
  HH_DO(CheckArgumentsInCallee(m, frame, given));
  frame.pc = frame.code() + SelectEntry(frame, given);
  return Flow::kMoved;
}

Value Invoke(Machine& m, const LinkedFunc& func, Value context, absl::Span<const Value> arguments,
             Caller caller, Value generics) {
  if (!m.HasCapacityFor(arguments.size() + Frame::kHeaderCells)) return m.Overflow();
  if (func.is(Attr::kReadonlyReturn)) {
    return m.Throw("ReadonlyViolationException",
                   absl::StrCat(func.FullName(),
                                "() returns readonly, but the caller expects a mutable value"));
  }
  const Value outer_context = m.state.implicit_context;
  Value result = Reenter(m, [&] {
    Value* const bottom = m.sp;
    m.Push(std::move(context));
    m.Push(Value());
    for (const Value& argument : arguments) m.Push(argument);
    CallSite site{.generics = std::move(generics), .caller = caller, .is_entry = true};
    return EnterFunction(m, func, bottom, site);
  });
  if (IsActiveContext(m.state, outer_context) ||
      !m.semantics().runtime_calls_preserve_implicit_context) {
    return result;
  }
  m.state.implicit_context = outer_context;
  if (result.failed()) return result;
  return m.EndInUndefinedBehavior(Instr(Op::kSetImplicitContextByValue),
                                  "a function that the runtime called did not restore the context");
}

Failure InOutMismatch(Machine& m, const LinkedFunc& func, const Value& context, uint32_t position) {
  const std::string name = CalleeName(func, context);
  return m.Throw("InvalidArgumentException",
                 func.takes_inout(position)
                     ? absl::StrFormat("%s() expects parameter %d to be inout, but the call was "
                                       "not annotated with 'inout'",
                                       name, position + 1)
                     : absl::StrFormat("%s() does not expect parameter %d to be inout, but the "
                                       "call was annotated with 'inout'",
                                       name, position + 1));
}

bool CheckDynamicCall(Machine& m, const LinkedFunc& func) {
  const RuntimeOptions& options = m.options();
  int32_t level = options.forbid_dynamic_calls_to_func;
  if (func.cls != nullptr) {
    level = func.is(Attr::kStatic) ? options.forbid_dynamic_calls_to_cls_meth
                                   : options.forbid_dynamic_calls_to_inst_meth;
  }
  const std::optional<int32_t> sampled =
      SampledLevel(m, func.decl->user_attributes, "__DynamicallyCallable");
  if (sampled) level = std::min(level, *sampled);
  const bool is_allowed = (func.is(Attr::kDynCallable) && !sampled) || func.unit->is_library;
  // Each level is one step more lenient to a function that allows dynamic calls.
  if (is_allowed) level = options.forbid_dynamic_calls_with_attr ? level - 1 : 0;
  if (level <= 0) return true;
  const std::string message = absl::StrFormat(
      "'%s' called dynamically %s", func.FullName(),
      is_allowed ? "without using a function pointer" : "but is not __DynamicallyCallable");
  if (level >= 2) return m.Throw("InvalidOperationException", message);
  return m.Raise(Severity::kNotice, message);
}

bool CheckDynamicConstruction(Machine& m, const LinkedClass& cls) {
  int32_t level = m.options().forbid_dynamic_constructs;
  if (level <= 0 || cls.unit->is_library) return true;
  level = SampledLevel(m, cls.decl->user_attributes, "__DynamicallyConstructible")
              .value_or(cls.is(Attr::kDynConstructible) ? 0 : level);
  if (level <= 0) return true;
  const std::string message = absl::StrFormat("'%s' constructed dynamically", cls.name->view());
  if (level >= 2) return m.Throw("InvalidOperationException", message);
  return m.Raise(Severity::kNotice, message);
}

}  // namespace hhfuzz::eval
