// Stack code that corresponds to no expression tree: random operations on the stack and on a few
// variables, with forward jumps at any stack depth. It exercises peephole rules, local equivalences
// and dead-cell elimination.

#include <algorithm>
#include <array>

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// The inferred types of the cells that StackCodeEmitter has pushed. The empty type denotes an
// Uninit cell.
struct StackModel {
  static constexpr uint32_t kMaxDepth = 5;
  std::array<Type, kMaxDepth> types;
  uint32_t depth = 0;
};

class StackCodeEmitter {
 public:
  explicit StackCodeEmitter(Builder& b) : b_(b), random_(b.random) {}

  void Run() {
    using Step = bool (StackCodeEmitter::*)();
    static constexpr Step kSteps[] = {
        &StackCodeEmitter::PushValue,          &StackCodeEmitter::PushValue,
        &StackCodeEmitter::EmitLoad,           &StackCodeEmitter::EmitLoad,
        &StackCodeEmitter::EmitLoad,           &StackCodeEmitter::EmitDup,
        &StackCodeEmitter::EmitStore,          &StackCodeEmitter::EmitStore,
        &StackCodeEmitter::EmitStore,          &StackCodeEmitter::EmitPop,
        &StackCodeEmitter::EmitUnaryOp,        &StackCodeEmitter::EmitUnaryOp,
        &StackCodeEmitter::EmitBinaryOp,       &StackCodeEmitter::EmitBinaryOp,
        &StackCodeEmitter::EmitVariadicOp,     &StackCodeEmitter::EmitForwardBranch,
        &StackCodeEmitter::EmitForwardBranch,  &StackCodeEmitter::BindPendingLabel,
        &StackCodeEmitter::BindPendingLabel,   &StackCodeEmitter::EmitUninitCell,
        &StackCodeEmitter::EmitMemberAccess,   &StackCodeEmitter::EmitLocalOp,
        &StackCodeEmitter::EmitNestedStatement};
    for (uint32_t remaining_attempts = random_.DrawBetween(10, 36); remaining_attempts > 0;
         --remaining_attempts)
      (this->*random_.PickFrom(kSteps))();
    while (pending_count_ > 0) BindPendingLabel();
    while (cells_.depth > 0) EmitPop();
  }

 private:
  struct PendingLabel {
    Label label;
    StackModel cells;
  };

  bool can_push() const { return cells_.depth < StackModel::kMaxDepth; }
  Type& GetCell(uint32_t distance = 0) { return cells_.types[cells_.depth - 1 - distance]; }
  // Whether each of the top `count` cells is a value of `kinds`.
  bool HasValuesOnTop(uint32_t count, ValueKindMask kinds = kAny) {
    for (uint32_t i = 0; i < count; ++i) {
      if (i >= cells_.depth || !GetCell(i).is(kinds)) return false;
    }
    return true;
  }
  bool ReplaceTop(uint32_t count, Type result) {
    cells_.depth -= count;
    cells_.types[cells_.depth++] = result;
    return true;
  }

  bool PushValue() {
    const ScopedOverride opaque_percent(b_.opaque_percent, 35);
    return can_push() &&
           ReplaceTop(0, PushNewValue(b_, random_.DrawChance(80) ? kScalar : kPlainData));
  }

  bool EmitLoad() {
    const LocalId variable = can_push() ? b_.FindOperand(kAny) : kNoLocal;
    if (variable == kNoLocal) return PushValue();
    const Type type = b_.GetVariableType(variable).without(kUnset).with(
        b_.GetVariableType(variable).is(kUnset) ? kNull : 0);
    const uint32_t selector = random_.DrawBelow(100);
    if (selector < 25 && HasValuesOnTop(1)) {
      b_.EmitLocal(Op::kCGetL2, variable);
      const Type top = GetCell();
      return ReplaceTop(1, type) && ReplaceTop(0, top);
    }
    const bool moves = selector < 45 && b_.IsCertainlySet(variable) && IsAssignable(variable);
    b_.EmitLocal(moves ? Op::kPushL : selector < 80 ? Op::kCGetL : Op::kCGetQuietL, variable);
    if (moves) b_.RecordAssignment(variable, kUnset);
    return ReplaceTop(0, type);
  }

  bool IsAssignable(LocalId variable) const {
    return ((b_.locked_variables | b_.type_pinned_variables) & GetVariableBit(variable)) == 0;
  }

  bool EmitDup() {
    if (!can_push() || !HasValuesOnTop(1)) return false;
    b_.Emit(Op::kDup);
    return ReplaceTop(0, GetCell());
  }

  bool EmitStore() {
    const LocalId variable =
        random_.DrawChance(60)
            ? b_.FindVariable(kAny | kUnset, b_.locked_variables | b_.type_pinned_variables)
            : b_.ChooseTarget(b_.type_pinned_variables);
    if (variable == kNoLocal || !HasValuesOnTop(1)) return false;
    const bool pops = random_.DrawChance(50);
    b_.EmitLocal(pops ? Op::kPopL : Op::kSetL, variable);
    b_.RecordAssignment(variable, GetCell());
    if (pops) --cells_.depth;
    return true;
  }

  bool EmitPop() {
    if (cells_.depth == 0) return false;
    if (GetCell()) {
      ConsumeValue(b_, random_.DrawChance(40) ? GetCell() : Type());
    } else {
      b_.Emit(Op::kPopU);
    }
    --cells_.depth;
    return true;
  }

  bool EmitUnaryOp() {
    if (!HasValuesOnTop(1)) return false;
    const Op op = random_.PickOneOf({Op::kNot, Op::kNot, Op::kCastBool, Op::kIsTypeC, Op::kIsTypeC,
                                     Op::kCastInt, Op::kCastString});
    if (op == Op::kCastString && !HasValuesOnTop(1, kScalar)) return false;
    Instr& instr = b_.Emit(op);
    if (op == Op::kIsTypeC)
      instr.set_subop(random_.DrawChance(50) ? IsTypeOp::kNull
                                             : random_.PickEnumUpTo(IsTypeOp::kStr));
    b_.may_throw |= op == Op::kCastInt && !HasValuesOnTop(1, kPlainData);
    return ReplaceTop(1, op == Op::kCastInt ? kInt : op == Op::kCastString ? kString : kBool);
  }

  bool EmitBinaryOp() {
    if (!HasValuesOnTop(2)) return false;
    if (HasValuesOnTop(2, kNum) && random_.DrawChance(50)) {
      const Op op = random_.PickOneOf({Op::kAdd, Op::kSub, Op::kMul, Op::kLt});
      b_.Emit(op);
      return ReplaceTop(2, op == Op::kLt ? kBool : kNum);
    }
    if (HasValuesOnTop(2, kScalar) && random_.DrawChance(40) &&
        HasValuesOnTop(2, ChooseConcatenatedKinds(b_))) {
      b_.may_throw |= !HasValuesOnTop(2, kArrayKey);
      b_.Emit(Op::kConcat);
      return ReplaceTop(2, kString);
    }
    b_.Emit(random_.PickOneOf({Op::kSame, Op::kSame, Op::kNSame, Op::kEq, Op::kNeq}));
    return ReplaceTop(2, kBool);
  }

  bool EmitVariadicOp() {
    const uint32_t count = random_.DrawBetween(1, 3);
    if (!HasValuesOnTop(count)) return false;
    if (count == 3 && random_.DrawChance(50)) {
      b_.Emit(Op::kSelect);
      return ReplaceTop(3, b_.state.JoinTypes(GetCell(1), GetCell(2)));
    }
    const bool is_string = count > 1 && HasValuesOnTop(count, kArrayKey) && random_.DrawChance(50);
    b_.EmitPopping(is_string ? Op::kConcatN : Op::kNewVec, count);
    return ReplaceTop(count,
                      is_string ? kString : MakeSingletonType(b_.state, kVec, GetCell(count - 1)));
  }

  bool EmitUninitCell() {
    if (HasValuesOnTop(1) && cells_.depth > 1 && !GetCell(1)) {
      b_.Emit(Op::kPopU2);
      return ReplaceTop(2, GetCell());
    }
    if (!can_push() || random_.DrawChance(40)) return false;
    b_.Emit(Op::kNullUninit);
    return ReplaceTop(0, {});
  }

  // Emits a member sequence whose base and key are stack cells at any depth, without popping them.
  bool EmitMemberAccess() {
    if (cells_.depth == 0 || !can_push()) return false;
    const uint32_t base = random_.DrawBelow(cells_.depth);
    const uint32_t slot = random_.DrawBelow(cells_.depth);
    if (!GetCell(base).is(kArray | kNull) || !GetCell(slot)) return false;
    const bool writes = base > 0 && HasValuesOnTop(1) && random_.DrawChance(50);
    const MemberKey key =
        GetCell(slot).is(kArrayKey) ? MemberKey::OfSlot(KeyKind::kEC, slot) : MemberKey::OfInt(0);
    b_.Emit(Op::kBaseC).set_stack_slot(base).set_subop(writes ? MOpMode::kDefine : MOpMode::kNone);
    Instr& instr = b_.EmitPopping(writes ? Op::kSetM : Op::kQueryM, 0).set_key(key);
    b_.may_throw |= writes;
    if (writes) return true;
    instr.set_subop(QueryMOp::kCGetQuiet);
    return ReplaceTop(0, kAny);
  }

  // Tests or modifies a variable, of which a stack cell may be a copy.
  bool EmitLocalOp() {
    const LocalId variable = can_push() ? b_.FindVariable(kAny | kUnset) : kNoLocal;
    if (variable == kNoLocal) return false;
    const Type type = b_.GetVariableType(variable);
    const uint32_t selector = IsAssignable(variable) ? random_.DrawBelow(100) : 99;
    if (selector < 30) {
      b_.EmitLocal(Op::kUnsetL, variable);
      b_.RecordAssignment(variable, kUnset);
      return true;
    }
    if (selector < 70 && type.is(kNum)) {
      b_.EmitLocal(Op::kIncDecL, variable).set_subop(random_.PickEnumUpTo(IncDecOp::kPostDec));
      return ReplaceTop(0, type);
    }
    b_.EmitLocal(random_.DrawChance(70) ? Op::kIssetL : Op::kIsUnsetL, variable);
    return ReplaceTop(0, kBool);
  }

  bool EmitNestedStatement() {
    if (random_.DrawChance(60) || b_.state.is_over_budget()) return false;
    const ScopedOverride depth_limit(b_.remaining_block_depth, 0);
    EmitStatement(b_);
    return true;
  }

  bool HasSameUninitCells(const StackModel& other) const {
    bool is_same = other.depth == cells_.depth;
    for (uint32_t i = 0; i < other.depth && is_same; ++i)
      is_same = !other.types[i] == !cells_.types[i];
    return is_same;
  }

  void JoinInto(StackModel& into, const StackModel& from) const {
    for (uint32_t i = 0; i < into.depth; ++i)
      into.types[i] = b_.state.JoinTypes(into.types[i], from.types[i]);
  }

  // Returns a pending label whose stack layout matches `cells_`, or adds one. `pending_` must not
  // be full.
  PendingLabel* FindTarget() {
    for (uint32_t i = 0; i < pending_count_; ++i) {
      if (!HasSameUninitCells(pending_[i].cells) || random_.DrawChance(40)) continue;
      JoinInto(pending_[i].cells, cells_);
      return &pending_[i];
    }
    return &(pending_[pending_count_++] = {b_.CreateLabel(), cells_});
  }

  bool EmitForwardBranch() {
    if (pending_count_ + 1 >= pending_.size()) return false;
    if (HasValuesOnTop(1) && random_.DrawChance(60)) {
      --cells_.depth;
    } else {
      PushOpaqueBool(b_, random_.DrawChance(50));
    }
    const Label target = FindTarget()->label;
    b_.EmitJump(random_.DrawChance(50) ? Op::kJmpZ : Op::kJmpNZ, target);
    return true;
  }

  // Binds a pending label. The preceding code falls through to it, or jumps to another pending
  // label.
  bool BindPendingLabel() {
    if (pending_count_ == 0) return false;
    const uint32_t index = random_.DrawBelow(pending_count_);
    PendingLabel target = pending_[index];
    pending_[index] = pending_[--pending_count_];
    if (remaining_jumps_ > 0 && random_.DrawChance(40)) {
      --remaining_jumps_;
      b_.EmitJump(Op::kJmp, FindTarget()->label);
    } else {
      AdjustStackTo(target.cells);
      JoinInto(target.cells, cells_);
    }
    b_.BindLabel(target.label);
    cells_ = target.cells;
    return true;
  }

  void AdjustStackTo(const StackModel& target) {
    uint32_t shared = 0;
    while (shared < std::min(target.depth, cells_.depth) &&
           !target.types[shared] == !cells_.types[shared])
      ++shared;
    while (cells_.depth > shared) EmitPop();
    while (cells_.depth < target.depth) {
      const bool is_uninit = !target.types[cells_.depth];
      if (is_uninit) b_.Emit(Op::kNullUninit);
      ReplaceTop(0, is_uninit ? Type() : PushLeaf(b_, kScalar));
    }
  }

  Builder& b_;
  DecisionSource& random_;
  StackModel cells_;
  std::array<PendingLabel, 4> pending_{};
  uint32_t pending_count_ = 0;
  uint32_t remaining_jumps_ = 3;
};

bool EmitStackCode(Builder& b) {
  const ScopedOverride recency_override(b.recent_variable_percent, 80);
  const ScopedOverride depth_limit(b.remaining_expression_depth, 0);
  StackCodeEmitter(b).Run();
  if (b.random.DrawChance(50)) EmitVariableDump(b, 2);
  return true;
}

constexpr StatementGenerator kStackCodeStatements[] = {
    {EmitStackCode, Feature::kStackCode, 20, kNeedsBlockDepth}};

}  // namespace

constinit const CodeGeneratorTable kStackCodeGenerators = {{}, {}, kStackCodeStatements};

}  // namespace hhfuzz::gen
