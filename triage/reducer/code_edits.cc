#include "triage/reducer/code_edits.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <string>
#include <utility>

#include "bytecode/edit/code_editor.h"

namespace hhfuzz::reduce {
namespace {

// Keeps the search for operands linear in a long expression.
constexpr InstrIndex kLongestOperands = 256;

enum class Fate : uint8_t { kKept, kStartsSplice, kInsideSplice };

bool Overlaps(const CodeEdit& edit, const std::vector<Fate>& fates) {
  return std::ranges::any_of(edit.splices, [&](const Splice& splice) {
    return std::any_of(fates.begin() + splice.begin, fates.begin() + splice.end,
                       [](Fate fate) { return fate != Fate::kKept; });
  });
}

StringId WithoutBit(Pool& pool, StringId bits, uint32_t position) {
  if (bits <= StringId::kEmpty) return bits;
  return pool.Intern(std::string(pool.text(bits)).erase(position, 1));
}

ArrayId RemoveName(Pool& pool, ArrayId names, uint32_t argument) {
  if (names == kNoArray || argument >= pool.array(names).size()) return names;
  Heap heap;
  Value remaining = Array::New(heap, Kind::kVec);
  const absl::Span<const Value> elements = pool.array(names).elements();
  for (uint32_t index = 0; index < elements.size(); ++index) {
    if (index != argument) Array::Append(heap, remaining, elements[index]);
  }
  return remaining.as_array().empty() ? kNoArray : pool.InternArray(remaining);
}

}  // namespace

void ApplyEdits(absl::Span<const CodeEdit> edits, const Body& body, Program& program, Func& func) {
  std::vector<Fate> fates(body.size());
  CodeEditor editor(func);
  for (const auto& edit : std::views::reverse(edits)) {
    if (Overlaps(edit, fates)) continue;
    if (edit.prepare) edit.prepare(program, func);
    for (Splice splice : edit.splices) {
      if (splice.begin == splice.end) continue;
      std::fill(fates.begin() + splice.begin, fates.begin() + splice.end, Fate::kInsideSplice);
      fates[splice.begin] = Fate::kStartsSplice;
      for (Instr& instr : splice.code) instr.set_line(func.code[splice.end - 1].line());
      editor.Replace(splice.begin, splice.end, splice.code);
    }
  }
  std::erase_if(func.handlers,
                [&](const Handler& h) { return fates[h.target] == Fate::kInsideSplice; });
  for (Param& param : func.params) {
    if (param.default_entry == kNoInstr || fates[param.default_entry] != Fate::kInsideSplice) {
      continue;
    }
    param.default_entry = kNoInstr;
    param.default_text = StringId::kNone;
  }
  editor.Apply();
  // Code that was unreachable before is still there because the failure needs it.
  const auto is_reachable = [](const StackShape& shape) { return shape.is_reachable; };
  if (std::ranges::all_of(body.shapes, is_reachable)) {
    RemoveUnreachableCode(*program.pool, func);
  }
}

Plan PlanEdits(const Subject& subject, Proposer propose) {
  // The entry point's edits are tried first, since they can leave whole functions unused.
  std::vector<const Body*> bodies;
  bodies.reserve(subject.bodies.size());
  for (const Body& body : subject.bodies) bodies.push_back(&body);
  std::ranges::stable_partition(
      bodies, [&](const Body* body) { return !IsEntryPoint(subject.pool, body->func); });
  CodeEdits edits;
  std::vector<size_t> starts;
  for (const Body* body : bodies) {
    starts.push_back(edits.size());
    propose(subject, *body, edits);
  }
  const size_t size = starts.emplace_back(edits.size());
  return {size,
          [bodies, starts, edits = std::move(edits)](size_t first, size_t end, Program& copy) {
            const std::vector<Func*> funcs = ListFuncs(copy);
            for (size_t i = 0; i < bodies.size(); ++i) {
              const size_t from = std::max(first, starts[i]);
              const size_t to = std::min(end, starts[i + 1]);
              if (from >= to) continue;
              ApplyEdits({&edits[from], to - from}, *bodies[i], copy, *funcs[bodies[i]->index]);
            }
          }};
}

Code Bridge(StackShape from, StackShape to, uint32_t kept, std::optional<Instr> top) {
  const uint64_t unlike = from.markers ^ to.markers;
  if (unlike != 0) kept = std::min<uint32_t>(kept, std::countr_zero(unlike));
  const uint32_t shared = std::min({kept, from.depth, to.depth});
  Code code;
  for (uint32_t height = from.depth; height-- > shared;) {
    code.emplace_back(from.is_marker(height) ? Op::kPopU : Op::kPopC);
  }
  for (uint32_t height = shared; height < to.depth; ++height) {
    code.emplace_back(to.is_marker(height) ? Op::kNullUninit : Op::kNull);
  }
  if (top && shared < to.depth && code.back().op() == Op::kNull) code.back() = *top;
  return code;
}

Code ReturnFrom(const Func& func, StackShape shape) {
  const auto results = static_cast<uint32_t>(
      1 + std::ranges::count_if(func.params, [](const Param& param) { return param.is_inout; }));
  Code code = Bridge(shape, {.depth = results}, results);
  code.push_back(results == 1 ? Instr(Op::kRetC) : Instr(Op::kRetM).set_count(results));
  if (HasReturnHint(func) && std::ranges::any_of(func.code, &Instr::checks_return_value)) {
    code.back().set_subop(VerifyRetKind::kAll);
  }
  return code;
}

std::vector<InstrIndex> OperandBounds(const Body& body, InstrIndex index, uint32_t count) {
  const uint32_t depth = body.shapes[index].depth;
  if (count > depth) return {};
  std::vector<InstrIndex> bounds(count + 1, index);
  InstrIndex at = index;
  for (uint32_t operand = count; operand-- > 0;) {
    const uint32_t height = depth - count + operand;
    do {
      if (at == 0 || index - at == kLongestOperands) return {};
    } while (body.shapes[--at].depth > height);
    if (body.shapes[at].depth < height) return {};
    bounds[operand] = at;
  }
  return bounds;
}

std::optional<CodeEdit> DropArgument(const Subject& subject, const Body& body, InstrIndex index,
                                     uint32_t argument) {
  const Instr& instr = body.func.code[index];
  CallArgs call = body.func.call_of(instr);
  const std::vector<InstrIndex> bounds =
      OperandBounds(body, index, PopCount(subject.pool, body.func, instr));
  if (bounds.empty() || argument >= call.argument_count) return std::nullopt;
  const size_t operand = call.result_count - 1 + instr.info().inputs.find('@') + argument;
  CodeEdit edit{{{bounds[operand], bounds[operand + 1]}}};

  if (call.inout > StringId::kEmpty && subject.pool.text(call.inout)[argument] == '1') {
    // Its result goes too: the marker that reserves its stack slot, and the instruction that takes
    // it.
    const absl::string_view earlier = subject.pool.text(call.inout).substr(0, argument);
    const auto taker = static_cast<InstrIndex>(index + 2 + std::ranges::count(earlier, '1'));
    edit.splices.push_back({bounds[0], bounds[1]});
    const auto ends_path = [](const Instr& next) { return next.info().is(OpInfo::kTerminal); };
    const auto code = body.func.code.begin();
    if (taker < body.size() && std::none_of(code + index, code + taker + 1, ends_path)) {
      edit.splices.push_back({taker, taker + 1});
    }
    --call.result_count;
  }
  --call.argument_count;
  call.inout = WithoutBit(subject.pool, call.inout, argument);
  call.readonly = WithoutBit(subject.pool, call.readonly, argument);
  call.argument_names = RemoveName(subject.pool, call.argument_names, argument);
  edit.prepare = [call, entry = instr.call_index()](Program&, Func& func) {
    func.calls[entry] = call;
  };
  return edit;
}

}  // namespace hhfuzz::reduce
