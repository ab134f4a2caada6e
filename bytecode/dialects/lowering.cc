#include "bytecode/dialects/lowering.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace hhfuzz::text {
namespace {

class FuncLowering {
 public:
  FuncLowering(const Unit& unit, Func& func, ReifiedLowering& reified)
      : unit_(unit),
        func_(func),
        reified_(reified),
        editor_(func),
        bases_(func.iterator_count, kNoLocal),
        checked_(func.params.size()) {}

  std::optional<ReadError> Run(FuncSource& source) {
    const InstrIndex prologue_end = FindPrologueEnd(func_);
    for (InstrIndex index = 0; index < func_.code.size(); ++index) {
      Instr& instr = func_.code[index];
      switch (instr.op()) {
        case Op::kCreateCl:
          if (instr.element_size() >= unit_.classes.size()) {
            return ReadError{
                source.instrs[index],
                absl::StrCat("CreateCl names class ", instr.element_size(),
                             ", counting from 0, and the unit has only ", unit_.classes.size())};
          }
          instr.set_class_name(unit_.classes[instr.element_size()].name);
          break;
        case Op::kVerifyParamType:
        case Op::kVerifyParamTypeTS:
          LowerParamCheck(index, index < prologue_end);
          break;
        case Op::kLIterInit:
        case Op::kLIterNext:
        case Op::kLIterFree:
          LowerIteration(index);
          break;
        case Op::kNewObj:
        case Op::kNewObjD:
        case Op::kNewObjS:
          reified_.LowerNew(func_, index, editor_, temporaries_);
          break;
        default:
          break;
      }
    }
    UnsetBasesAtExits();
    MarkUncheckedParams();
    CheckDefaultValues();
    if (editor_.has_edits()) {
      std::vector<uint32_t> offsets = editor_.Apply();
      for (uint32_t& origin : offsets) origin = source.instrs[origin];
      source.instrs = std::move(offsets);
    }
    return std::nullopt;
  }

 private:
  void LowerParamCheck(InstrIndex index, bool in_prologue) {
    const Instr& instr = func_.code[index];
    const LocalId param = instr.local();
    if (param >= func_.params.size()) return;  // The verifier reports the invalid parameter.
    const int32_t line = instr.line();
    if (in_prologue) {
      checked_[param] = true;
    } else {
      editor_.InsertBefore(index, {Instr(Op::kCGetQuietL, line).set_local(param),
                                   Instr(Op::kVerifyParamType, line).set_local(param),
                                   Instr(Op::kPopL, line).set_local(param)});
    }
    if (instr.op() != Op::kVerifyParamType) return;
    if (index > 0 && IsAssertion(func_.code[index - 1])) {
      // An assertion may not end a block.
      editor_.Replace(index, index + 1, {Instr(Op::kNop, line)});
    } else {
      editor_.Remove(index, index + 1);
    }
  }

  void MarkUncheckedParams() {
    for (size_t param = 0; param < func_.params.size(); ++param) {
      TypeHint& hint = func_.params[param].hint;
      if (hint.name > StringId::kEmpty && !checked_[param]) hint.flags.set(HintFlag::kUnenforced);
    }
  }

  // An initializer runs from a default entry to the jump back into the body.
  void CheckDefaultValues() {
    std::vector<InstrIndex> entries;
    for (const Param& param : func_.params) {
      if (param.default_entry != kNoInstr && param.default_entry != 0) {
        entries.push_back(param.default_entry);
      }
    }
    std::ranges::sort(entries);
    InstrIndex index = 0;
    for (const InstrIndex entry : entries) {
      for (index = std::max(index, entry); index < func_.code.size(); ++index) {
        const Instr& instr = func_.code[index];
        if (instr.op() == Op::kEnter || instr.op() == Op::kRetC ||
            (instr.op() == Op::kJmp && instr.label() < entries.front())) {
          break;
        }
        if ((instr.op() == Op::kSetL || instr.op() == Op::kPopL) &&
            instr.local() < checked_.size() && checked_[instr.local()]) {
          editor_.InsertBefore(
              index, {Instr(Op::kVerifyParamType, func_.lines.last).set_local(instr.local())});
        }
      }
    }
  }

  void LowerIteration(InstrIndex index) {
    Instr& instr = func_.code[index];
    const bool is_free = instr.op() == Op::kLIterFree;
    const uint32_t iterator = is_free ? instr.iterator() : func_.loop_of(instr).iterator;
    if (iterator >= bases_.size()) return;  // The verifier reports the invalid iterator.
    const LocalId base = TemporaryLocal(func_, bases_[iterator]);
    if (instr.op() != Op::kLIterInit) {
      exits_.emplace_back(index + 1, base);
    } else {
      const int32_t line = instr.line();
      if (instr.local() != kNoLocal) {
        editor_.InsertBefore(index, {Instr(Op::kCGetQuietL, line).set_local(instr.local())});
      }
      // As a replacement, the sequence follows any UnsetL for an earlier loop.
      editor_.Replace(index, index + 1,
                      {Instr(Op::kIterBase, line), Instr(Op::kPopL, line).set_local(base),
                       Instr(instr).set_local(base)});
      exits_.emplace_back(instr.label(), base);
      if (const Handler* handler = InnermostHandler(index)) {
        exits_.emplace_back(handler->target, base);
      }
    }
    if (is_free) return;
    if (instr.op() == Op::kLIterNext) instr.set_local(base);
    func_.loops[instr.loop_index()].base_const = true;
  }

  // The indexes of successive calls must not decrease.
  const Handler* InnermostHandler(InstrIndex index) {
    while (next_handler_ < func_.handlers.size() && func_.handlers[next_handler_].begin <= index) {
      open_handlers_.push_back(&func_.handlers[next_handler_++]);
    }
    while (!open_handlers_.empty() && open_handlers_.back()->end <= index) {
      open_handlers_.pop_back();
    }
    return open_handlers_.empty() ? nullptr : open_handlers_.back();
  }

  // All paths into an instruction agree on which iterators are live, so where one path has ended a
  // loop, the base can be unset for all of them.
  void UnsetBasesAtExits() {
    std::ranges::sort(exits_);
    exits_.erase(std::unique(exits_.begin(), exits_.end()), exits_.end());
    for (const auto& [index, base] : exits_) {
      if (index >= func_.code.size()) continue;
      editor_.InsertBefore(index, {Instr(Op::kUnsetL, func_.code[index].line()).set_local(base)});
    }
  }

  const Unit& unit_;
  Func& func_;
  ReifiedLowering& reified_;
  ReifiedLowering::Temporaries temporaries_;
  CodeEditor editor_;
  std::vector<LocalId> bases_;  // Indexed by iterator.
  std::vector<bool> checked_;   // Indexed by parameter.
  std::vector<std::pair<InstrIndex, LocalId>> exits_;
  size_t next_handler_ = 0;
  std::vector<const Handler*> open_handlers_;
};

std::optional<ReadError> LowerFuncs(const Unit& unit, std::vector<Func>& funcs,
                                    std::vector<FuncSource>& sources, ReifiedLowering& reified) {
  for (size_t i = 0; i < funcs.size(); ++i) {
    if (auto error = FuncLowering(unit, funcs[i], reified).Run(sources[i])) return error;
  }
  return std::nullopt;
}

}  // namespace

// In a prologue, hackc branches only to skip a null argument.
InstrIndex FindPrologueEnd(const Func& func) {
  InstrIndex end = 0;
  for (; end < func.code.size(); ++end) {
    const Instr& instr = func.code[end];
    if (instr.op() == Op::kJmpNZ && end > 0 && func.code[end - 1].op() == Op::kIsTypeL) continue;
    if (instr.info().is(OpInfo::kControlFlow) || instr.info().is(OpInfo::kWritesLocal) ||
        instr.op() == Op::kPrint) {
      break;
    }
  }
  return func.handlers.empty() ? end : std::min(end, func.handlers.front().begin);
}

std::optional<LoweringError> Lower4165(Program& program, absl::Span<UnitSource> sources) {
  if (std::ranges::none_of(
          sources, [](const UnitSource& source) { return source.dialect == Dialect::k4165; })) {
    return std::nullopt;
  }
  ReifiedLowering reified(program);
  const size_t first = program.units.size() - sources.size();
  for (size_t u = 0; u < sources.size(); ++u) {
    Unit& unit = program.units[first + u];
    UnitSource& source = sources[u];
    const bool is_old = source.dialect == Dialect::k4165;
    std::optional<ReadError> error;
    if (is_old) error = LowerFuncs(unit, unit.functions, source.functions, reified);
    for (size_t c = 0; c < unit.classes.size() && !error; ++c) {
      Class& cls = unit.classes[c];
      if (is_old) error = LowerFuncs(unit, cls.methods, source.classes[c].methods, reified);
      reified.PrepareClass(cls, source.classes[c]);
    }
    if (error) return LoweringError{source.file, *std::move(error)};
  }
  return std::nullopt;
}

}  // namespace hhfuzz::text
