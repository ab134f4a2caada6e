#include "generators/mutators/invariants.h"

#include <algorithm>
#include <array>

#include "absl/container/inlined_vector.h"
#include "bytecode/edit/code_editor.h"

namespace hhfuzz::mutate {
namespace {

constexpr absl::string_view kGuardMessage = "too many rounds";
constexpr int64_t kMaxIterations = 40;
constexpr uint32_t kGuardSize = 10;
// A loop's counter is usually set within this many instructions before it.
constexpr uint32_t kMaxPreheaderSize = 12;

std::array<Instr, kGuardSize> MakeGuard(Pool& pool, LocalId counter, int32_t line) {
  using enum Op;
  const auto instr = [line](Op op) { return Instr(op, line); };
  return {instr(kCGetQuietL).set_local(counter),
          instr(kCastInt),
          instr(kInt).set_integer(1),
          instr(kAdd),
          instr(kSetL).set_local(counter),
          instr(kInt).set_integer(kMaxIterations),
          instr(kLt),
          instr(kJmpNZ).set_label(CodeEditor::WithinRun(kGuardSize)),
          instr(kString).set_name(pool.Intern(kGuardMessage)),
          instr(kFatal).set_subop(FatalOp::kRuntime)};
}

bool HasGuard(const Pool& pool, const Func& func, InstrIndex head, InstrIndex last) {
  for (InstrIndex index = head; index <= last; ++index) {
    if (FindGuardStart(pool, func, index) != kNoInstr) return true;
  }
  return false;
}

// Whether the PushL at `push` and the last store to its local are on the same side of
// `modified_region`.
bool IsStillSet(const Func& func, InstrIndex push, Region modified_region) {
  if (push >= modified_region.begin && push < modified_region.end) return false;
  const InstrIndex first = push < modified_region.begin ? 0 : modified_region.end;
  for (InstrIndex index = push; index-- > first;) {
    const Instr& instr = func.code[index];
    if (instr.info().is(OpInfo::kWritesLocal) && instr.local() == func.code[push].local()) {
      return true;
    }
  }
  return push < modified_region.begin;
}

void GuardLoops(Pool& pool, Func& func, Region modified_region, InstrIndex bounded_jump,
                CodeEditor& editor) {
  absl::InlinedVector<InstrIndex, 8> heads;
  const auto add_if_back_edge = [&](InstrIndex from, InstrIndex to) {
    if (to > from || from < modified_region.begin || to > modified_region.end + kMaxPreheaderSize)
      return;
    if (std::ranges::contains(heads, to)) return;
    if (!HasGuard(pool, func, to, from)) heads.push_back(to);
  };
  ForEachJump(func, [&](InstrIndex index) {
    const Instr& instr = func.code[index];
    if (instr.info().is(OpInfo::kIterNext) || instr.op() == Op::kEnter || index == bounded_jump)
      return;
    ForEachTarget(func, instr, [&](InstrIndex target) { add_if_back_edge(index, target); });
  });
  for (const Handler& handler : func.handlers) add_if_back_edge(handler.end - 1, handler.target);
  for (const InstrIndex head : heads) {
    editor.InsertBefore(head, MakeGuard(pool, func.local_count++, func.code[head].line()));
  }
}

void RemoveUncheckedPreconditions(Func& func, Region modified_region, CodeEditor& editor) {
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    Instr& instr = func.code[index];
    if (instr.info().has(Imm::kAssertedType)) editor.Remove(index, index + 1);
    if (instr.op() == Op::kPushL && !IsStillSet(func, index, modified_region)) {
      editor.Replace(index, index + 1,
                     {Instr(instr).set_op(Op::kCGetQuietL), Instr(instr).set_op(Op::kUnsetL)});
    }
    if (instr.op() == Op::kSwitch && instr.subop<SwitchKind>() == SwitchKind::kUnbounded) {
      std::vector<SwitchCase>& cases = func.switches[instr.switch_index()];
      cases.insert(cases.end(), 2, SwitchCase(cases.back()));
      instr.set_subop(SwitchKind::kBounded).set_integer(0);
    }
  }
}

bool NamesCallee(const Instr& instr) {
  const OpInfo& info = instr.info();
  return info.has(Imm::kFuncName) || info.has(Imm::kMethodName);
}

}  // namespace

InstrIndex FindGuardStart(const Pool& pool, const Func& func, InstrIndex index) {
  if (func.code[index].op() != Op::kFatal || index + 1 < kGuardSize) return kNoInstr;
  const InstrIndex start = index + 1 - kGuardSize;
  const Instr& message = func.code[index - 1];
  const bool is_guard = func.code[start].op() == Op::kCGetQuietL && message.op() == Op::kString &&
                        pool.text(message.name()) == kGuardMessage;
  return is_guard ? start : kNoInstr;
}

void RestoreInvariants(Pool& pool, Func& func, Region modified_region, InstrIndex bounded_jump) {
  CodeEditor editor(func);
  GuardLoops(pool, func, modified_region, bounded_jump, editor);
  RemoveUncheckedPreconditions(func, modified_region, editor);
  if (editor.has_edits()) editor.Apply();
}

bool MayRecurse(const Program& program, const Func& func, Region modified_region) {
  using Code = absl::Span<const Instr>;
  absl::InlinedVector<Code, 32> pending = {
      Code(func.code).subspan(modified_region.begin, modified_region.size())};
  absl::InlinedVector<const Func*, 32> unvisited;
  ForEachFunc(program, [&](const Unit&, const Class*, const Func& candidate) {
    unvisited.push_back(&candidate);
  });
  while (!pending.empty()) {
    const Code caller = pending.back();
    pending.pop_back();
    for (const Instr& instr : caller) {
      if (!NamesCallee(instr)) continue;
      if (instr.name() == func.name) return true;
      auto* called = std::partition(unvisited.begin(), unvisited.end(), [&](const Func* candidate) {
        return candidate->name != instr.name();
      });
      for (auto* callee = called; callee != unvisited.end(); ++callee) {
        pending.push_back((*callee)->code);
      }
      unvisited.erase(called, unvisited.end());
    }
  }
  return false;
}

}  // namespace hhfuzz::mutate
