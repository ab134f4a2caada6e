// A 2024 call checks its arguments, and 4.165 leaves that to the callee's code.
//
// hackc checks every parameter at the main entry, after the defaults are computed. That form is
// used where nothing could tell it from the 2024 order. Elsewhere each entry checks the arguments
// that were passed to it, and the initializers then jump past the main entry's checks.

#include <algorithm>
#include <map>
#include <utility>

#include "bytecode/dialects/downgrade.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/edit/code_editor.h"

namespace hhfuzz::text {
namespace {

bool IsStoreTo(const Instr& instr, LocalId local) {
  return (instr.op() == Op::kSetL || instr.op() == Op::kPopL) && instr.local() == local;
}

class ParamDowngrader {
 public:
  explicit ParamDowngrader(Func& func)
      : func_(func), flow_(func), editor_(func), is_checked_at_entry_(func.code.size()) {}

  UnsupportedFeature Run() {
    const bool uses_hackc_form = HasPlainInitializers() && !HasOtherChecks();
    if (!uses_hackc_form) is_checked_at_entry_.assign(func_.code.size(), false);
    is_checked_with_generics_.resize(func_.params.size());
    const InstrIndex prologue_end = FindPrologueEnd(func_);
    for (InstrIndex index = 0; index < func_.code.size(); ++index) {
      if (!flow_.is_reachable(index)) continue;
      const Op op = func_.code[index].op();
      if (op == Op::kVerifyParamType && !DowngradeCheck(index)) {
        return "a VerifyParamType whose result is not stored at once, or is under a handler";
      }
      if (op == Op::kVerifyParamTypeTS &&
          !DowngradeGenericCheck(index, index < prologue_end, uses_hackc_form)) {
        return "a VerifyParamTypeTS that does not follow the parameter's ordinary check";
      }
    }
    editor_.Apply();
    AddEntryChecks(uses_hackc_form);
    for (Param& param : func_.params) param.hint.flags.set(HintFlag::kUnenforced, false);
    return std::nullopt;
  }

 private:
  bool IsChecked(LocalId local) const {
    const Param& param = func_.params[local];
    return param.hint.name > StringId::kEmpty && !param.is_variadic &&
           !param.hint.flags.has(HintFlag::kUnenforced);
  }

  // Whether the initializers are one run of pure code, up to an Enter, that checks and stores each
  // parameter in turn. Marks their checks.
  bool HasPlainInitializers() {
    InstrIndex index = kNoInstr;
    for (LocalId local = 0; local < func_.params.size(); ++local) {
      const Param& param = func_.params[local];
      if (param.is_variadic || (index == kNoInstr && param.default_entry == kNoInstr)) continue;
      if (param.default_entry == kNoInstr || (index != kNoInstr && index != param.default_entry)) {
        return false;
      }
      index = param.default_entry;
      if (index == 0 || !SkipInitializer(local, index)) return false;
    }
    return index == kNoInstr || func_.code[index].op() == Op::kEnter;
  }

  bool SkipInitializer(LocalId local, InstrIndex& index) {
    const auto is_plain = [](const OpInfo& info) {
      return info.is(OpInfo::kPure) && !info.is(OpInfo::kControlFlow) && !info.has(Imm::kLocal);
    };
    while (is_plain(func_.code[index].info())) ++index;
    if (IsChecked(local)) {
      const Instr check = Instr(Op::kVerifyParamType, func_.lines.last).set_local(local);
      if (func_.code[index] != check || flow_.handler_of(index) != kNoInstr) return false;
      is_checked_at_entry_[index++] = true;
    }
    if (!IsStoreTo(func_.code[index++], local)) return false;
    if (func_.code[index].op() == Op::kPopC) ++index;
    return true;
  }

  bool HasOtherChecks() const {
    for (InstrIndex index = 0; index < func_.code.size(); ++index) {
      if (func_.code[index].op() == Op::kVerifyParamType && !is_checked_at_entry_[index])
        return true;
    }
    return false;
  }

  // CGetQuietL; VerifyParamType; PopL, with the check at `index`.
  bool ChecksInPlace(InstrIndex index) const {
    if (index == 0 || func_.code[index].op() != Op::kVerifyParamType) return false;
    const LocalId local = func_.code[index].local();
    const Instr& load = func_.code[index - 1];
    const Instr& store = func_.code[index + 1];
    return load.op() == Op::kCGetQuietL && load.local() == local && store.op() == Op::kPopL &&
           store.local() == local && !flow_.starts_block(index) && !flow_.starts_block(index + 1);
  }

  // Whether the instruction at `index` is a VerifyParamTypeTS with the ordinary check before it.
  bool IncludesCheckBefore(InstrIndex index) const {
    return index >= 3 && func_.code[index].op() == Op::kVerifyParamTypeTS &&
           !flow_.starts_block(index) && ChecksInPlace(index - 2) &&
           func_.code[index - 2].local() == func_.code[index].local();
  }

  bool DowngradeCheck(InstrIndex index) {
    const Instr& check = func_.code[index];
    const Instr& next = func_.code[index + 1];
    const auto on_local = [&](Op op) { return Instr(op, check.line()).set_local(check.local()); };
    if (is_checked_at_entry_[index]) {
      editor_.Remove(index, index + 1);
    } else if (ChecksInPlace(index)) {
      editor_.Remove(index - 1, index);
      editor_.Remove(IncludesCheckBefore(index + 2) ? index : index + 1, index + 2);
    } else if (!IsStoreTo(next, check.local()) || flow_.handler_of(index) != kNoInstr) {
      return false;
    } else {
      editor_.Replace(index, index + 1, {on_local(Op::kPopL), check, on_local(Op::kCGetQuietL)});
    }
    return true;
  }

  // In 4.165 VerifyParamTypeTS also does the ordinary check, which must therefore pass or not be
  // repeated.
  bool DowngradeGenericCheck(InstrIndex index, bool in_prologue, bool uses_hackc_form) {
    const LocalId local = func_.code[index].local();
    const TypeHint& hint = func_.params[local].hint;
    if (IncludesCheckBefore(index) || hint.name <= StringId::kEmpty) return true;
    if (!in_prologue || !IsChecked(local)) return false;
    const bool is_generic = hint.flags.has(HintFlag::kTypeVar);
    const bool may_warn =
        is_generic ? !func_.upper_bounds.empty() : hint.flags.has(HintFlag::kSoft);
    is_checked_with_generics_[local] = is_generic || may_warn;
    return !may_warn || uses_hackc_form;
  }

  void AppendChecks(size_t count, std::vector<Instr>& code) const {
    for (LocalId local = 0; local < count; ++local) {
      if (!IsChecked(local) || is_checked_with_generics_[local]) continue;
      code.push_back(Instr(Op::kVerifyParamType, func_.lines.last).set_local(local));
    }
  }

  // Puts `entry` before all the code, outside its regions. Only Enter goes to it.
  void Prepend(const std::vector<Instr>& entry) {
    const auto shift = [&](InstrIndex index) {
      return static_cast<InstrIndex>(index + entry.size());
    };
    for (Instr& instr : func_.code) {
      if (instr.op() != Op::kEnter) RemapTargets(func_, instr, shift);
    }
    for (Handler& handler : func_.handlers) {
      handler = {shift(handler.begin), shift(handler.end), shift(handler.target)};
    }
    for (Param& param : func_.params) {
      if (param.default_entry != kNoInstr) param.default_entry = shift(param.default_entry);
    }
    func_.code.insert(func_.code.begin(), entry.begin(), entry.end());
  }

  void AddEntryChecks(bool uses_hackc_form) {
    std::vector<Instr> entry;
    AppendChecks(func_.params.size(), entry);
    const bool has_checks =
        !entry.empty() || std::ranges::any_of(func_.code, [](const Instr& instr) {
          return instr.op() == Op::kVerifyParamType;
        });
    if (uses_hackc_form || !has_checks) return Prepend(entry);
    for (Instr& instr : func_.code) {
      if (instr.op() == Op::kEnter) instr.set_op(Op::kJmp);
    }
    // After a jump, our reader leaves the checks where they are.
    entry.insert(entry.begin(), Instr(Op::kJmp, func_.lines.last).set_label(1));
    Prepend(entry);
    for (LocalId local = 0; local < func_.params.size(); ++local) {
      InstrIndex& start = func_.params[local].default_entry;
      const auto end = static_cast<InstrIndex>(func_.code.size());
      if (start != kNoInstr) AppendChecks(local, func_.code);
      if (func_.code.size() == end) continue;
      func_.code.push_back(Instr(Op::kJmp, func_.lines.last).set_label(std::exchange(start, end)));
    }
  }

  Func& func_;
  const CodeFlow flow_;
  CodeEditor editor_;
  std::vector<bool> is_checked_at_entry_;       // Indexed by instruction.
  std::vector<bool> is_checked_with_generics_;  // Indexed by parameter.
};

}  // namespace

UnsupportedFeature DowngradeParamChecks(Func& func) {
  return func.params.empty() ? std::nullopt : ParamDowngrader(func).Run();
}

}  // namespace hhfuzz::text
