// Loops over containers and iterator objects.

#include "generators/code/control/iterators.h"

#include <algorithm>

#include "bytecode/ir/semantics.h"
#include "generators/code/code_generator.h"
#include "generators/code/control/loops.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

Type GetKeyType(const GeneratorState& state, Type container) {
  const ValueKindMask layout = state.GetLayoutKind(container);
  if (layout == kVec) return Type::MakeSmallInt(0);
  if (container.detail == 0 || state.GetShape(container).size == 0) return kArrayKey;
  const Shape& shape = state.GetShape(container);
  Type key = shape.entries[0].key;
  for (uint32_t i = 1; i < shape.size; ++i) key = state.JoinTypes(key, shape.entries[i].key);
  return key;
}

// The value that a foreach loop iterates over.
struct IterationSource {
  Type key;
  Type element;
  uint32_t trip_count;
  LocalId source = kNoLocal;  // The variable that holds the value, or kNoLocal.
  int32_t line = 0;           // The line of the IterBase instruction.
  bool runs_code = false;     // Whether the value may be an iterator object.
  bool is_mutable = false;    // Whether the loop may use IterSetValue.
};

IterationSource DescribeContainer(const GeneratorState& state, Type container) {
  return {.key = GetKeyType(state, container),
          .element = state.GetElementType(container),
          .trip_count = container.detail != 0 ? state.GetShape(container).size : 2};
}

// Writes to `iteration.source` inside the loop, usually as `$source[$key] = ...`, which preserves
// the keys. No write may affect the iteration.
void WriteToSource(Builder& b, const IterationSource& iteration, const LoopArgs& loop) {
  const uint32_t selector = b.random.DrawBelow(100);
  const Op op = selector < 75   ? Op::kSetM
                : selector < 85 ? Op::kSetOpM
                : selector < 93 ? Op::kIncDecM
                                : Op::kUnsetM;
  if (op == Op::kSetM) PushExpression(b, b.random.DrawChance(70) ? iteration.element : kPlainData);
  if (op == Op::kSetOpM) PushLeaf(b, kInt);
  const MOpMode mode = op == Op::kUnsetM ? MOpMode::kUnset : MOpMode::kDefine;
  b.EmitLocal(Op::kBaseL, iteration.source).set_subop(mode);
  const uint32_t form = b.random.DrawBelow(100);
  MemberKey key = MemberKey::OfInt(b.random.DrawBelow(3));
  if (form < 80)
    key = MemberKey::OfLocal(
        KeyKind::kEL, b.func.named(form < 72 && loop.key != kNoLocal ? loop.key : loop.value));
  if (form >= 90 && op == Op::kSetM) key = {KeyKind::kW};
  b.EmitPopping(op, 0).set_key(key);
  if (op != Op::kUnsetM) b.Emit(Op::kPopC);
  b.may_throw |= op != Op::kSetM || form >= 72 || loop.key == kNoLocal;
  b.MarkRecentlyUsed(iteration.source);
}

void EmitLoopBody(Builder& b, const IterationSource& iteration, const LoopArgs& loop) {
  const LocalId source = iteration.source;
  const auto may_write = [&] {
    return source != kNoLocal && b.IsWritable(source) && b.GetVariableType(source).is(kVec | kDict);
  };
  const bool writes = may_write() && b.random.DrawChance(50);
  // Before such a write, prefer statements that use the key, the value or the source variable.
  const ScopedOverride recency_override(b.recent_variable_percent,
                                        writes ? 90 : b.recent_variable_percent);
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 25) {
    EmitVariableDump(b, 2);
  } else if (selector < (writes ? 60 : 90)) {
    EmitBlock(b);
  }
  if (!writes || !may_write()) return;
  WriteToSource(b, iteration, loop);
  if (b.random.DrawChance(40)) EmitVariableDump(b, 2);
}

// Replaces the current element, usually with a value of its type.
bool EmitSetValue(Builder& b) {
  const Iteration& current = *b.iteration;
  PushExpression(b, b.random.DrawChance(70) ? current.element : kPlainData);
  b.EmitIteratorAccess(Op::kIterSetValue, current);
  return true;
}

// Stores the current value and key in the locals of `loop`, as LIterInit and LIterNext do. A read
// is sometimes omitted.
void StoreCurrentEntry(Builder& b, const Iteration& current, const LoopArgs& loop) {
  const auto store = [&](Op op, LocalId local, Type type) {
    if (local == kNoLocal) return;
    // The body may use the local as a key, and an unset temporary has no name to report.
    const bool may_stay_unset =
        local < b.variable_count() || !b.state.semantics->undefined_locals_have_names;
    if (b.random.DrawChance(8) && may_stay_unset) return;
    b.EmitIteratorAccess(op, current);
    if (local < b.variable_count()) return b.EmitStore(local, type);
    b.EmitLocal(Op::kPopL, local);
  };
  const bool is_key_first = b.random.DrawChance(20);
  if (is_key_first) store(Op::kIterGetKey, loop.key, current.key);
  store(Op::kIterGetValue, loop.value, current.element);
  if (!is_key_first) store(Op::kIterGetKey, loop.key, current.key);
}

// `base` holds the result of IterBase. If `base` is a variable, it is locked in the loop body.
void EmitIteratorLoop(Builder& b, LocalId base, const IterationSource& iteration) {
  const uint32_t lock = base < b.variable_count() ? GetVariableBit(base) : 0;
  const Temporary fallback_local(b);
  LoopArgs args = {.iterator = b.live_iterators, .base_const = b.random.DrawChance(70)};
  const uint32_t excluded =
      lock |
      (b.random.DrawChance(85) ? b.type_pinned_variables | GetVariableBit(iteration.source) : 0);
  const LocalId value = b.ChooseTarget(excluded);
  args.value = value != kNoLocal ? value : fallback_local.local();
  if (b.random.DrawChance(65)) args.key = b.ChooseTarget(excluded | GetVariableBit(value));
  if (b.state.ShouldUse(Feature::kNonCanonicalBytecode, 3)) args.key = value;
  b.func.iterator_count = std::max(b.func.iterator_count, args.iterator + 1);

  const Label head = b.CreateLabel();
  const Label handler = b.CreateLabel();
  const Label done = b.CreateLabel();
  const bool has_explicit_reads = b.state.HasOpcode(Op::kIterGetValue);
  const Iteration current = {
      .args = {.iterator = args.iterator,
               .base_const = args.base_const && !iteration.is_mutable,
               .with_keys = args.key != kNoLocal || b.state.ShouldUse(Feature::k2026Forms, 30)},
      .base = base,
      .key = iteration.key,
      .element = iteration.element,
      .runs_code = iteration.runs_code,
      .outer = b.iteration};
  has_explicit_reads ? b.EmitLoop(Op::kIterInit, current, done)
                     : b.EmitLoop(Op::kLIterInit, args, base, done);
  // In HHVM 4.165, IterBase and LIterInit are one instruction, so they must have the same line.
  b.func.code.back().set_line(iteration.line);
  {
    const LoopScope loop(b, iteration.trip_count, lock, 1);
    b.type_pinned_variables &= ~(GetVariableBit(value) | GetVariableBit(args.key));
    b.BindLoopHeader(head);
    if (!has_explicit_reads) {
      if (value != kNoLocal) b.RecordAssignment(value, iteration.element);
      if (args.key != kNoLocal) b.RecordAssignment(args.key, iteration.key);
    }
    const Builder::Checkpoint start = b.GetCheckpoint();
    const ScopedOverride iteration_override(b.iteration, has_explicit_reads ? &current : nullptr);
    if (has_explicit_reads) StoreCurrentEntry(b, current, args);
    if (iteration.is_mutable && b.random.DrawChance(30)) EmitStatement(b, EmitSetValue);
    EmitLoopBody(b, iteration, args);
    if (iteration.is_mutable && b.random.DrawChance(85)) EmitStatement(b, EmitSetValue);
    b.BindLabel(loop.next());
    has_explicit_reads ? b.EmitLoop(Op::kIterNext, current, head)
                       : b.EmitLoop(Op::kLIterNext, args, base, head);
    b.EmitJump(Op::kJmp, done);
    b.AddHandler(start, handler);
    b.BindLabel(handler);
    b.EmitIteratorFrees(args.iterator, args.iterator + 1);
    b.Emit(Op::kThrow);
    b.BindLabel(loop.exit());
  }
  b.BindLabel(done);
  if (b.random.DrawChance(30)) EmitVariableDump(b, 2);
}

void EmitLoopOverCopy(Builder& b, IterationSource iteration) {
  const Temporary base(b);
  iteration.line = b.Emit(Op::kIterBase).line();
  base.EmitStore();
  EmitIteratorLoop(b, base.local(), iteration);
  if (b.random.DrawChance(60)) b.EmitLocal(Op::kUnsetL, base.local());
}

bool EmitContainerForeach(Builder& b) {
  if (!CanLoop(b)) return false;
  LocalId variable = b.random.DrawChance(60) ? b.FindVariable(kContainer) : kNoLocal;
  if (variable == kNoLocal && b.random.DrawChance(50)) {
    variable = b.ChooseTarget(b.type_pinned_variables);
    const ScopedOverride opaque_percent(b.opaque_percent, b.random.PickOneOf({0U, 50U}));
    if (variable != kNoLocal) b.EmitStore(variable, PushExpression(b, kArray));
  }
  const Type base = variable != kNoLocal ? ReadVariable(b, variable) : PushOperand(b, kContainer);
  const Type container = base.only(kContainer) ? base.only(kContainer) : kVec;
  IterationSource iteration = DescribeContainer(b.state, container);
  iteration.source = variable;
  if (variable == kNoLocal || !base.is(kArray) || !b.IsWritable(variable) ||
      !b.state.HasFeature(Feature::kPost4165Forms) ||
      !b.state.ShouldUse(Feature::kNonCanonicalBytecode, 25)) {
    EmitLoopOverCopy(b, iteration);
    return true;
  }
  iteration.line = b.Emit(Op::kIterBase).line();
  b.EmitStore(variable, base);
  EmitIteratorLoop(b, variable, iteration);
  return true;
}

// Emits a loop that replaces the elements of a vec or a dict in place, and then uses the result.
bool EmitMappingLoop(Builder& b) {
  if (!CanLoop(b)) return false;
  const ValueKindMask layout = b.state.ChooseValueKind(kVec | kDict);
  const Type pushed = PushExpression(b, layout);
  // IterSetValue requires that kind, so it cannot depend on an inferred type.
  EmitCastToKind(b, layout);
  const Type container = pushed.is(layout) ? pushed : layout;
  IterationSource source = DescribeContainer(b.state, container);
  source.is_mutable = true;
  source.line = b.Emit(Op::kIterBase).line();
  const Temporary fallback_local(b);
  const LocalId variable =
      b.random.DrawChance(60) ? b.ChooseTarget(b.type_pinned_variables) : kNoLocal;
  if (variable != kNoLocal) {
    b.EmitStore(variable, layout);
  } else {
    fallback_local.EmitStore();
  }
  const LocalId base = variable != kNoLocal ? variable : fallback_local.local();
  EmitIteratorLoop(b, base, source);
  EmitVarDump(b, [&] { b.EmitLocal(Op::kCGetL, base); });
  return true;
}

// Returns the innermost enclosing iteration, sometimes the next one, or null.
const Iteration* ChooseIteration(Builder& b) {
  const Iteration* innermost = b.iteration;
  return innermost != nullptr && innermost->outer != nullptr && b.random.DrawChance(30)
             ? innermost->outer
             : innermost;
}

// Reads the current key or value of an enclosing loop again.
Type PushCurrentEntry(Builder& b, Type expected_type) {
  const Iteration* current = ChooseIteration(b);
  if (current == nullptr) return {};
  const bool reads_key = current->args.with_keys && b.random.DrawChance(40);
  const Type type = reads_key ? current->key : current->element;
  if (!b.state.IsSubtype(type, expected_type)) return {};
  b.EmitIteratorAccess(reads_key ? Op::kIterGetKey : Op::kIterGetValue, *current);
  b.may_throw |= current->runs_code;
  return type;
}

bool DumpCurrentEntry(Builder& b) {
  const Type type = PushCurrentEntry(b, kAny);
  if (type) ConsumeValue(b, type);
  return static_cast<bool>(type);
}

constexpr ExpressionGenerator kIteratorExpressions[] = {
    {PushCurrentEntry, kAny, Feature::kIterators, 8, HhvmVersion::k2026}};

constexpr StatementGenerator kIteratorStatements[] = {
    {EmitContainerForeach, Feature::kIterators, 16, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitMappingLoop, Feature::kIterators, 4, kNeedsBlockDepth | kNeedsEmptyStack,
     HhvmVersion::k2026},
    {DumpCurrentEntry, Feature::kIterators, 10, 0, HhvmVersion::k2026},
};

}  // namespace

void EmitForeach(Builder& b, Type key, Type element, uint32_t trip_count) {
  EmitLoopOverCopy(b,
                   {.key = key, .element = element, .trip_count = trip_count, .runs_code = true});
}

constinit const CodeGeneratorTable kIteratorGenerators = {
    kIteratorExpressions, {}, kIteratorStatements};

}  // namespace hhfuzz::gen
