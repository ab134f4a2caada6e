// Applies opcodes to operands of every type, including types for which they throw.

#include "generators/code/data/ill_typed.h"

#include <algorithm>
#include <array>
#include <vector>

#include "bytecode/ir/semantics.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/names.h"

namespace hhfuzz::gen {
namespace {

struct Operator {
  Op op;
  ValueKindMask operand_kinds;  // Other kinds may cause a fatal error.
  ValueKindMask result_kinds;
};
constexpr ValueKindMask kNoObject = kPlainData | kClass | kUnset;
constexpr ValueKindMask kAll = kAny | kUnset;
constexpr Operator kOperators[] = {
    {Op::kNot, kAll, kBool},
    {Op::kCastBool, kAll, kBool},
    {Op::kCastInt, kAll, kInt},
    {Op::kCastDouble, kAll, kDouble},
    {Op::kCastString, kNoObject, kString},
    {Op::kCastVec, kAll, kVec},
    {Op::kCastDict, kAll, kDict},
    {Op::kCastKeyset, kAll, kKeyset},
    {Op::kBitNot, kArrayKey, kArrayKey},
    {Op::kDblAsBits, kAll, kInt},
    {Op::kAdd, kAll, kNum},
    {Op::kSub, kAll, kNum},
    {Op::kMul, kAll, kNum},
    {Op::kDiv, kAll, kNum},
    {Op::kMod, kAll, kInt},
    {Op::kPow, kAll, kNum},
    {Op::kBitAnd, kAll, kArrayKey},
    {Op::kBitOr, kAll, kArrayKey},
    {Op::kBitXor, kAll, kArrayKey},
    {Op::kShl, kAll, kInt},
    {Op::kShr, kAll, kInt},
    {Op::kConcat, kNoObject, kString},
    {Op::kConcat, kNoObject, kString},
    {Op::kCmp, kAll, kInt},
    {Op::kLt, kAll, kBool},
    {Op::kGte, kAll, kBool},
    {Op::kLte, kAll, kBool},
    {Op::kGt, kAll, kBool},
    {Op::kEq, kAll, kBool},
    {Op::kIdx, kNoObject | kCollection, kAny},
    {Op::kArrayIdx, kArray, kAny},
    {Op::kArrayMarkLegacy, kAll, kAny},
    {Op::kPrint, kNoObject, kInt},
    {Op::kIssetG, kNoObject, kBool},
    {Op::kAKExists, kAll, kBool},
};

// Uses `variable` as the key of a new array entry, or of an Idx lookup.
Type PushKeyedBy(Builder& b, LocalId variable) {
  if (variable == kNoLocal) return {};
  b.may_throw = true;
  const Type type = b.GetVariableType(variable);
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 30) {
    const bool has_other = b.random.DrawChance(40);
    if (has_other)
      PushNewValue(b, type.may_be(kArrayKey | kClass) ? type.only(kArrayKey | kClass) : kArrayKey);
    b.EmitLocal(Op::kCGetL, variable);
    b.EmitPopping(Op::kNewKeysetArray, has_other ? 2 : 1);
    return kKeyset;
  }
  PushNewValue(b, selector < 70 ? kDict : kArray);
  b.EmitLocal(Op::kCGetL, variable);
  PushNewValue(b, kScalar);
  b.Emit(selector < 70 ? Op::kAddElemC : Op::kIdx);
  return selector < 70 ? kDict : kAny;
}

// Emits `$x = $x op y`, which differs from `$x op= y` in evaluation order and errors.
void EmitExpandedCompoundAssignment(Builder& b, LocalId variable) {
  const bool is_string = b.random.DrawChance(55);
  PushLeaf(b, is_string ? ChooseStringable(b) : kNum);
  b.EmitLocal(Op::kCGetL2, variable);
  b.Emit(is_string ? Op::kConcat : b.random.PickOneOf({Op::kAdd, Op::kSub, Op::kMul, Op::kBitOr}));
  b.EmitStore(variable, is_string ? kString : kNum);
  b.may_throw = true;
}

// Emits a member sequence with keys of any kind, whatever the type of the base variable.
class UntypedMemberAccess {
 public:
  UntypedMemberAccess(Builder& b, LocalId variable)
      : b_(b),
        variable_(variable),
        type_(b.GetVariableType(variable)),
        allows_fatal_(b.error_policy == ErrorPolicy::kAllowFatal) {}

  bool Emit() {
    if (!ChooseAccess()) return false;
    const bool is_on_stack = !type_.may_be(kUnset) && b_.random.DrawChance(20);
    if (is_on_stack) b_.EmitLocal(Op::kCGetL, variable_);
    cells_ = is_on_stack ? 1 : 0;
    for (uint32_t i = 0; i < length_; ++i) PushKeyAt(i);
    if (InfoOf(op_).fixed_inputs != 0) PushLeaf(b_, op_ == Op::kSetM ? kAny : kPlainData);
    const uint32_t depth = cells_ + InfoOf(op_).fixed_inputs;
    if (is_on_stack) {
      b_.Emit(Op::kBaseC).set_stack_slot(depth - 1).set_subop(mode_);
    } else {
      Instr& base = b_.EmitLocal(Op::kBaseL, variable_).set_subop(mode_);
      if (writes() && last_property_ == kNone && b_.state.ShouldUse(Feature::kReadonly, 40)) {
        base.set_readonly_op(ReadonlyOp::kCheckROCOW);
      }
    }
    for (uint32_t i = 0; i + 1 < length_; ++i)
      b_.Emit(Op::kDim).set_subop(mode_).set_key(GetKeyAt(i, depth));
    EmitFinal(GetKeyAt(length_ - 1, depth), cells_ - (is_on_stack ? 1 : 0));
    if (is_on_stack) ConsumeValue(b_, type_);
    if (writes() && !is_on_stack && b_.random.DrawChance(60)) EmitVariableDump(b_, 1);
    b_.may_throw = true;
    return true;
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  bool writes() const { return op_ != Op::kQueryM; }

  bool ChooseAccess() {
    DecisionSource& random = b_.random;
    op_ = random.PickOneOf({Op::kQueryM, Op::kQueryM, Op::kQueryM, Op::kSetM, Op::kSetM,
                            Op::kSetOpM, Op::kIncDecM, Op::kUnsetM});
    if (!b_.IsWritable(variable_)) op_ = Op::kQueryM;
    query_ = random.PickEnumUpTo(QueryMOp::kIsset);
    mode_ = op_ == Op::kUnsetM          ? MOpMode::kUnset
            : writes()                  ? MOpMode::kDefine
            : query_ == QueryMOp::kCGet ? MOpMode::kWarn
                                        : MOpMode::kNone;
    // The base kinds for which an element access is a fatal error: objects and, for most writes,
    // strings and pointers.
    const ValueKindMask fatal = allows_fatal_ ? 0
                                : writes()    ? kAny & ~(kContainer | kNull | kBool | kNum)
                                              : kAny & ~(kPlainData | kCollection | kClass);
    const uint32_t requested_length = random.PickOneOf({1U, 1U, 1U, 2U, 2U, 3U});
    for (Type base = type_; length_ < requested_length; ++length_) {
      const bool must_be_property = base.may_be(fatal);
      if (must_be_property && (base.may_be(kCallable) || length_ > 0)) break;
      kinds_[length_] = ChooseKind(must_be_property || random.DrawChance(15));
      if (MemberKey{kinds_[length_]}.is_property()) last_property_ = length_;
      base = base.may_be(kContainer) ? b_.state.GetElementType(base.only(kContainer)) : kNull;
    }
    if (op_ == Op::kUnsetM && last_property_ + 1 == length_ &&
        b_.state.semantics->unset_requires_element_key) {
      op_ = Op::kSetM;
      mode_ = MOpMode::kDefine;
    }
    return length_ > 0;
  }

  KeyKind ChooseKind(bool is_property) {
    DecisionSource& random = b_.random;
    if (is_property)
      return random.PickOneOf<KeyKind>(
          {KeyKind::kPT, KeyKind::kPC, writes() ? KeyKind::kPT : KeyKind::kQT});
    return random.PickOneOf<KeyKind>({KeyKind::kEI, KeyKind::kEI, KeyKind::kET, KeyKind::kEC,
                                      KeyKind::kEC, KeyKind::kEL,
                                      mode_ == MOpMode::kDefine ? KeyKind::kW : KeyKind::kEI});
  }

  void PushKeyAt(uint32_t step) {
    GeneratorState& state = b_.state;
    const KeyKind kind = kinds_[step];
    // A write at a large offset would pad a string to that length.
    const bool must_be_small = writes() && allows_fatal_;
    const LocalId local =
        kind == KeyKind::kEL && !must_be_small ? b_.FindVariable(kAny | kUnset) : kNoLocal;
    const auto literal_index =
        static_cast<LiteralIndex>(b_.random.DrawBetween(kZeroLiteralIndex, kZeroLiteralIndex + 3));
    if (local != kNoLocal) {
      keys_[step] = MemberKey::OfLocal(kind, b_.func.named(local));
    } else if (kind == KeyKind::kEI) {
      keys_[step] = MemberKey::OfInt(GetIntLiteral(literal_index - 1));
    } else if (kind == KeyKind::kW) {
      keys_[step] = {.kind = kind};
    } else if (MemberKey{kind}.has_name()) {
      keys_[step] = MemberKey::OfName(kind, state.names.GetStringLiteral(literal_index));
    } else {
      if (kind == KeyKind::kPC || must_be_small) {
        PushOpaqueTyped(b_, {state.ChooseValueKind(kNum | kString), 0, literal_index});
      } else {
        PushLeaf(b_, b_.random.DrawChance(50) ? kArrayKey : kAny);
      }
      keys_[step] = MemberKey::OfSlot(kind == KeyKind::kPC ? kind : KeyKind::kEC, cells_++);
    }
  }

  MemberKey GetKeyAt(uint32_t step, uint32_t depth) const {
    MemberKey key = keys_[step];
    if (key.has_slot()) key.payload = depth - 1 - key.slot();
    if (writes() && step == last_property_ && step + 1 < length_)
      key.readonly = ReadonlyOp::kCheckMutROCOW;
    return key;
  }

  void EmitFinal(MemberKey key, uint32_t popped) {
    Instr& instr = b_.EmitPopping(op_, popped).set_key(key);
    if (op_ == Op::kQueryM) instr.set_subop(query_);
    if (op_ == Op::kSetOpM) instr.set_subop(b_.random.PickEnumUpTo(SetOpOp::kSrEqual));
    if (op_ == Op::kIncDecM) instr.set_subop(b_.random.PickEnumUpTo(IncDecOp::kPostDec));
    if (op_ != Op::kUnsetM) ConsumeValue(b_, !writes() || b_.random.DrawChance(30) ? kAny : Type());
  }

  Builder& b_;
  LocalId variable_;
  Type type_;
  bool allows_fatal_;
  Op op_ = Op::kQueryM;
  QueryMOp query_ = QueryMOp::kCGet;
  MOpMode mode_ = MOpMode::kNone;
  std::array<KeyKind, 3> kinds_{};
  std::array<MemberKey, 3> keys_{};
  uint32_t length_ = 0;
  uint32_t last_property_ = kNone;
  uint32_t cells_ = 0;
};

// Whether `op` pops and pushes only values, has only names and sub-operations as immediates, is
// valid in any function, and has no unchecked precondition.
bool IsContextFree(Op op) {
  constexpr Op kContextDependent[] = {
      Op::kContValid,    Op::kContKey,  Op::kContCurrent,    Op::kContGetReturn,
      Op::kContCheck,    Op::kBareThis, Op::kCheckClsRGSoft, Op::kCheckClsReifiedGenericMismatch,
      Op::kGetClsRGProp, Op::kNewCol,   Op::kColFromArray,   Op::kResolveMethCaller};
  const OpInfo& info = InfoOf(op);
  const auto is_drawable = [](Imm imm) {
    return IsSubop(imm) || imm == Imm::kFuncName || imm == Imm::kMethodName ||
           imm == Imm::kConstantName || imm == Imm::kClassName;
  };
  return info.flags == 0 && info.inputs.find_first_not_of('C') == absl::string_view::npos &&
         std::ranges::all_of(info.immediates(), is_drawable) &&
         !std::ranges::contains(kContextDependent, op);
}

std::vector<Op> ListContextFreeOpcodes(HhvmVersion instruction_set) {
  // Today's interpreter does not check the operands of these.
  constexpr OpSet kUncheckedIn2026 = {Op::kSetImplicitContextByValue, Op::kVerifyRetTypeTS};
  std::vector<Op> found;
  for (int number = 0; number < kOpCount; ++number) {
    const auto op = static_cast<Op>(number);
    const bool is_unchecked =
        instruction_set == HhvmVersion::k2026 && kUncheckedIn2026.contains(op);
    if (HasOpcode(instruction_set, op) && IsContextFree(op) && !is_unchecked) found.push_back(op);
  }
  return found;
}

const std::vector<Op>& GetContextFreeOpcodes(const GeneratorState& state) {
  static const std::vector<Op> opcodes[] = {ListContextFreeOpcodes(HhvmVersion::k2024),
                                            ListContextFreeOpcodes(HhvmVersion::k2026)};
  return opcodes[state.HasFeature(Feature::k2026Forms) ? 1 : 0];
}

// Returns the kinds of the top operand whose contents `op` assumes to be type structures.
ValueKindMask GetStructureOperandKinds(const GeneratorState& state, Op op) {
  if (!state.semantics->type_structure_operands_are_valid) return 0;
  if (op == Op::kIsTypeStructC) return kDict;
  return op == Op::kRecordReifiedGeneric ? kVec : 0;
}

// Emits a context-free opcode on arbitrary operands. Most cause a fatal error, so this requires
// ErrorPolicy::kAllowFatal.
bool EmitArbitraryOpcode(Builder& b) {
  if (b.error_policy != ErrorPolicy::kAllowFatal) return false;
  GeneratorState& state = b.state;
  const Op op = b.random.PickFrom(GetContextFreeOpcodes(state));
  const OpInfo& info = InfoOf(op);
  for (uint32_t i = 0; i < info.fixed_inputs; ++i) {
    const ValueKindMask excluded =
        i + 1 == info.fixed_inputs ? GetStructureOperandKinds(state, op) : 0;
    const Type type = b.random.DrawChance(30) ? kClass | kString : kAny & ~excluded;
    // An expression has its requested type only probably, and not on every path.
    (excluded != 0 ? PushNewValue : PushExpression)(b, type);
  }
  Instr& instr = b.Emit(op);
  for (const Imm imm : info.immediates()) {
    if (imm == Imm::kClassName) {
      instr.set_class_name(ChooseAnyClassName(state));
    } else if (imm == Imm::kConstantName) {
      instr.set_name(ChooseRecentName(state, state.members));
    } else if (!IsSubop(imm)) {
      instr.set_name(ChooseRecentName(state, state.func_infos));
    } else if (imm != Imm::kReadonlyOp) {
      instr.set_subop_number(imm, DrawSubopNumber(b.random, state.instruction_set, imm));
    }
  }
  for (uint32_t i = 0; i < info.fixed_outputs; ++i)
    ConsumeValue(b, b.random.DrawChance(70) ? kAny : Type());
  b.may_throw = true;
  return true;
}

constexpr StatementGenerator kIllTypedStatements[] = {
    {EmitUntypedOperator, Feature::kInjectedErrors, 8},
    {EmitUntypedUpdate, Feature::kInjectedErrors, 3},
    {EmitUntypedMemberAccess, Feature::kInjectedErrors, 8},
    {EmitArbitraryOpcode, Feature::kPost4165Forms, 70},
};

}  // namespace

// Applies a random operator to a variable of any type, to cover each pair of operator and operand
// type.
Type PushUntypedOperation(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return {};
  if (b.random.DrawChance(15)) return PushKeyedBy(b, b.FindOperand(kAny));
  const Operator& chosen = b.random.PickFrom(kOperators);
  const ValueKindMask operand_kinds = b.ShouldInjectFatalError() ? kAll : chosen.operand_kinds;
  const LocalId variable = b.FindOperand(operand_kinds & kAny);
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable).without(kUnset);
  const uint32_t inputs = InfoOf(chosen.op).fixed_inputs;
  const auto push_other = [&] {
    PushExpression(
        b, type && b.random.DrawChance(60) ? ChooseSimilarType(b, type) : operand_kinds & kAny);
  };
  const uint32_t order = inputs == 2 ? b.random.DrawBelow(5) : 0;
  if (order >= 2) push_other();
  b.EmitLocal(order == 2 || order == 3 ? Op::kCGetL2 : Op::kCGetL, variable);
  if (inputs == 2 && order < 2) push_other();
  for (uint32_t i = 1; i < inputs && inputs > 2; ++i) PushLeaf(b, kScalar | kClass);
  b.Emit(chosen.op);
  b.may_throw |= !InfoOf(chosen.op).is(OpInfo::kPure);
  return chosen.result_kinds;
}

bool EmitUntypedOperator(Builder& b) {
  const Type result = PushUntypedOperation(b);
  if (!result) return false;
  // The result is often stored back into the operand variable.
  const ScopedOverride recency_override(b.recent_variable_percent, 100);
  const LocalId variable =
      b.random.DrawChance(35)
          ? b.FindVariable(kAny | kUnset, b.locked_variables | b.type_pinned_variables)
          : kNoLocal;
  if (variable != kNoLocal) {
    b.EmitStore(variable, result);
  } else {
    ConsumeValue(b, b.random.DrawChance(80) ? result : Type());
  }
  return true;
}

// Applies `++`, `--` or a compound assignment to a variable of any plain data type.
bool EmitUntypedUpdate(Builder& b) {
  const LocalId variable = b.error_policy != ErrorPolicy::kNoErrors
                               ? b.FindOperand(kPlainData, b.locked_variables)
                               : kNoLocal;
  if (variable == kNoLocal) return false;
  const Type type = b.GetVariableType(variable).without(kUnset);
  if (b.random.DrawChance(30)) {
    EmitExpandedCompoundAssignment(b, variable);
    return true;
  }
  if (b.random.DrawChance(55) || !type) {
    const IncDecOp op = b.random.PickEnumUpTo(IncDecOp::kPostDec);
    b.EmitLocal(Op::kIncDecL, variable).set_subop(op);
  } else {
    const CompoundAssignment update =
        PushCompoundOperand(b, type.only(b.state.ChooseValueKind(type)));
    b.EmitLocal(Op::kSetOpL, variable).set_subop(update.op);
    b.RefineType(variable, b.state.JoinTypes(type, update.result));
  }
  b.Emit(Op::kPopC);
  b.may_throw |= !type.is(kNum);
  return true;
}

bool EmitUseAsKey(Builder& b) {
  const Type type = b.error_policy != ErrorPolicy::kNoErrors
                        ? PushKeyedBy(b, b.FindVariable(kArrayKey | kClass | kNull))
                        : Type();
  if (type) ConsumeValue(b, type);
  return static_cast<bool>(type);
}

bool EmitUntypedMemberAccess(Builder& b) {
  const LocalId variable =
      b.error_policy != ErrorPolicy::kNoErrors ? b.FindOperand(kAny) : kNoLocal;
  return variable != kNoLocal && UntypedMemberAccess(b, variable).Emit();
}

constinit const CodeGeneratorTable kIllTypedGenerators = {{}, {}, kIllTypedStatements};

}  // namespace hhfuzz::gen
