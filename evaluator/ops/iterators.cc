// `foreach`. An iterator is two cells: the expected value of its base local, and its position.
//
// The first is the iterator object, or the array if the loop has BaseConst. A loop without that
// flag may overwrite existing elements, so its cell holds only the array's extent.
//
// LIterInit and LIterNext write the element to locals. IterInit and IterNext only move the
// position.

#include "bytecode/values/conversions.h"
#include "evaluator/ops/ops.h"
#include "evaluator/ops/shortcuts.h"

#include "bytecode/ir/semantics.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/resumables.h"

namespace hhfuzz::eval {
namespace {

bool IsIterator(const Machine& m, const Value& value) {
  const LinkedClass& iterator = *m.definitions.core().iterator;
  return value.is_object() && GetLinkedClass(value.as_object()).IsSubtypeOf(iterator);
}

Value GetIterable(Machine& m, const Value& operand) {
  Value base = operand;
  const LinkedClass& aggregate = *m.definitions.core().iterator_aggregate;
  if (const Value* elements = ContainerElements(base)) return *elements;
  if (base.kind() == Kind::kClsMeth && !m.semantics().method_pointers_are_not_iterable)
    return ToArray(m, base, Kind::kVec);
  if (!base.is_object()) {
    return m.Throw("InvalidForeachArgumentException", "Invalid argument supplied for foreach()");
  }
  while (!IsIterator(m, base) && GetLinkedClass(base.as_object()).IsSubtypeOf(aggregate)) {
    HH_TRY(inner, m.CallMethod(base.as_object(), "getIterator", {}));
    if (!inner.is_object()) break;
    base = std::move(inner);
  }
  if (IsIterator(m, base)) return base;
  const Value& listed = m.semantics().loops_list_outermost_aggregate ? operand : base;
  return VisibleProperties(m, listed.as_object(), m.frame->scope);
}

// Calls `advance`, which is rewind or next, and loads the element. False if there is none.
Result<bool> StepObject(Machine& m, const LoopArgs& loop, Object& object,
                        absl::string_view advance) {
  // A generator's methods are final, so their effect can be inlined.
  const bool is_generator = GetLinkedClass(object).layout == Layout::kGenerator;
  HH_TRY(ignored, is_generator && advance == "next" ? AdvanceGenerator(m, object)
                                                    : m.CallMethod(object, advance, {}));
  HH_TRY(valid, is_generator ? Value::Bool(IsValid(object)) : m.CallMethod(object, "valid", {}));
  if (!ToBool(valid)) return false;
  HH_TRY(value, is_generator ? CurrentValue(m, object) : m.CallMethod(object, "current", {}));
  m.frame->locals[loop.value] = std::move(value);
  if (loop.key == kNoLocal) return true;
  HH_TRY(key, is_generator ? CurrentKey(m, object) : m.CallMethod(object, "key", {}));
  m.frame->locals[loop.key] = std::move(key);
  return true;
}

// For IterInit and its family, whose calls are not subject to the coeffects of the loop's function.
Value CallIteratorMethod(Machine& m, Object& object, absl::string_view name) {
  const LinkedClass& cls = GetLinkedClass(object);
  if (cls.layout == Layout::kGenerator && !m.state.enforces_coeffects &&
      m.options().forbid_dynamic_calls_to_inst_meth == 0) {
    if (name == "next") return AdvanceGenerator(m, object);
    if (name == "valid") return Value::Bool(IsValid(object));
    if (name == "current") return CurrentValue(m, object);
    if (name == "key") return CurrentKey(m, object);
  }
  const LinkedFunc* method = cls.FindMethod(name);
  if (method == nullptr) return UndefinedMethod(m, cls, name);
  HH_DO(CheckDynamicCall(m, *method));
  return Invoke(m, *method, ContextFor(*method, object), {}, Caller::kRuntime);
}

// Calls `advance`, which is rewind or next. False if there is no element then.
Result<bool> AdvanceIterator(Machine& m, Object& object, absl::string_view advance) {
  HH_TRY(ignored, CallIteratorMethod(m, object, advance));
  HH_TRY(valid, CallIteratorMethod(m, object, "valid"));
  return ToBool(valid);
}

bool IsSameBase(const Value& base, const Value& expected) {
  return !expected.is_uninit() && base.kind() == expected.kind() &&
         (base.cell() == expected.cell() || Identical(base, expected));
}

// Checks the preconditions of an instruction inside a loop that IterInit started. Returns the array
// or the object to which the position refers.
Result<const Value*> CheckLoopBase(Machine& m, const Instr& instr) {
  const IterArgs args = instr.iter_args();
  const Value* iterator = m.frame->iterator(args.iterator);
  const Value& base = m.frame->locals[instr.local()];
  if (!HasLoopFlags(iterator, args))
    return m.EndInUndefinedBehavior(instr, "the flags are not those of IterInit");
  if (FindLoopArray(iterator, base, args) != nullptr) return &base;
  if (!iterator[0].is_int() && IsSameBase(base, iterator[0])) return iterator;
  return m.EndInUndefinedBehavior(instr, "the base changed during the loop");
}

}  // namespace

Flow ExecIterBase(Machine& m, const Instr& /*instr*/) {
  return m.Top().is_array() || m.Replace(1, GetIterable(m, m.Top()));
}

Flow ExecLIterInit(Machine& m, const Instr& instr) {
  const Frame& frame = *m.frame;
  const LoopArgs& loop = frame.func->decl->loop_of(instr);
  Value base = frame.locals[instr.local()];
  Value& expected = frame.iterator(loop.iterator)[0];
  if (base.is_array()) {
    const Array& array = base.as_array();
    if (array.empty()) return JumpTo(m, instr.label());
    LoadElement(frame, loop, array, array.first());
    expected = loop.base_const ? std::move(base) : Value::Int(array.end());
    return Flow::kNext;
  }
  if (!IsIterator(m, base))
    return m.EndInUndefinedBehavior(instr, "the base is no array or iterator");
  HH_TRY(has_element, StepObject(m, loop, base.as_object(), "rewind"));
  if (!*has_element) return JumpTo(m, instr.label());
  expected = std::move(base);
  return Flow::kNext;
}

Flow ExecLIterNext(Machine& m, const Instr& instr) {
  const Frame& frame = *m.frame;
  const LoopArgs& loop = frame.func->decl->loop_of(instr);
  const Value& base = frame.locals[instr.local()];
  Value* const iterator = frame.iterator(loop.iterator);
  Value& expected = iterator[0];
  const bool is_unchanged = expected.is_int()
                                ? base.is_array() && base.as_array().end() == expected.as_int()
                                : IsSameBase(base, expected);
  if (!is_unchanged) return m.EndInUndefinedBehavior(instr, "the base changed during the loop");
  if (expected.is_object()) {
    HH_TRY(has_element, StepObject(m, loop, expected.as_object(), "next"));
    if (*has_element) return JumpTo(m, instr.label());
  } else {
    const Array& array = (expected.is_int() ? base : expected).as_array();
    const uint32_t position = array.next(static_cast<uint32_t>(iterator[1].as_int()));
    if (position < array.end()) {
      LoadElement(frame, loop, array, position);
      return JumpTo(m, instr.label());
    }
  }
  expected = Value();
  return Flow::kNext;
}

Flow ExecIterInit(Machine& m, const Instr& instr) {
  const IterArgs args = instr.iter_args();
  Value* const iterator = m.frame->iterator(args.iterator);
  Value base = m.frame->locals[instr.local()];
  if (base.is_array()) {
    const Array& array = base.as_array();
    if (array.empty()) return JumpTo(m, instr.label());
    iterator[1] = Value::Int(EncodePosition(args, array.first()));
    iterator[0] = args.base_const ? std::move(base) : Value::Int(EncodeExtent(array));
    return Flow::kNext;
  }
  if (!IsIterator(m, base))
    return m.EndInUndefinedBehavior(instr, "the base is no array or iterator");
  HH_TRY(has_element, AdvanceIterator(m, base.as_object(), "rewind"));
  if (!*has_element) return JumpTo(m, instr.label());
  iterator[1] = Value::Int(EncodePosition(args, 0));
  iterator[0] = std::move(base);
  return Flow::kNext;
}

Flow ExecIterNext(Machine& m, const Instr& instr) {
  HH_TRY(checked, CheckLoopBase(m, instr));
  const Value& base = **checked;
  Value* const iterator = m.frame->iterator(instr.iter_args().iterator);
  if (base.is_object()) {
    HH_TRY(has_element, AdvanceIterator(m, base.as_object(), "next"));
    if (*has_element) return JumpTo(m, instr.label());
  } else if (const uint32_t position = base.as_array().next(GetPosition(iterator));
             position < base.as_array().end()) {
    iterator[1] = Value::Int(EncodePosition(instr.iter_args(), position));
    return JumpTo(m, instr.label());
  }
  iterator[0] = Value();
  return Flow::kNext;
}

Flow ExecIterGet(Machine& m, const Instr& instr) {
  const bool gets_key = instr.op() == Op::kIterGetKey;
  if (gets_key && !instr.iter_args().with_keys)
    return m.EndInUndefinedBehavior(instr, "the loop lacks WithKeys");
  HH_TRY(checked, CheckLoopBase(m, instr));
  const Value& base = **checked;
  if (base.is_object())
    return m.Replace(0, CallIteratorMethod(m, base.as_object(), gets_key ? "key" : "current"));
  const uint32_t position = GetPosition(m.frame->iterator(instr.iter_args().iterator));
  return m.Replace(
      0, gets_key ? base.as_array().key_at(position) : base.as_array().value_at(position));
}

Flow ExecIterSetValue(Machine& m, const Instr& instr) {
  if (instr.iter_args().base_const)
    return m.EndInUndefinedBehavior(instr, "the loop has BaseConst");
  HH_TRY(checked, CheckLoopBase(m, instr));
  Value& base = m.frame->locals[instr.local()];
  if (!base.is_vec() && !base.is_dict())
    return m.EndInUndefinedBehavior(instr, "the base is no vec or dict");
  const Value key =
      base.as_array().key_at(GetPosition(m.frame->iterator(instr.iter_args().iterator)));
  *Array::FindMutable(m.heap(), base, key) = m.Pop();
  return Flow::kNext;
}

}  // namespace hhfuzz::eval
