// Generators, async functions, implicit context and memoization. Other code runs while a frame is
// suspended, but it cannot reach the frame's locals, and what is known of properties holds at all
// times.

#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

bool AreKeys(Interp& in, LocalRange range) {
  for (uint32_t i = 0; i < range.count; ++i) {
    if (!in.LocalType(range.first + i).Is(kArrayKey)) return false;
  }
  return true;
}

// Keys that begin with a byte from here on are encodings of values that are no strings.
constexpr unsigned char kFirstKeyTag = 0xe0;

Type InferMemoKey(Interp& in, Type value) {
  if (value.Is(kInt)) return value;
  if (!value.IsConstant()) return value.Could(kInt) ? kArrayKey : kStr;
  if (value.Is(kNull | kBool)) {
    const auto tag = static_cast<char>(kFirstKeyTag + (value.Is(kNull)   ? 0
                                                       : value.Is(kTrue) ? 1
                                                                         : 2));
    return Type::Named(kStr, in.string(in.pool().Intern({&tag, 1})));
  }
  const absl::string_view text = value.Is(kStr) ? value.string().view() : "\xff";
  const bool is_own_key = text.empty() || static_cast<unsigned char>(text[0]) < kFirstKeyTag;
  return is_own_key ? value.AnyStaticness() : kStr;
}

// If the function always gives one constant and does nothing else, a hit is as good as a miss.
bool FoldCachedConstant(Interp& in, Type cached) {
  const Fact& call = in.info().returned;
  if (call.has_effects || !call.type.IsConstant()) return false;
  const std::optional<Instr> literal = in.ConstantInstr(cached);
  return literal.has_value() && in.Reduce(Rule::kFoldCachedConstant, {*literal});
}

}  // namespace

void DoCreateCont(Interp& in, const Instr& /*instr*/) { in.Push(kNull); }

void DoAwait(Interp& in, const Instr& /*instr*/) { in.Finish({AwaitedType(in.Top())}); }

void DoSuspend(Interp& in, const Instr& /*instr*/) { in.Push(kNull); }

void DoGetImplicitContext(Interp& in, const Instr& /*instr*/) {
  in.Finish({kObj, in.semantics().implicit_context_is_never_null});
}

void DoSetImplicitContext(Interp& in, const Instr& /*instr*/) {
  const Bits contexts = in.semantics().implicit_context_is_never_null ? kObj : kObj | kNull;
  in.Finish({in.Top().Could(contexts) ? contexts : kBottom});
}

void DoCreateImplicitContext(Interp& in, const Instr& /*instr*/) {
  constexpr int64_t kSpecialStates = 3;  // They are numbered from 1.
  const Type state = in.Top(1);
  const bool is_known = state.has(Detail::kInt);
  if (!state.Could(kInt) || !in.Top().Could(kStr | kNull) ||
      (is_known && (state.integer() < 1 || state.integer() > kSpecialStates))) {
    return in.Stop();
  }
  in.Finish({kObj, is_known && state.Is(kInt) && in.Top().Is(kStr | kNull)});
}

void DoGetMemoKeyL(Interp& in, const Instr& instr) {
  const Type local = in.LocalType(instr.local());
  if (local.Is(kUninit)) return in.Stop();
  if (local.Is(kInt) &&
      in.Reduce(Rule::kIntIsMemoKey, {Instr(Op::kCGetQuietL).set_local(instr.local())})) {
    return;
  }
  // An object, even within an array, is asked for its key.
  const Bits plain = kNull | kBool | kNum | kStringLike | kLabel | kKeyset | kEmptyArray;
  in.Finish({InferMemoKey(in, local.Without(kUninit)), local.Is(plain)});
}

void DoMemoGet(Interp& in, const Instr& instr) {
  Type cached = in.Read(in.info().memoized).Only(kInitCell);
  if (AreKeys(in, instr.local_range())) {
    if (cached.empty() && in.ReduceToJump(Rule::kSkipEmptyCache, {}, instr.label())) return;
    if (in.is_rewriting() && FoldCachedConstant(in, cached)) return;
    in.MarkLocalEffectsOnly();
  }
  in.JumpTo(instr.label());
  if (cached.empty()) return in.DontFallThrough();
  if (instr.op() == Op::kMemoGetEager) {
    in.PushWithoutClaim(cached);
    in.JumpTo(instr.second_label());
    in.Pop();
    cached = AwaitedType(cached);
  } else if (in.info().has(FuncFlag::kAsync)) {
    cached = Union(in.types(), cached, AwaitedType(cached));
  }
  cached.empty() ? in.DontFallThrough() : in.Push(cached);
}

// What is stored eagerly counts as an awaitable of it.
void DoMemoSet(Interp& in, const Instr& instr) {
  Fact& cached = in.info().memoized;
  if (in.records_writes()) {
    const Type value = in.Top().AnyStaticness().WithThis(false);
    const bool is_eager = instr.op() == Op::kMemoSetEager;
    in.index().dependencies().Grow(in.types(), cached,
                                   is_eager ? MakeAwaitable(in.types(), value) : value);
  }
  if (!AreKeys(in, instr.local_range())) return;
  in.MarkNoThrow();
  // Filling the cache sends later calls down another path. That cannot be seen only if every path,
  // for any arguments, gives one value and has no effect.
  if (!in.Read(cached).IsConstant()) return;
  const Type returned = in.Read(in.info().returned);
  if (in.records_writes() ? returned.empty() || returned.IsConstant()
                          : returned.IsConstant() && !in.info().returned.has_effects) {
    in.MarkLocalEffectsOnly();
  }
}

}  // namespace hhfuzz::opt
