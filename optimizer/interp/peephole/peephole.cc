#include "optimizer/interp/peephole/peephole.h"

#include <optional>

namespace hhfuzz::opt {
namespace {

bool IsLiteral(Op op) {
  using enum Op;
  static constexpr OpSet kLiterals{kNull, kTrue,   kFalse,  kInt,       kDouble,        kVec,
                                   kDict, kKeyset, kString, kLazyClass, kEnumClassLabel};
  return kLiterals.contains(op);
}

// The rules for an instruction whose result is a constant, and for one whose result is unused.
struct FamilyRules {
  Rule fold;
  Rule drop;
};

FamilyRules RulesFor(Op op) {
  using enum Op;
  if (InfoOf(op).has(Imm::kCall)) {
    if (op == kFCallFuncD || op == kFCallFunc)
      return {Rule::kFoldFunctionCall, Rule::kDropUnusedCall};
    if (op == kFCallCtor) return {Rule::kFoldConstructorCall, Rule::kDropUnusedCall};
    const bool on_object = op == kFCallObjMethod || op == kFCallObjMethodD;
    return {on_object ? Rule::kFoldMethodCall : Rule::kFoldStaticCall, Rule::kDropUnusedCall};
  }
  switch (op) {
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kMod:
    case kPow:
      return {Rule::kFoldArithmetic, Rule::kDropUnusedOperator};
    case kBitAnd:
    case kBitOr:
    case kBitXor:
    case kBitNot:
    case kShl:
    case kShr:
      return {Rule::kFoldBitwise, Rule::kDropUnusedOperator};
    case kConcat:
    case kConcatN:
      return {Rule::kFoldConcat, Rule::kDropUnusedOperator};
    case kSame:
    case kNSame:
      return {Rule::kFoldSame, Rule::kDropUnusedTest};
    case kEq:
    case kNeq:
      return {Rule::kFoldEquality, Rule::kDropUnusedTest};
    case kLt:
    case kLte:
    case kGt:
    case kGte:
    case kCmp:
      return {Rule::kFoldOrdering, Rule::kDropUnusedTest};
    case kNot:
    case kCastBool:
      return {Rule::kFoldTruth, Rule::kDropUnusedTest};
    case kCastInt:
    case kCastDouble:
    case kCastString:
    case kDblAsBits:
      return {Rule::kFoldScalarCast, Rule::kDropUnusedOperator};
    case kCastVec:
    case kCastDict:
    case kCastKeyset:
    case kArrayMarkLegacy:
    case kArrayUnmarkLegacy:
      return {Rule::kFoldArrayCast, Rule::kDropUnusedOperator};
    case kNewVec:
    case kNewKeysetArray:
    case kNewStructDict:
    case kNewDictArray:
      return {Rule::kFoldNewArray, Rule::kDropUnusedArray};
    case kAddElemC:
    case kAddNewElemC:
      return {Rule::kFoldAddElement, Rule::kDropUnusedArray};
    case kIdx:
    case kArrayIdx:
    case kAKExists:
      return {Rule::kFoldLookup, Rule::kDropUnusedMemberRead};
    case kQueryM:
      return {Rule::kFoldMemberRead, Rule::kDropUnusedMemberRead};
    case kCGetS:
    case kIssetS:
      return {Rule::kFoldStaticProperty, Rule::kDropUnusedMemberRead};
    case kIterGetKey:
    case kIterGetValue:
      return {Rule::kFoldLoopElement, Rule::kDropUnusedMemberRead};
    case kCGetL:
    case kCGetQuietL:
      return {Rule::kFoldLocalRead, Rule::kDropUnusedRead};
    case kIssetL:
    case kIsUnsetL:
      return {Rule::kFoldIsset, Rule::kDropUnusedTest};
    case kIsTypeC:
    case kIsTypeL:
      return {Rule::kFoldIsType, Rule::kDropUnusedTest};
    case kInstanceOf:
    case kInstanceOfD:
    case kIsLateBoundCls:
      return {Rule::kFoldInstanceOf, Rule::kDropUnusedTest};
    case kIsTypeStructC:
      return {Rule::kFoldIsExpression, Rule::kDropUnusedTest};
    case kCombineAndResolveTypeStruct:
      return {Rule::kFoldTypeStructure, Rule::kDropUnusedValue};
    case kCnsE:
      return {Rule::kFoldGlobalConstant, Rule::kDropUnusedRead};
    case kClsCns:
    case kClsCnsD:
    case kClsCnsL:
      return {Rule::kFoldClassConstant, Rule::kDropUnusedRead};
    case kClassName:
    case kLazyClassFromClass:
    case kEnumClassLabelName:
    case kMethod:
      return {Rule::kFoldName, Rule::kDropUnusedValue};
    case kOODeclExists:
    case kClassHasReifiedGenerics:
    case kHasReifiedParent:
      return {Rule::kFoldClassQuery, Rule::kDropUnusedTest};
    default:
      return {Rule::kFoldOther, IsLiteral(op) ? Rule::kDropUnusedLiteral : Rule::kDropUnusedValue};
  }
}

}  // namespace

void Peephole::Start(Graph& graph, RewriteController& controller) {
  graph_ = &graph;
  controller_ = &controller;
  out_.clear();
  out_.reserve(graph.nodes.size());
  pending_pops_.clear();
}

Node Peephole::MakeNodeLike(const Node& model, Instr instr) const {
  Node node = model;
  node.instr = instr.set_line(model.instr.line());
  node.pops = PopCount(*graph_->pool, *graph_->func, instr);
  node.pushes = PushCount(*graph_->func, instr);
  return node;
}

void Peephole::Rewind(size_t count, Node replacement) {
  out_.resize(out_.size() - count);
  Append(replacement);
}

void Peephole::Append(const Node& node) {
  const Op op = node.instr.op();
  if (op == Op::kPopC || op == Op::kPopU) {
    pending_pops_.push_back(op);
    return PopPending(node);
  }
  if (IsLiteral(op) || op == Op::kNullUninit) return out_.push_back(node);
  if (node.effect_free && node.pushes == 1 && node.result.IsConstant()) {
    out_.push_back(node);
    if (FoldConstant()) return;
    out_.pop_back();
  }
  if (!Combine(node)) out_.push_back(node);
}

size_t Peephole::RemovableCount() const {
  const Node& node = PeekOutput();
  const OpInfo& info = node.instr.info();
  if (!node.effect_free || node.pushes != 1 || info.is(OpInfo::kWritesLocal)) return 0;
  if (info.is(OpInfo::kMemberFinal)) {
    if (node.instr.op() != Op::kQueryM) return 0;
    for (size_t count = 1; PeekOutput(count).effect_free; ++count) {
      const OpInfo& earlier = PeekOutput(count).instr.info();
      if (earlier.is(OpInfo::kMemberBase)) return count + 1;
      if (!earlier.is(OpInfo::kMemberStep)) break;
    }
    return 0;
  }
  if (info.is(OpInfo::kControlFlow)) {
    return info.has(Imm::kCall) && graph_->func->call_of(node.instr).eager_target == kNoInstr ? 1
                                                                                              : 0;
  }
  // No pop takes a cell that may or may not be uninit.
  const bool has_unknown_flavor =
      info.inputs == "X" || info.outputs == "X" || (info.variable_input == '?' && node.pops != 0);
  return has_unknown_flavor ? 0 : 1;
}

// The inputs of what is removed are left to be popped.
void Peephole::Remove(size_t count) {
  const Node& node = out_.back();
  const absl::string_view inputs = node.instr.info().inputs;
  for (uint32_t i = 0; i < node.pops; ++i) {
    pending_pops_.push_back(i < inputs.size() && inputs[i] == 'U' ? Op::kPopU : Op::kPopC);
  }
  out_.resize(out_.size() - count);
}

bool Peephole::FoldConstant() {
  const size_t count = RemovableCount();
  if (count == 0) return false;
  const Node node = out_.back();
  const std::optional<Instr> literal = constant_folder_.InstrFor(node.result);
  if (!literal.has_value() || !Allow(RulesFor(node.instr.op()).fold, node)) return false;
  Remove(count);
  PopPending(node);
  out_.push_back(MakeNodeLike(node, *literal));
  return true;
}

bool Peephole::AbsorbPop(const Node& cause) {
  const Node& node = PeekOutput();
  const Op op = node.instr.op();
  if (op == Op::kSetL) {
    if (!Allow(Rule::kSetThenPop, cause)) return false;
    out_.back() = MakeNodeLike(node, Instr(Op::kPopL).set_local(node.instr.local()));
  } else if (op == Op::kPushL) {
    if (!Allow(Rule::kPushThenPop, cause)) return false;
    out_.back() = MakeNodeLike(node, Instr(Op::kUnsetL).set_local(node.instr.local()));
  } else if (op == Op::kDup) {
    if (!Allow(Rule::kDropUnusedDup, cause)) return false;
    out_.pop_back();
  } else if (op == Op::kCGetL2 && node.effect_free && pending_pops_.size() > 1) {
    if (!Allow(Rule::kDropUnusedRead, cause)) return false;
    out_.pop_back();
  } else {
    const size_t count = RemovableCount();
    if (count == 0 || !Allow(RulesFor(op).drop, cause)) return false;
    pending_pops_.pop_back();
    Remove(count);
    return true;
  }
  pending_pops_.pop_back();
  return true;
}

void Peephole::PopPending(const Node& cause) {
  while (!pending_pops_.empty()) {
    if (AbsorbPop(cause)) continue;
    const Instr pop(pending_pops_.back(), cause.instr.line());
    const InstrIndex origin = cause.origin;
    graph_->Describe(out_.emplace_back(), pop, origin);
    pending_pops_.pop_back();
  }
}

}  // namespace hhfuzz::opt
