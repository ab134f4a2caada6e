#include "optimizer/passes/assertions.h"

#include <bit>
#include <utility>

#include "bytecode/verifier/verifier.h"
#include "optimizer/cfg/local_uses.h"

namespace hhfuzz::opt {
namespace {

using Asserted = AssertedType;

constexpr std::pair<Bits, uint32_t> kAssertedBits[] = {
    {kUninit, Asserted::kUninit},
    {kNull, Asserted::kNull},
    {kBool, Asserted::kBool},
    {kInt, Asserted::kInt},
    {kDbl, Asserted::kDouble},
    {kStr & kStatic, Asserted::kStaticString},
    {kStr & kCounted, Asserted::kCountedString},
    {kVec & kStatic, Asserted::kStaticVec},
    {kVec & kCounted, Asserted::kCountedVec},
    {kDict & kStatic, Asserted::kStaticDict},
    {kDict & kCounted, Asserted::kCountedDict},
    {kKeyset & kStatic, Asserted::kStaticKeyset},
    {kKeyset & kCounted, Asserted::kCountedKeyset},
    {kObj, Asserted::kObject},
    {kCls, Asserted::kClass},
    {kLazyCls, Asserted::kLazyClass},
    {kFunc, Asserted::kFunc},
    {kClsMeth, Asserted::kClsMeth},
    {kRFunc, Asserted::kRFunc},
    {kRClsMeth, Asserted::kRClsMeth},
    {kLabel, Asserted::kEnumClassLabel},
};

// Zero if that would be any cell, or any but an unset one.
uint32_t NarrowestAssertedBits(Bits kinds) {
  uint32_t required_bits = 0;
  for (const auto& [bits, asserted] : kAssertedBits) {
    if ((kinds & bits) != 0) required_bits |= asserted;
  }
  const AssertedTypeName* best = nullptr;
  for (const AssertedTypeName& type : AssertedTypeNames()) {
    if ((required_bits & ~type.bits) == 0 &&
        (best == nullptr || std::popcount(type.bits) < std::popcount(best->bits))) {
      best = &type;
    }
  }
  return best == nullptr || best->name == "Cell" || best->name == "InitCell" ? 0 : best->bits;
}

// Whether the type of an instruction's result depends on more than its opcode and on the types of
// its operands.
bool HasOpenResult(const Instr& instr) {
  switch (instr.op()) {
    case Op::kQueryM:
      return instr.subop<QueryMOp>() != QueryMOp::kIsset;
    case Op::kCnsE:
    case Op::kClsCns:
    case Op::kClsCnsD:
    case Op::kClsCnsL:
    case Op::kCGetS:
    case Op::kSetOpS:
    case Op::kIncDecS:
    case Op::kSetOpM:
    case Op::kIncDecM:
    case Op::kIdx:
    case Op::kArrayIdx:
    case Op::kDiv:
    case Op::kPow:
    case Op::kAwait:
    case Op::kWHResult:
    case Op::kClassGetC:
    case Op::kNewObj:
    case Op::kIterBase:
    case Op::kIterGetKey:
    case Op::kIterGetValue:
    case Op::kClassGetTSWithoutGenerics:
    case Op::kVerifyParamType:
    case Op::kVerifyOutType:
    case Op::kVerifyRetTypeC:
    case Op::kVerifyRetNonNullC:
      return true;
    default:
      return instr.info().has(Imm::kCall);
  }
}

// Whether the verifier rejects what follows the node, which is null at the end of a block. Removing
// the code between two instructions can bring that about.
bool NeedsPadding(const Graph& graph, const Instr& instr, const Node* next) {
  if (instr.op() != Op::kVec) return next == nullptr && instr.info().has(Imm::kAssertedType);
  const bool may_be_generics =
      next == nullptr || (next->instr.info().has(Imm::kCall) &&
                          graph.func->call_of(next->instr).flags.has(CallFlag::kGenerics));
  return may_be_generics && HoldsUnresolvedType(graph.pool->array(instr.array()));
}

}  // namespace

Assertions::Assertions() {
  for (size_t op = 0; op < kOpCount; ++op) {
    const Instr instr(static_cast<Op>(op));
    is_candidate_op_[op] =
        instr.info().has_any(Imm::kLocal, Imm::kNamedLocal, Imm::kAssertedType) ||
        HasOpenResult(instr) || instr.op() == Op::kVec;
  }
}

AssertedType Assertions::ToAsserted(Type type) {
  if (type.empty()) return {};
  // No assertion tells true from false or empty from filled, so neither does the cache.
  const uint32_t all = type.bits();
  const Bits kinds = Bits{(all & kFilledArray) >> 2 | (all & kTrue) >> 1} |
                     (type.bits() & ~(kFilledArray | kTrue));
  // Multiplying spreads every bit into the top byte.
  Approximation& known = cache_[(uint32_t{kinds} * 0x9E3779B1U) >> 24];
  if (known.kinds != kinds) known = {kinds, NarrowestAssertedBits(kinds)};
  if (known.asserted_bits == 0) return {};
  const bool can_name_class =
      type.Is(kObj | kNull) || type.Is(kObj | kUninit) || type.Is(kCls | kNull);
  if (!type.has_class() || !can_name_class) return AssertedType{known.asserted_bits};
  const uint32_t relation = type.has(Detail::kExact) ? Asserted::kExactly : Asserted::kSubclassOf;
  return AssertedType{known.asserted_bits | relation, type.cls().name_id};
}

void Assertions::AssertLocal(BlockId id, const Node& node) {
  const Instr& instr = node.instr;
  ForEachLocalUse(editor_->func(), instr, [&](LocalId local, LocalUse use) {
    if (std::exchange(known_in_[local], id) == id || use == LocalUse::kOverwrite ||
        use == LocalUse::kMayWrite || instr.op() == Op::kSilence || instr.op() == Op::kAssertRATL) {
      return;
    }
    const AssertedType type = ToAsserted(node.local);
    if (type.bits == 0 || !editor_->Allow(Rule::kAssertLocal, node.origin)) return;
    Insert(&node, node, Instr(Op::kAssertRATL).set_local(local).set_asserted_type(type));
  });
}

void Assertions::AssertResult(const Node& node, const Node& next) {
  if (next.instr.op() == Op::kPopC || next.instr.op() == Op::kAssertRATStk) return;
  const AssertedType type = ToAsserted(node.result);
  if (type.bits == 0 || !editor_->Allow(Rule::kAssertStack, node.origin)) return;
  Insert(&next, node, Instr(Op::kAssertRATStk).set_asserted_type(type));
}

void Assertions::Insert(const Node* before, const Node& like, const Instr& instr) {
  code_->insert(code_->end(), uncopied_, before);
  code_->push_back(editor_->MakeNodeLike(like, instr));
  uncopied_ = before;
}

void Assertions::VisitBlock(BlockId id) {
  const absl::Span<const Node> code = editor_->code(id);
  const bool runs = editor_->block(id).reachable;
  code_ = &editor_->Scratch();
  uncopied_ = code.begin();
  for (const Node& node : code) {
    const Instr& instr = node.instr;
    if (!is_candidate_op_[static_cast<size_t>(instr.op())]) continue;
    const Node* next = &node != &code.back() ? &node + 1 : nullptr;
    if (runs && instr.info().has_local()) AssertLocal(id, node);
    if (runs && next != nullptr && HasOpenResult(instr)) {
      AssertResult(node, *next);
    } else if (NeedsPadding(editor_->graph(), instr, next)) {
      Insert(&node + 1, node, Instr(Op::kNop));
    }
  }
  if (code_->empty()) return;
  code_->insert(code_->end(), uncopied_, code.end());
  editor_->SetCode(id, *code_);
}

void Assertions::Run(FunctionEditor& editor) {
  editor_ = &editor;
  known_in_.assign(editor.func().local_count, kNoBlock);
  for (const BlockId id : editor.Blocks()) VisitBlock(id);
}

}  // namespace hhfuzz::opt
