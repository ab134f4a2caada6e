// Code generators that vary what the optimizer can infer about a value, and where the value is
// stored before its use.

#include <algorithm>

#include "bytecode/ir/asserted_type.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/constants.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/members.h"

namespace hhfuzz::gen {
namespace {

Type PushOpaqueValue(Builder& b, Type expected_type) {
  Type type;
  PushLaundered(b, [&] { type = PushExpression(b, expected_type); });
  return type;
}

constexpr ValueKindMask kCastable = kPlainData & ~kNull;

// The optimizer can infer the type of the result, but not its value.
Type PushOpaqueWithCast(Builder& b, Type expected_type) {
  Type type;
  PushLaundered(b, [&] { type = PushLeaf(b, expected_type); });
  EmitCastToKind(b, expected_type.kinds);
  return type;
}

// The optimizer can infer only a class or an interface of the result, as after `as`.
Type PushOpaqueWithInstanceTest(Builder& b, Type expected_type) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return {};
  Type type;
  PushLaundered(b, [&] { type = PushLeaf(b, expected_type); });
  for (uint32_t count = b.random.PickOneOf({1U, 1U, 2U}); count > 0; --count) {
    const StringId name = ChooseEnclosingTypeName(b.state, type);
    if (name == StringId::kNone) break;
    const Label passed = b.CreateLabel();
    b.Emit(Op::kDup);
    b.Emit(Op::kInstanceOfD).set_class_name(name);
    b.EmitJump(Op::kJmpNZ, passed, 100);
    b.Emit(Op::kThrow);
    b.BindLabel(passed);
  }
  return type;
}

// Emits a type assertion. The preceding cast makes it true for any operand.
Type PushAssertedValue(Builder& b, Type expected_type) {
  const Type type = PushExpression(b, expected_type);
  const uint32_t guaranteed_bits = EmitCastToKind(b, expected_type.kinds);
  uint32_t bits = b.random.PickFrom(AssertedTypeNames()).bits;
  if ((guaranteed_bits & ~bits) != 0) bits = guaranteed_bits;
  const Temporary copy(b);
  if (b.random.DrawChance(50)) {
    b.Emit(Op::kAssertRATStk).set_asserted_type({.bits = bits});
    b.Emit(Op::kNop);
  } else {
    copy.EmitStore();
    b.EmitLocal(Op::kAssertRATL, copy.local()).set_asserted_type({.bits = bits});
    copy.EmitMove();
  }
  return type;
}

// Joins two values on the stack. The second is often null, empty, or similar to the first.
Type PushAlternatives(Builder& b, Type expected_type, const Condition& condition) {
  const Label other = b.CreateLabel();
  const Label end = b.CreateLabel();
  const bool when = b.random.DrawChance(b.remaining_expression_depth == 0 ? 50 : 30);
  const bool second_runs = condition.probability == (when ? 100 : 0);
  EmitBranch(b, condition, when, other);
  const Type first = PushExpression(b, expected_type);
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(other);
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 25 && expected_type.may_be(kNull)) {
    expected_type = kNull;
  } else if (selector < 45 && first.is(kArray) && first.is(expected_type.kinds) &&
             expected_type.detail == 0) {
    expected_type = {b.state.ChooseValueKind(first), b.state.shapes.Add({})};
  } else if (selector < 65 && b.state.IsSubtype(first, expected_type)) {
    expected_type = first;
  } else if (selector < 85 && expected_type.detail == 0 && first.is(expected_type.kinds)) {
    expected_type = ChooseRelatedType(b.state, first);
  }
  const Type second = PushLeaf(b, expected_type);
  b.BindLabel(end);
  // JoinTypes() keeps the literal index of its first argument, which should be the executed side.
  return second_runs ? b.state.JoinTypes(second, first) : b.state.JoinTypes(first, second);
}

Condition PushOpaqueCondition(Builder& b) {
  const bool value = b.random.DrawChance(80);
  PushOpaqueBool(b, value);
  return {.value = kBool, .probability = value ? 100U : 0U};
}

Type PushOpaqueTernary(Builder& b, Type expected_type) {
  return PushAlternatives(b, expected_type, PushOpaqueCondition(b));
}

Type PushTernary(Builder& b, Type expected_type) {
  return PushAlternatives(b, expected_type, PushCondition(b));
}

Type PushSelect(Builder& b, Type expected_type) {
  const Type otherwise = PushExpression(b, expected_type);
  const Type then = PushExpression(b, expected_type);
  PushCondition(b);
  b.Emit(Op::kSelect);
  return b.state.JoinTypes(then, otherwise);
}

// Emits `a ?? b` or `a ?: b`.
Type PushCoalesce(Builder& b, Type expected_type) {
  const Label end = b.CreateLabel();
  const LocalId variable = b.FindVariable(expected_type.with(kNull | kUnset));
  Type first;
  if (variable != kNoLocal) {
    b.EmitLocal(Op::kCGetQuietL, variable);
    first = b.GetVariableType(variable);
  } else {
    first = PushExpression(b, expected_type.with(kNull));
  }
  b.Emit(Op::kDup);
  if (b.random.DrawChance(70)) {
    b.Emit(Op::kIsTypeC).set_subop(IsTypeOp::kNull);
    b.Emit(Op::kNot);
  }
  b.EmitJump(Op::kJmpNZ, end);
  b.Emit(Op::kPopC);
  const Type second = PushLeaf(b, expected_type);
  b.BindLabel(end);
  return b.state.JoinTypes(second, first.without(kNull | kUnset));
}

Type PushGlobalConstant(Builder& b, Type expected_type) {
  const Member* constant = ChooseGlobalConstant(b.state, expected_type);
  if (constant == nullptr) return {};
  b.Emit(Op::kCnsE).set_name(b.ShouldInjectFatalError() ? b.state.InternName("MISSING")
                                                        : constant->name);
  return constant->type;
}

Type PushLibraryConstant(Builder& b, Type expected_type) {
  constexpr absl::string_view kInts[] = {"PHP_INT_MAX", "PHP_INT_MIN", "E_WARNING"};
  constexpr absl::string_view kDoubles[] = {"INF", "NAN", "M_PI"};
  b.Emit(Op::kCnsE).set_name(
      b.state.InternName(b.random.PickFrom(expected_type.is(kInt) ? kInts : kDoubles)));
  return expected_type.kinds;
}

Type PushEnumCase(Builder& b, Type expected_type) {
  const Member& member = ChooseEnumCase(b.state, expected_type);
  b.Emit(Op::kClsCnsD).set_name(member.name).set_class_name(member.declaring_class->name);
  return member.type;
}

// Keeps the value on the stack across a statement, which may contain branches and loops.
Type PushLiveAcrossStatement(Builder& b, Type expected_type) {
  if (b.remaining_block_depth == 0 || b.state.is_over_budget()) return {};
  const ScopedOverride depth_limit(b.remaining_block_depth, b.remaining_block_depth - 1);
  const Type type = PushExpression(b, expected_type);
  EmitStatement(b);
  return type;
}

// Pushes and discards other cells around the value.
Type PushWithDeadCells(Builder& b, Type expected_type) {
  const uint32_t form = b.random.DrawBelow(5);
  if (form == 0) b.Emit(Op::kNullUninit);
  const Type type = PushExpression(b, expected_type);
  if (form == 0) {
    b.Emit(Op::kPopU2);
  } else if (form == 1) {
    b.Emit(Op::kNullUninit);
    if (b.state.HasOpcode(Op::kUGetCUNop)) b.Emit(Op::kUGetCUNop);
    b.Emit(Op::kPopU);
  } else if (form == 2) {
    b.Emit(Op::kDup);
    ConsumeValue(b, type);
  } else if (form == 3) {
    ConsumeValue(b, PushExpression(b, kAny));
  } else {
    const Op op =
        b.random.PickOneOf({Op::kNop, Op::kBreakTraceHint, Op::kRaiseClassStringConversionNotice});
    b.Emit(b.state.HasOpcode(op) ? op : Op::kNop);
  }
  return type;
}

// Pushes cells before a branch, and consumes them differently on each side.
bool ShareCellsAcrossBranch(Builder& b) {
  constexpr uint32_t kMaxCells = 3;
  std::array<Type, kMaxCells> cells;  // The empty type denotes an Uninit cell.
  const uint32_t count = b.random.DrawBetween(1, kMaxCells);
  for (uint32_t i = 0; i < count; ++i) {
    if (b.random.DrawChance(15)) {
      b.Emit(Op::kNullUninit);
    } else {
      cells[i] = PushExpression(b, kAny);
    }
  }
  const auto pop_cells = [&](uint32_t from, uint32_t down_to) {
    if (from - down_to >= 2 && cells[from - 1] && cells[from - 2] && b.random.DrawChance(35)) {
      from -= 2;
      b.EmitPopping(Op::kNewVec, 2);
      ConsumeValue(b, b.random.DrawChance(50) ? kVec : Type());
    }
    while (from-- > down_to) {
      if (!cells[from]) {
        b.Emit(Op::kPopU);
      } else {
        ConsumeValue(b, b.random.DrawChance(50) ? cells[from] : Type());
      }
    }
  };
  // The number of cells that remain after the join.
  const uint32_t shared = b.random.DrawBetween(0, count);
  const Label other = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Condition condition = PushCondition(b);
  EmitBranch(b, condition, b.random.DrawChance(50), other);
  pop_cells(count, shared);
  if (b.random.DrawChance(40)) EmitVariableDump(b, 1);
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(other);
  pop_cells(count, shared);
  b.BindLabel(end);
  pop_cells(shared, 0);
  return true;
}

// CGetL2 inserts a variable below the top cell. Either cell may then be unused.
bool EmitCGetL2(Builder& b) {
  const LocalId variable = b.FindOperand(kAny);
  if (variable == kNoLocal) return false;
  const Type top = PushExpression(b, kAny);
  const Type lower_type = b.GetVariableType(variable);
  b.EmitLocal(Op::kCGetL2, variable);

  ConsumeValue(b, b.random.DrawChance(50) ? top : Type());
  ConsumeValue(b, b.random.DrawChance(50) ? lower_type.without(kUnset) : Type());
  return true;
}

// Makes about 64 or 512 locals live at once, to exceed a one-word bit set or an analysis's limit on
// tracked locals.
bool EmitManyLocals(Builder& b) {
  if (!b.is_likely() || b.trip_count > 1 || !b.random.DrawChance(15)) return false;
  const uint32_t count =
      (b.state.ShouldUse(Feature::kLargeValues, 20) ? 508 : 60) + b.random.DrawBelow(10);
  const LocalId first = b.AllocateTemporary();
  PushLeaf(b, kAny);
  for (uint32_t i = 1; i < count; ++i) {
    const LocalId local = b.AllocateTemporary();
    b.EmitLocal(Op::kSetL, local);
    if (b.random.DrawChance(90)) continue;
    b.Emit(Op::kPopC);
    PushNewValue(b, kScalar);
  }
  b.EmitLocal(Op::kPopL, first);
  EmitBlock(b);
  EmitVarDump(b, [&] {
    const uint32_t read = b.random.DrawChance(50) ? 4 : std::min(count, 64U);
    for (uint32_t i = 0; i < read; ++i) b.EmitLocal(Op::kCGetL, first + count - 1 - i);
    b.EmitPopping(Op::kNewVec, read);
  });
  for (uint32_t i = 0; i < count; ++i) b.ReleaseTemporary();
  return true;
}

// Emits the same instructions twice, which gives one callee two call sites, or one closure class
// two creation sites.
bool RepeatStatement(Builder& b) {
  const ScopedOverride depth_limit(b.remaining_block_depth, 0);
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitStatement(b);
  if (b.IsRepeatable(start)) b.EmitCopy(start, b.GetCheckpoint());
  return true;
}

Condition PushAnyCondition(Builder& b) { return {.value = PushExpression(b, kAny)}; }

constexpr ExpressionGenerator kOpaqueValueExpressions[] = {
    {PushOpaqueValue, kAny, Feature::kOpaqueValues, 9},
    {PushOpaqueWithCast, kCastable, Feature::kOpaqueValues, 9},
    {PushOpaqueWithInstanceTest, kObject, Feature::kOpaqueValues, 30},
    {PushAssertedValue, kCastable, Feature::kNonCanonicalBytecode, 1},
    {PushOpaqueTernary, kAny, Feature::kJoins, 12},
    {PushTernary, kAny, Feature::kJoins, 4},
    {PushSelect, kAny, Feature::kNonCanonicalBytecode, 2},
    {PushCoalesce, kAny, Feature::kJoins, 2},
    {PushGlobalConstant, kAny, Feature::kConstants, 3},
    {PushLibraryConstant, kNum, Feature::kConstants, 1},
    {PushEnumCase, kArrayKey, Feature::kEnums, 5},
    {PushLiveAcrossStatement, kAny, Feature::kNonCanonicalBytecode, 3},
    {PushWithDeadCells, kAny, Feature::kNonCanonicalBytecode, 4},
};
constexpr ConditionGenerator kOpaqueValueConditions[] = {
    {PushOpaqueCondition, Feature::kOpaqueValues, 10},
    {PushAnyCondition, Feature::kAlways, 6},
};
constexpr StatementGenerator kOpaqueValueStatements[] = {
    {ShareCellsAcrossBranch, Feature::kNonCanonicalBytecode, 7},
    {EmitCGetL2, Feature::kNonCanonicalBytecode, 2},
    {EmitManyLocals, Feature::kNonCanonicalBytecode, 1, kNeedsBlockDepth},
    {RepeatStatement, Feature::kAlways, 4, kNeedsBlockDepth},
};

}  // namespace

constinit const CodeGeneratorTable kOpaqueValueGenerators = {
    kOpaqueValueExpressions, kOpaqueValueConditions, kOpaqueValueStatements};

}  // namespace hhfuzz::gen
