#include "generators/code/control/implicit_contexts.h"

#include "bytecode/ir/semantics.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// Today a context is an object that maps classes to values. Earlier it may be null, and its keys
// are strings.
bool HasClassKeys(const Builder& b) { return b.state.HasOpcode(Op::kGetWholeImplicitContext); }

// Returns a class whose instances can be memo-sensitive values. Declares it on first use.
StringId GetOrDeclareContextClass(GeneratorState& state) {
  if (state.context_class != StringId::kNone) return state.context_class;
  PendingClass& cls = state.pending_declarations.AddClass(
      state.names.MakeUniqueName(SymbolKind::kClass), 0, state.line);
  cls.interfaces.push_back(state.InternName("HH\\IPureMemoizeParam"));
  PendingFunc& method =
      state.pending_declarations.AddMethod(state.InternName("getInstanceKey"), cls);
  method.attrs = {Attr::kPublic};
  method.static_coeffects.push_back(state.InternName("pure"));
  Builder(state, method, {}, nullptr).Emit(Op::kMethod, Op::kRetC);
  return state.context_class = cls.name;
}

void PushStringKey(Builder& b) {
  PushKey(b, {kString, 0, b.random.PickOneOf<LiteralIndex>({5, 5, 6})});
}

// A memo-sensitive value and a memo-agnostic one must not share a key.
void PushClassKey(Builder& b, bool is_memo_sensitive) {
  const StringId name =
      is_memo_sensitive ? GetOrDeclareContextClass(b.state) : b.state.InternName("stdClass");
  b.Emit(b.random.DrawChance(60) ? Op::kLazyClass : Op::kResolveClass).set_class_name(name);
}

// Pushes the active context with one value added or removed, or only its memo-agnostic part.
void PushDerivedContext(Builder& b) {
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 15) {
    b.Emit(Op::kGetMemoAgnosticImplicitContext);
    return;
  }
  const bool is_memo_sensitive = b.random.DrawChance(50);
  b.EmitFrame();
  b.Emit(b.random.DrawChance(85) ? Op::kGetWholeImplicitContext
                                 : Op::kGetMemoAgnosticImplicitContext);
  PushClassKey(b, is_memo_sensitive);
  if (selector < 30) {
    b.EmitLibraryCall(is_memo_sensitive ? "HH\\ImplicitContext\\_Private\\unset_memo_sensitive"
                                        : "HH\\ImplicitContext\\_Private\\unset_memo_agnostic",
                      2);
  } else if (is_memo_sensitive) {
    b.Emit(Op::kNewObjD).set_class_name(b.state.context_class);
    PushScalarLiteral(b, {kString, 0, b.random.PickOneOf<LiteralIndex>({5, 5, 6})});
    b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\set_memo_sensitive", 4);
  } else {
    PushLeaf(b, kScalar);
    b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\set_memo_agnostic", 3);
  }
}

// Replaces the implicit context, and leaves the previous context on the stack.
void EmitSetImplicitContext(Builder& b) {
  if (HasClassKeys(b)) {
    PushDerivedContext(b);
    b.Emit(Op::kSetImplicitContextByValue);
    return;
  }
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 45) {
    b.EmitFrame();
    PushStringKey(b);
    PushLeaf(b, kScalar);
    b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\set_implicit_context", 2);
    return;
  }
  if (selector < 55 || !b.state.HasFeature(Feature::kPost4165Forms)) {
    PushOperand(b, kNull);
  } else {
    MaybeMakeOpaque(
        b, 25, [&] { b.EmitInt(b.ShouldInjectError() ? 0 : b.random.DrawBetween(1, 3)); },
        [&] { PushNewValue(b, kScalar); });
    PushOperand(b, kNull | kString);
    b.Emit(Op::kCreateSpecialImplicitContext);
  }
  b.Emit(Op::kSetImplicitContextByValue);
}

void EmitScopeBody(Builder& b) {
  if (b.random.DrawChance(60)) EmitStatement(b, DumpImplicitContext);
  EmitBlock(b);
}

// Emits a body that is left only at its end, or by an exception whose handler restores `previous`.
void EmitProtectedScopeBody(Builder& b, const Temporary& previous) {
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Builder::Checkpoint start = b.GetCheckpoint();
  const ScopedOverride no_returns(b.func_info, nullptr);
  const ScopedOverride no_breaks(b.loop, nullptr);
  EmitScopeBody(b);
  b.EmitJump(Op::kJmp, end);
  b.AddHandler(start, handler);
  b.BindLabel(handler);
  previous.EmitMove();
  b.Emit(Op::kSetImplicitContextByValue, Op::kPopC, Op::kThrow);
  b.BindLabel(end);
}

}  // namespace

bool DumpImplicitContext(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  EmitVarDump(b, [&] {
    b.EmitFrame();
    if (b.random.DrawChance(50)) {
      return b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key", 0);
    }
    HasClassKeys(b) ? PushClassKey(b, b.random.DrawChance(50)) : PushStringKey(b);
    b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\get_implicit_context", 1);
  });
  b.may_throw = true;
  return true;
}

bool EmitImplicitContextScope(Builder& b) {
  // The runtime may call any function.
  const bool must_restore = b.state.semantics->runtime_calls_preserve_implicit_context;
  if (must_restore && b.stack_depth() != 0) return false;
  const Temporary previous(b);
  EmitSetImplicitContext(b);
  previous.EmitStore();
  if (must_restore) {
    EmitProtectedScopeBody(b, previous);
  } else {
    EmitScopeBody(b);
    if (b.random.DrawChance(20)) return true;
  }
  previous.EmitMove();
  b.Emit(Op::kSetImplicitContextByValue);
  b.Emit(Op::kIsTypeC).set_subop(IsTypeOp::kNull);
  ConsumeValue(b, kBool);
  return true;
}

}  // namespace hhfuzz::gen
