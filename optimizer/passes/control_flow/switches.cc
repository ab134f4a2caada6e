#include "optimizer/passes/control_flow/switches.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace hhfuzz::opt {
namespace {

// After its cases, a bounded Switch has a label that no value takes, and then the default.
constexpr size_t kExtraLabels = 2;
constexpr size_t kTestNodes = 4;
constexpr size_t kMinChain = 3;
constexpr uint64_t kMaxLabelsPerTest = 4;

void TrimRange(FunctionEditor& editor, Node& node, std::vector<SwitchCase>& cases) {
  const BlockId otherwise = cases.back().target;
  auto first = cases.begin();
  auto last = cases.end() - kExtraLabels;
  while (last - first > 1 && first->target == otherwise) ++first;
  while (last - first > 1 && last[-1].target == otherwise) --last;
  if (last - first + kExtraLabels == cases.size() ||
      !editor.Allow(Rule::kSwitchTrimRange, node.origin)) {
    return;
  }
  node.instr.set_integer(node.instr.integer() + (first - cases.begin()));
  const auto skipped = first - cases.begin();
  cases.erase(last, cases.end() - kExtraLabels);
  cases.erase(cases.begin(), cases.begin() + skipped);
  editor.EdgesChanged();
}

bool HasDistinctNames(const std::vector<SwitchCase>& cases) {
  absl::InlinedVector<StringId, 16> names;
  for (const SwitchCase& c : cases) names.push_back(c.name);
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) == names.end();
}

// Dropping a case would uncover a later one of the same name, and comparing with it may warn.
void DropCases(FunctionEditor& editor, const Node& node, std::vector<SwitchCase>& cases) {
  const BlockId otherwise = cases.back().target;
  const auto repeats = [otherwise](const SwitchCase& c) { return c.target == otherwise; };
  const auto end = cases.end() - 1;
  if (!node.effect_free || std::none_of(cases.begin(), end, repeats) ||
      std::all_of(cases.begin(), end, repeats) || !HasDistinctNames(cases) ||
      !editor.Allow(Rule::kSwitchDropCases, node.origin)) {
    return;
  }
  cases.erase(std::remove_if(cases.begin(), end, repeats), end);
  editor.EdgesChanged();
}

bool IsLiteralKey(Op op) { return op == Op::kInt || op == Op::kString; }
bool IsPlainRead(Op op) { return op == Op::kCGetL || op == Op::kCGetQuietL; }

uint32_t AddSwitch(Func& func, std::vector<SwitchCase> cases) {
  func.switches.push_back(std::move(cases));
  return static_cast<uint32_t>(func.switches.size() - 1);
}

}  // namespace

void TrimSwitch(FunctionEditor& editor, Node& node) {
  std::vector<SwitchCase>& cases = editor.func().switches[node.instr.switch_index()];
  if (node.instr.op() == Op::kSSwitch) {
    DropCases(editor, node, cases);
  } else if (node.instr.subop<SwitchKind>() == SwitchKind::kBounded) {
    TrimRange(editor, node, cases);
  }
}

std::optional<SwitchBuilder::Test> SwitchBuilder::TestAtEnd(const FunctionEditor& editor,
                                                            BlockId id) {
  const absl::Span<const Node> code = editor.code(id);
  if (code.size() < kTestNodes || !IsConditionalJump(code.back().instr.op())) return std::nullopt;
  const Node* nodes = code.end() - kTestNodes;
  const bool literal_is_first = IsLiteralKey(nodes[0].instr.op());
  Test test = {.read = &nodes[literal_is_first ? 1 : 0],
               .literal = &nodes[literal_is_first ? 0 : 1],
               .if_same = nodes[3].instr.label(),
               .if_not = editor.block(id).next};
  const Op read = test.read->instr.op();
  if (!IsLiteralKey(test.literal->instr.op()) || !nodes[2].effect_free ||
      !(IsPlainRead(read) || (literal_is_first && read == Op::kCGetL2))) {
    return std::nullopt;
  }
  const Op compare = nodes[2].instr.op();
  const bool is_loose = compare == Op::kEq || compare == Op::kNeq;
  if (is_loose ? test.literal->instr.op() != Op::kInt || !test.read->local.Is(kInt)
               : compare != Op::kSame && compare != Op::kNSame) {
    return std::nullopt;
  }
  const bool is_negated = compare == Op::kNSame || compare == Op::kNeq;
  if (is_negated != (nodes[3].instr.op() == Op::kJmpZ)) std::swap(test.if_same, test.if_not);
  return test;
}

void SwitchBuilder::CollectChain(const FunctionEditor& editor, const Test& first) {
  chain_.assign(1, first);
  while (true) {
    const BlockId id = chain_.back().if_not;
    if (!editor.has_single_predecessor(id) || editor.code(id).size() != kTestNodes) return;
    const std::optional<Test> test = TestAtEnd(editor, id);
    if (!test || !test->read->effect_free ||
        test->read->instr.local() != first.read->instr.local() ||
        test->literal->instr.op() != first.literal->instr.op()) {
      return;
    }
    in_a_chain_[id] = true;
    chain_.push_back(*test);
  }
}

std::optional<Instr> SwitchBuilder::BuildIntSwitch(FunctionEditor& editor,
                                                   InstrIndex origin) const {
  const auto key_of = [](const Test& test) { return test.literal->instr.integer(); };
  int64_t low = key_of(chain_[0]);
  int64_t high = low;
  for (const Test& test : chain_) {
    low = std::min(low, key_of(test));
    high = std::max(high, key_of(test));
  }
  const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  if (span >= kMaxLabelsPerTest * chain_.size() || high == std::numeric_limits<int64_t>::max() ||
      !editor.Allow(Rule::kSwitchFromInts, origin)) {
    return std::nullopt;
  }
  std::vector<SwitchCase> cases(span + 1 + kExtraLabels, {StringId::kNone, chain_.back().if_not});
  // Backwards, so that the first test of a repeated key wins.
  for (const auto& test : std::views::reverse(chain_)) {
    cases[key_of(test) - low].target = test.if_same;
  }
  return Instr(Op::kSwitch)
      .set_subop(SwitchKind::kBounded)
      .set_integer(low)
      .set_switch_index(AddSwitch(editor.func(), std::move(cases)));
}

std::optional<Instr> SwitchBuilder::BuildStringSwitch(FunctionEditor& editor,
                                                      InstrIndex origin) const {
  if (!editor.Allow(Rule::kSwitchFromStrings, origin)) return std::nullopt;
  std::vector<SwitchCase> cases;
  cases.reserve(chain_.size() + 1);
  for (const Test& test : chain_) cases.push_back({test.literal->instr.name(), test.if_same});
  cases.push_back({StringId::kNone, chain_.back().if_not});
  return Instr(Op::kSSwitch).set_switch_index(AddSwitch(editor.func(), std::move(cases)));
}

void SwitchBuilder::Run(FunctionEditor& editor) {
  if (editor.Blocks().size() <= kMinChain) return;
  in_a_chain_.assign(editor.graph().blocks.size(), false);
  for (const BlockId id : editor.Blocks()) {
    const std::optional<Test> first = in_a_chain_[id] ? std::nullopt : TestAtEnd(editor, id);
    if (!first) continue;
    CollectChain(editor, *first);
    if (chain_.size() < kMinChain) continue;
    Node* nodes = editor.code(id).end() - kTestNodes;
    const Node compare = nodes[2];
    const std::optional<Instr> instr = first->literal->instr.op() == Op::kInt
                                           ? BuildIntSwitch(editor, compare.origin)
                                           : BuildStringSwitch(editor, compare.origin);
    if (!instr) continue;
    nodes[0] = *first->read;
    if (nodes[0].instr.op() == Op::kCGetL2) {
      nodes[0].instr.set_op(Op::kCGetL);
      nodes[0].pops = 0;
      nodes[0].pushes = 1;
      nodes[0].result = kCell;
    }
    nodes[1] = editor.MakeNodeLike(compare, *instr);
    nodes[1].may_throw = false;
    nodes[1].effect_free = true;
    editor.block(id).end -= 2;
    editor.block(id).next = kNoBlock;
    editor.EdgesChanged();
  }
}

}  // namespace hhfuzz::opt
