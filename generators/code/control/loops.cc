// Counted loops. Each terminates because it counts in a local that its body cannot write.

#include "generators/code/control/loops.h"

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// A loop counter that starts at zero, in a variable or a temporary.
class LoopCounter {
 public:
  explicit LoopCounter(Builder& b)
      : b_(b), fallback_local_(b), limit_(b.random.PickOneOf({1U, 2U, 2U, 2U, 3U})) {
    local_ = b.random.DrawChance(75) ? b.ChooseTarget(b.type_pinned_variables) : kNoLocal;
    b.EmitInt(0);
    if (local_ != kNoLocal) {
      b.EmitStore(local_, Type::MakeSmallInt(1));
    } else {
      local_ = fallback_local_.local();
      fallback_local_.EmitStore();
    }
  }

  uint32_t limit() const { return limit_; }
  uint32_t lock() const { return local_ == fallback_local_.local() ? 0 : GetVariableBit(local_); }

  void PushIsBelowLimit() const {
    b_.EmitLocal(Op::kCGetL, local_);
    CompareWithLimit();
  }
  void EmitIncrement() const {
    const IncDecOp op = b_.random.PickOneOf({IncDecOp::kPreInc, IncDecOp::kPostInc});
    b_.EmitLocal(Op::kIncDecL, local_).set_subop(op);
    b_.Emit(Op::kPopC);
  }
  void EmitBackEdge(Label head) const {
    b_.EmitLocal(Op::kIncDecL, local_).set_subop(IncDecOp::kPreInc);
    CompareWithLimit();
    b_.EmitJump(Op::kJmpNZ, head);
  }

 private:
  void CompareWithLimit() const {
    MaybeMakeOpaque(b_, 25, [&] { b_.EmitInt(limit_); }, [&] { b_.EmitInt(0); });
    b_.Emit(Op::kLt);
  }

  Builder& b_;
  Temporary fallback_local_;
  uint32_t limit_;
  LocalId local_;
};

// Assigns a variable a different type on each iteration, so that the analysis needs several
// iterations to converge.
bool EmitLoopCarriedTypeChange(Builder& b) {
  const LocalId variable = b.FindWritable(kAny);
  if (variable == kNoLocal) return false;
  const LocalId other = b.FindVariable(kAny);
  const Type type = b.GetVariableType(other);
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 25) {
    b.EmitStore(variable, ReadVariable(b, other));
    if (b.IsWritable(other)) b.EmitStore(other, PushNewValue(b, kPlainData));
  } else if (selector < 70) {
    ReadVariable(b, other);
    b.EmitPopping(Op::kNewVec, 1);
    b.EmitStore(variable, MakeSingletonType(b.state, kVec, type));
  } else {
    b.Emit(Op::kNewDictArray).set_count(1);
    PushLeaf(b, kArrayKey);
    ReadVariable(b, other);
    b.Emit(Op::kAddElemC);
    b.EmitStore(variable, kDict);
  }
  return true;
}

bool EmitCountedLoop(Builder& b) {
  if (!CanLoop(b)) return false;
  const LoopCounter counter(b);
  const LoopScope loop(b, counter.limit(), counter.lock());
  const Label head = b.CreateLabel();
  const bool tests_first = b.random.DrawChance(35);
  b.BindLoopHeader(head);
  if (tests_first) {
    counter.PushIsBelowLimit();
    b.EmitJump(Op::kJmpZ, loop.exit(), 0);
  }
  if (b.random.DrawChance(20)) EmitStatement(b, EmitLoopCarriedTypeChange);
  EmitBlock(b);
  b.BindLabel(loop.next());
  if (tests_first) {
    counter.EmitIncrement();
    b.AddEdge(loop.exit(), 100);
    b.EmitJump(Op::kJmp, head);
  } else {
    counter.EmitBackEdge(head);
  }
  b.BindLabel(loop.exit());
  return true;
}

// Emits a loop with two entry points, neither of which dominates the other.
bool EmitIrreducibleLoop(Builder& b) {
  if (!CanLoop(b)) return false;
  const LoopCounter counter(b);
  const LoopScope loop(b, counter.limit(), counter.lock());
  const Label head = b.CreateLabel();
  const Label middle = b.CreateLabel();
  const Condition condition = PushCondition(b);
  EmitBranch(b, condition, true, middle);
  b.BindLoopHeader(head);
  EmitBlock(b);
  b.BindLabel(middle);
  EmitBlock(b);
  b.BindLabel(loop.next());
  counter.EmitBackEdge(head);
  b.BindLabel(loop.exit());
  return true;
}

// Emits a loop whose back edge is in an exception handler.
bool EmitRetryLoop(Builder& b) {
  if (!CanLoop(b) || b.error_policy == ErrorPolicy::kNoErrors) return false;
  const LoopCounter counter(b);
  const LoopScope loop(b, counter.limit(), counter.lock());
  const Label head = b.CreateLabel();
  const Label handler = b.CreateLabel();
  b.BindLoopHeader(head);
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitBlock(b);
  PushThrowable(b);
  b.Emit(Op::kThrow);
  b.AddHandler(start, handler);
  b.BindLabel(handler);
  EmitExceptionReport(b);
  b.BindLabel(loop.next());
  counter.EmitBackEdge(head);
  b.BindLabel(loop.exit());
  return true;
}

// Emits a loop whose accumulator stays on the stack across iterations.
Type PushStackAccumulator(Builder& b, Type expected_type) {
  if (!CanLoop(b) || b.state.is_over_budget()) return {};
  PushExpression(b, expected_type);
  const LoopCounter counter(b);
  const LoopScope loop(b, counter.limit(), counter.lock());
  const Label head = b.CreateLabel();
  b.BindLoopHeader(head);
  PushLeaf(b, expected_type);
  b.Emit(expected_type.is(kString) ? Op::kConcat
                                   : b.random.PickOneOf({Op::kAdd, Op::kSub, Op::kMul}));
  counter.EmitBackEdge(head);
  return expected_type.kinds;
}

constexpr ExpressionGenerator kLoopExpressions[] = {
    {PushStackAccumulator, kNum | kString, Feature::kNonCanonicalBytecode, 1}};
constexpr StatementGenerator kLoopStatements[] = {
    {EmitCountedLoop, Feature::kLoops, 14, kNeedsBlockDepth},
    {EmitIrreducibleLoop, Feature::kNonCanonicalBytecode, 3, kNeedsBlockDepth},
    {EmitRetryLoop, Feature::kNonCanonicalBytecode, 1, kNeedsBlockDepth | kNeedsEmptyStack},
};

}  // namespace

constinit const CodeGeneratorTable kLoopGenerators = {kLoopExpressions, {}, kLoopStatements};

}  // namespace hhfuzz::gen
