#pragma once

// Fast paths for member access and calls, which raise no error and run no program code. The loop
// tries these first; one that does not apply has no effect, and the instruction's handler runs.

#include "evaluator/runtime/machine.h"
#include "evaluator/runtime/properties.h"

namespace hhfuzz::eval {

// The cells that a member key can name.
struct KeySource {
  const Pool& pool;
  const Frame& frame;
  const Value* sp;
};

// The slot of a declared property with no rule on its use, or null.
[[gnu::always_inline]] inline Value* PlainProperty(const KeySource& source, const Value& base,
                                                   MemberKey key, KindSet* accepted) {
  if (key.kind != KeyKind::kPT || !base.is_object() || key.readonly == ReadonlyOp::kReadonly ||
      key.readonly == ReadonlyOp::kCheckROCOW) {
    return nullptr;
  }
  Object& object = base.as_object();
  const LinkedClass& cls = GetLinkedClass(object);
  const PropertyLookup found =
      FindDeclaredProperty(cls, source.frame.scope, source.pool.string(key.name()));
  if (!found.is_accessible || cls.is_closure ||
      found.property->attrs.has_any({Attr::kReadonly, Attr::kIsConst, Attr::kInternal})) {
    return nullptr;
  }
  *accepted = found.property->check->always_passing;
  return &object.slots()[found.slot];
}

// The element that an array has under an int or a string key, or null.
[[gnu::always_inline]] inline const Value* PresentElement(const KeySource& source,
                                                          const Value& base, MemberKey key) {
  if (!base.is_array()) return nullptr;
  const Array& array = base.as_array();
  if (key.kind == KeyKind::kEI) return array.Find(key.integer());
  if (key.kind == KeyKind::kET) {
    return base.is_vec() ? nullptr : array.Find(source.pool.string(key.name()));
  }
  const Value& cell = key.kind == KeyKind::kEL ? source.frame.locals[key.local().id]
                                               : source.sp[-1 - static_cast<ptrdiff_t>(key.slot())];
  if (cell.is_int()) return array.Find(cell.as_int());
  return cell.is_string() && !base.is_vec() ? array.Find(cell.as_string()) : nullptr;
}

// The existing member, or null.
[[gnu::always_inline]] inline const Value* PeekMember(const KeySource& source, const Value& base,
                                                      MemberKey key) {
  if (key.kind <= KeyKind::kEI) return PresentElement(source, base, key);
  KindSet accepted = 0;
  const Value* property = PlainProperty(source, base, key, &accepted);
  return property != nullptr && !property->is_uninit() ? property : nullptr;
}

// As PresentElement(), if the element may be modified in place.
[[gnu::always_inline]] inline Value* OwnedElement(const KeySource& source, Value& base,
                                                  MemberKey key) {
  if (key.kind > KeyKind::kEI || !base.is_sole_owner() || base.is_keyset()) return nullptr;
  return const_cast<Value*>(PresentElement(source, base, key));
}

// The member that `value` can simply overwrite, or null.
[[gnu::always_inline]] inline Value* FindWritableMember(const KeySource& source, Value& base,
                                                        MemberKey key, const Value& value) {
  if (key.kind <= KeyKind::kEI) return OwnedElement(source, base, key);
  KindSet accepted = 0;
  Value* property = PlainProperty(source, base, key, &accepted);
  return Has(accepted, value) ? property : nullptr;
}

// Moves a loop to an element of its array.
[[gnu::always_inline]] inline void LoadElement(const Frame& frame, const LoopArgs& loop,
                                               const Array& array, uint32_t position) {
  frame.iterator(loop.iterator)[1] = Value::Int(position);
  // Both are read first, since either local may be the base.
  Value value = array.value_at(position);
  Value key = loop.key != kNoLocal ? array.key_at(position) : Value();
  frame.locals[loop.value] = std::move(value);
  if (loop.key != kNoLocal) frame.locals[loop.key] = std::move(key);
}

// The second cell of an iterator that IterInit started: the loop's flags above its position.
[[gnu::always_inline]] inline int64_t EncodePosition(IterArgs args, uint32_t position) {
  return int64_t{args.base_const} << 33 | int64_t{args.with_keys} << 32 | position;
}
[[gnu::always_inline]] inline uint32_t GetPosition(const Value* iterator) {
  return static_cast<uint32_t>(iterator[1].as_int());
}
[[gnu::always_inline]] inline bool HasLoopFlags(const Value* iterator, IterArgs args) {
  return iterator[1].as_int() == EncodePosition(args, GetPosition(iterator));
}

// What a loop without BaseConst keeps of its array, in order to notice added and removed keys.
[[gnu::always_inline]] inline int64_t EncodeExtent(const Array& array) {
  return int64_t{array.size()} << 32 | array.end();
}

// The array of a loop whose preconditions evidently hold, or null.
[[gnu::always_inline]] inline const Array* FindLoopArray(const Value* iterator, const Value& base,
                                                         IterArgs args) {
  if (!base.is_array() || !HasLoopFlags(iterator, args)) return nullptr;
  const Array& array = base.as_array();
  const bool is_unchanged =
      args.base_const ? iterator[0].is_array() && iterator[0].cell() == base.cell()
                      : iterator[0].is_int() && iterator[0].as_int() == EncodeExtent(array) &&
                            !array.value_at(GetPosition(iterator)).is_uninit();
  return is_unchanged ? &array : nullptr;
}

// Whether the call only has to push a frame over `arguments`.
[[gnu::always_inline]] inline bool IsPlainCall(const Machine& m, const CallArgs& call,
                                               const LinkedFunc& func, const Value* arguments) {
  constexpr CallFlags kNeedWork = {CallFlag::kUnpack, CallFlag::kGenerics,
                                   CallFlag::kEnforceReadonlyThis};
  if (!func.is_plain_callee || call.argument_count != func.fixed_params || call.result_count != 1 ||
      call.flags.has_any(kNeedWork) || call.readonly != StringId::kEmpty ||
      call.argument_names != kNoArray || m.state.enforces_coeffects) {
    return false;
  }
  for (const TypeCheck& check : func.param_checks) {
    if (!Has(check.always_passing, *arguments++)) return false;
  }
  return true;
}

}  // namespace hhfuzz::eval
