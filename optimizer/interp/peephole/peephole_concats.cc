// Fewer and shorter concatenations.
//
// Concat converts its left operand first. So does today's ConcatN; an older one converts its last,
// and then the others from the left. The conversions that are observable must keep their order.

#include <algorithm>
#include <optional>

#include "bytecode/ir/program_limits.h"
#include "bytecode/values/operators.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/interp/peephole/peephole.h"

namespace hhfuzz::opt {
namespace {

bool IsConcat(const Node& node) {
  return node.instr.op() == Op::kConcat || node.instr.op() == Op::kConcatN;
}

bool IsTextLiteral(const Node& node) {
  return node.instr.op() == Op::kString || node.instr.op() == Op::kInt;
}

}  // namespace

std::optional<Node> Peephole::JoinLiterals(const Node& left, const Node& right) {
  if (!IsTextLiteral(left) || !IsTextLiteral(right)) return std::nullopt;
  const Type halves[] = {left.result, right.result};
  const std::optional<Type> whole =
      constant_folder_.Fold(halves, [](Host& host, absl::Span<Value> parts) {
        return ConcatN(host, parts) ? parts[0] : Value::Failed();
      });
  const std::optional<Instr> literal =
      whole.has_value() ? constant_folder_.InstrFor(*whole) : std::nullopt;
  if (!literal.has_value()) return std::nullopt;
  Node joined = MakeNodeLike(left, *literal);
  joined.result = *whole;
  return joined;
}

// X; String "a"; Concat; String "b"; Concat  =>  X; String "ab"; Concat
bool Peephole::JoinAppendedLiterals(const Node& node) {
  if (node.pops != 2 || !IsConcat(PeekOutput(1))) return false;
  const std::optional<Node> joined = JoinLiterals(PeekOutput(2), PeekOutput());
  if (!joined.has_value() || !Allow(Rule::kJoinConcatLiterals, node)) return false;
  out_[out_.size() - 3] = *joined;
  out_.pop_back();
  out_.back().result = node.result;
  return true;
}

size_t Peephole::LengthOfOperand(size_t operand) const {
  constexpr size_t kMaxLength = 16;
  const size_t limit = std::min(kMaxLength, out_.size() - block_begin_ - operand);
  uint32_t needed_cells = 1;
  for (size_t length = 1; length <= limit; ++length) {
    const Node& node = PeekOutput(operand + length - 1);
    const OpInfo& info = node.instr.info();
    // A constructor that throws may lock the cell beneath its call.
    const bool names_cell = info.has(Imm::kStackSlot) || node.instr.op() == Op::kFCallCtor ||
                            (info.has(Imm::kKey) && node.instr.key().has_slot());
    if (names_cell || node.pushes > needed_cells) break;
    needed_cells = needed_cells - node.pushes + node.pops;
    const bool is_mid_sequence = info.is(OpInfo::kMemberFinal) || info.is(OpInfo::kMemberStep);
    if (needed_cells == 0 && !is_mid_sequence) return length;
  }
  return 0;
}

void Peephole::ConcatWithout(size_t distance, const Node& node, uint32_t count,
                             bool from_the_left) {
  out_.erase(out_.end() - static_cast<std::ptrdiff_t>(distance) - 1);
  if (count == 1 && PeekOutput().pushes == 1 && !PeekOutput().result.empty() &&
      PeekOutput().result.Is(kStr)) {
    return;
  }
  Instr instr = Instr(Op::kConcatN).set_count(count);
  if (count == 2 && from_the_left) instr = Instr(Op::kConcat);
  Append(MakeNodeLike(node, count == 1 ? Instr(Op::kCastString) : instr));
}

bool Peephole::MayDropOperand(const Node& node, size_t operand) const {
  if (node.effect_free) return true;
  const Semantics& semantics = constant_folder_.semantics();
  // Without its last operand, only Concat converts the others in the same order.
  if (node.pops != 2)
    return semantics.concat_n_converts_left_to_right || operand != 0 || node.pops == 3;
  // The other operand gets a cast.
  const Node& other = PeekOutput(operand == 0 ? 1 : 0);
  const Type type = other.pushes != 0 ? other.result : kInitCell;
  return !type.Could(GetCastOnlyKinds(semantics));
}

bool Peephole::CombineOperand(const Node& node, size_t operand, bool is_deepest) {
  const Node& last = PeekOutput(operand);
  // Concat; X; Concat  =>  X; ConcatN 3. The inner conversions then come after X, so they must not
  // be observable.
  if (IsConcat(last)) {
    const uint32_t count = node.pops + last.pops - 1;
    bool can_delay = last.effect_free;
    if (HH_FAULT(faults_, SeedConcatMergeDelaysConversion)) can_delay = node.effect_free;
    if (count > kMaxConcatOperands || !can_delay || !Allow(Rule::kMergeConcats, node)) {
      return false;
    }
    ConcatWithout(operand, node, count, false);
    return true;
  }
  if (last.instr.op() == Op::kString && last.instr.name() == StringId::kEmpty &&
      MayDropOperand(node, operand) && Allow(Rule::kDropEmptyOperand, node)) {
    ConcatWithout(operand, node, node.pops - 1, operand == 0 || node.effect_free);
    return true;
  }
  if (is_deepest || node.pops == 2) return false;
  const std::optional<Node> joined = JoinLiterals(PeekOutput(operand + 1), last);
  if (!joined.has_value() || !Allow(Rule::kJoinAdjacentLiterals, node)) return false;
  out_[out_.size() - 2 - operand] = *joined;
  ConcatWithout(operand, node, node.pops - 1, true);
  return true;
}

bool Peephole::CombineConcat(const Node& node) {
  if (JoinAppendedLiterals(node)) return true;
  size_t operand = 0;
  for (uint32_t left = node.pops; !CombineOperand(node, operand, left == 1); --left) {
    const size_t length = left == 1 ? 0 : LengthOfOperand(operand);
    if (length == 0) return false;
    operand += length;
  }
  return true;
}

}  // namespace hhfuzz::opt
