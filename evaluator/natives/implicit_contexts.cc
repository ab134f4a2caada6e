// The functions that read and derive implicit contexts.

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/context_objects.h"
#include "evaluator/runtime/implicit_context.h"
#include "evaluator/runtime/missing.h"

namespace hhfuzz::eval {
namespace {

Result<const LinkedClass*> RequireKeyClass(Machine& m, const Value& name) {
  if (name.is_class()) return &Linked(name.as_class());
  if (const LinkedClass* cls = m.definitions.FindClass(name.as_string())) return cls;
  HH_DO(CheckNotMissing(m, "class", name.as_string().view()));
  return m.Throw("InvalidOperationException",
                 absl::StrCat("Class ", name.as_string().view(), " does not exist"));
}

Value GetValue(Machine& m, const NativeCall& call) {
  if (!m.semantics().implicit_context_is_never_null) return ImplicitValue(m, call.args[0]);
  HH_TRY(cls, RequireKeyClass(m, call.args[0]));
  return FindContextValue(GetActiveContext(m), **cls);
}

Value SetActiveValue(Machine& m, const NativeCall& call) {
  return SetImplicitValue(m, call.args[0], call.args[1]);
}

Value GetActiveMemoKey(Machine& m, const NativeCall& /*call*/) {
  if (!m.semantics().implicit_context_is_never_null) return ImplicitMemoKey(m);
  return Value::Int(GetContextMemoKey(GetActiveContext(m)));
}

// The arguments are a context and a class; then, unless the value is unset, the value; then the key
// of a memo-sensitive value.
Value DeriveContext(Machine& m, const NativeCall& call) {
  if (!IsContextObject(m, call.args[0])) return m.Unsupported("an ImplicitContextData from `new`");
  HH_TRY(cls, RequireKeyClass(m, call.args[1]));
  if (call.args.size() == 2) return UnsetContextValue(m, call.args[0], **cls);
  return SetContextValue(m, call.args[0], **cls, call.args[2],
                         call.args.size() == 4 ? call.args[3] : Value::Null());
}

Value ProcessPrepared(Machine& m, const NativeCall& call) {
  if (call.args[1].as_array().empty())
    return m.Throw("HH\\InvariantException", "Must have at least one context");
  const LinkedClass& agnostic =
      m.SystemClass("HH\\ImplicitContext\\_Private\\MemoAgnosticPreparedContext");
  const LinkedClass& sensitive =
      m.SystemClass("HH\\ImplicitContext\\_Private\\MemoSensitivePreparedContext");
  Value context = call.args[0];
  for (const Value& prepared : call.args[1].as_array().elements()) {
    const LinkedClass* kind =
        prepared.is_object() ? &GetLinkedClass(prepared.as_object()) : nullptr;
    if ((kind != &agnostic && kind != &sensitive) || !prepared.as_object().slots()[0].is_class()) {
      return m.Unsupported("a PreparedContext that prepare() did not create");
    }
    const absl::Span<const Value> slots = prepared.as_object().slots();
    const LinkedClass& base = m.SystemClass(kind == &agnostic ? "HH\\MemoAgnosticImplicitContext"
                                                              : "HH\\MemoSensitiveImplicitContext");
    const Value arguments[] = {context, slots[1]};
    HH_TRY(derived, Invoke(m, *base.FindMethod("createContext"), slots[0], arguments));
    context = std::move(derived);
  }
  return context;
}

// HHVM lists the classes in the order of their addresses' hashes.
Value GetDebugInfo(Machine& m, const NativeCall& /*call*/) {
  const Array& keys = GetContextValueKeys(GetActiveContext(m));
  if (keys.size() > 1) return m.Unsupported("the order of get_implicit_context_debug_info()");
  if (keys.empty()) return Array::New(m.heap(), Kind::kVec);
  const Value& key = keys.value_at(keys.first());
  Value entry[] = {Value::Class(*m.definitions.FindClass(keys.key_at(keys.first()).as_string())),
                   key.is_null() ? Value::Of(m.Intern("%MemoAgnostic%")) : key};
  return Array::NewVec(m.heap(), absl::MakeSpan(entry));
}

Value GetStateName(Machine& m, const NativeCall& /*call*/) {
  return Value::Of(
      m.Intern(GetContextMemoKey(GetActiveContext(m)) == 0 ? "INACCESSIBLE" : "VALUE"));
}

Value GetWholeContext(Machine& m, const NativeCall& /*call*/) { return GetActiveContext(m); }

Value GetAgnosticContext(Machine& m, const NativeCall& /*call*/) {
  return GetMemoAgnosticContext(GetActiveContext(m));
}

constexpr Binding kImplicitContextBindings[] = {
    {"HH\\ImplicitContext\\_Private\\get_implicit_context", GetValue},
    {"HH\\ImplicitContext\\_Private\\set_implicit_context", SetActiveValue},
    {"HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key", GetActiveMemoKey},
    {"HH\\ImplicitContext\\_Private\\get_implicit_context_debug_info", GetDebugInfo},
    {"HH\\ImplicitContext\\_Private\\set_memo_agnostic", DeriveContext},
    {"HH\\ImplicitContext\\_Private\\set_memo_sensitive", DeriveContext},
    {"HH\\ImplicitContext\\_Private\\unset_memo_agnostic", DeriveContext},
    {"HH\\ImplicitContext\\_Private\\unset_memo_sensitive", DeriveContext},
    {"HH\\ImplicitContext\\PreparedContext::processPrepared", ProcessPrepared},
    {"HH\\ImplicitContext\\get_state_unsafe", GetStateName},
    {"__SystemLib\\get_active_context", GetWholeContext},
    {"__SystemLib\\get_memo_agnostic_context", GetAgnosticContext},
};

}  // namespace

absl::Span<const Binding> ImplicitContextBindings() { return kImplicitContextBindings; }

}  // namespace hhfuzz::eval
