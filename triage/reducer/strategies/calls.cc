// Strategies that change a function together with its callers. The trace says who calls whom, so
// methods, closures and pointers are treated like any function.

#include <algorithm>
#include <tuple>
#include <utility>

#include "bytecode/edit/code_editor.h"
#include "bytecode/edit/locals.h"
#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

// A closure's class needs its method, so that keeps an empty body.
void EraseFunc(Program& program, Func& doomed) {
  if (doomed.flags.has(FuncFlag::kClosureBody)) {
    doomed.code = ReturnFrom(doomed, {});
    doomed.handlers.clear();
    for (Param& param : doomed.params) param.default_entry = kNoInstr;
    return;
  }
  std::vector<Func>* siblings = nullptr;
  ForEachFunc(program, [&](Unit& unit, Class* cls, Func& func) {
    if (&func == &doomed) siblings = cls != nullptr ? &cls->methods : &unit.functions;
  });
  siblings->erase(siblings->begin() + (&doomed - siblings->data()));
}

// Makes each return of the function give `results` values.
void AddShorterReturns(const Body& body, uint32_t results, CodeEdits& edits) {
  for (InstrIndex index = 0; index < body.size(); ++index) {
    const Instr& instr = body.func.code[index];
    if (instr.op() != Op::kRetM) continue;
    Code code(instr.count() - results, Instr(Op::kPopC));
    code.push_back(results == 1 ? Instr(Op::kRetC).set_subop(instr.subop<VerifyRetKind>())
                                : Instr(instr).set_count(results));
    edits.push_back({{{index, index + 1, std::move(code)}}});
  }
}

uint32_t CountInouts(const Func& func) {
  return std::ranges::count_if(func.params, [](const Param& param) { return param.is_inout; });
}

// The index of the argument that `call` passes for parameter `parameter` of `callee`, if any.
std::optional<uint32_t> FindArgument(const Pool& pool, const CallArgs& call, const Func& callee,
                                     uint32_t parameter) {
  absl::Span<const Value> names;
  if (call.argument_names != kNoArray) names = pool.array(call.argument_names).elements();
  if (!callee.params[parameter].is_named) {
    return names.size() + parameter - std::ranges::count_if(callee.params, &Param::is_named);
  }
  const auto* found = std::ranges::find(names, pool.text(callee.local_names[parameter]),
                                        [](const Value& name) { return name.as_string().view(); });
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

// The parameter becomes a local without a value, in each of the functions that `is_changed` picks.
void RemoveParameter(const Subject& subject, absl::FunctionRef<bool(const Body&)> is_changed,
                     const Func& owner, uint32_t parameter, Program& copy) {
  const std::vector<Func*> funcs = ListFuncs(copy);
  for (const Body& body : subject.bodies) {
    CodeEdits edits;
    for (InstrIndex index = 0; index < body.size(); ++index) {
      const OpInfo& info = body.func.code[index].info();
      if (!info.has(Imm::kCall)) continue;
      const FuncIndex callee = body.trace->steps[index].callee;
      const bool names_it = (info.has(Imm::kFuncName) || info.has(Imm::kMethodName)) &&
                            body.func.code[index].name() == owner.name;
      if (callee == kNoFunc ? !names_it : !is_changed(subject.bodies[callee])) continue;
      const std::optional<uint32_t> argument =
          FindArgument(subject.pool, body.func.call_of(body.func.code[index]), owner, parameter);
      if (!argument) continue;
      if (auto edit = DropArgument(subject, body, index, *argument)) edits.push_back(*edit);
    }
    Func& func = *funcs[body.index];
    const bool has_it = is_changed(body) && parameter < func.params.size();
    if (has_it) {
      if (func.params[parameter].is_inout) AddShorterReturns(body, CountInouts(func), edits);
      func.params.erase(func.params.begin() + parameter);
    }
    if (has_it || !edits.empty()) ApplyEdits(edits, body, copy, func);
    if (has_it) MoveLocalsToEnd(func, [parameter](LocalId local) { return local == parameter; });
  }
}

// Copies a callee's code into its caller, with fresh locals and iterators.
class Inliner {
 public:
  Inliner(const Pool& pool, Func& caller, const Func& callee)
      : pool_(pool),
        caller_(caller),
        callee_(callee),
        editor_(caller),
        first_local_(caller.local_count),
        this_local_(first_local_ + callee.local_count) {}

  // `bounds` are those of the call's operands.
  void Inline(const Body& body, InstrIndex index, const std::vector<InstrIndex>& bounds) {
    TakeOperands(body, index, bounds);
    const auto prologue = static_cast<InstrIndex>(code_.size());
    // The last return becomes falling through.
    const InstrIndex size = callee_.code.size() - (IsReturn(callee_.code.back()) ? 1 : 0);
    for (InstrIndex at = 0; at < size; ++at) Copy(callee_.code[at], prologue, size);
    caller_.local_count = this_local_ + 1;
    caller_.iterator_count += callee_.iterator_count;
    editor_.Replace(index, index + 1, code_);
    const std::vector<InstrIndex> origins = editor_.Apply();
    const auto start = std::ranges::lower_bound(origins, index) - origins.begin();
    AddHandlers(static_cast<InstrIndex>(start) + prologue, size);
  }

 private:
  static bool IsReturn(const Instr& instr) {
    return instr.op() == Op::kRetC || instr.op() == Op::kRetM;
  }

  void TakeOperands(const Body& body, InstrIndex index, const std::vector<InstrIndex>& bounds) {
    const Instr& instr = body.func.code[index];
    const StackShape& shape = body.shapes[index];
    const auto count = static_cast<uint32_t>(bounds.size() - 1);
    const CallArgs& call = body.func.call_of(instr);
    const size_t first_argument = call.result_count - 1 + instr.info().inputs.find('@');
    std::vector<LocalId> parameters(count, kNoLocal);  // Indexed by argument.
    for (LocalId parameter = 0; parameter < callee_.params.size(); ++parameter) {
      const std::optional<uint32_t> argument = FindArgument(pool_, call, callee_, parameter);
      if (argument && *argument < count) parameters[*argument] = parameter;
    }
    for (uint32_t operand = count; operand-- > 0;) {
      if (shape.is_marker(shape.depth - count + operand)) {
        editor_.Remove(bounds[operand], bounds[operand + 1]);
      } else if (operand < first_argument) {
        code_.push_back(Instr(Op::kPopL).set_local(this_local_));
      } else if (const LocalId parameter = parameters[operand - first_argument];
                 parameter != kNoLocal) {
        code_.push_back(Instr(Op::kPopL).set_local(first_local_ + parameter));
      } else {
        code_.emplace_back(Op::kPopC);
      }
    }
  }

  void Copy(Instr instr, InstrIndex offset, InstrIndex size) {
    const OpInfo& info = instr.info();
    if (info.has(Imm::kCall)) instr = editor_.WithCall(instr, callee_.call_of(instr));
    if (info.has(Imm::kLabels) || info.has(Imm::kCases)) {
      instr = editor_.WithSwitch(instr, callee_.switch_of(instr));
    }
    if (info.has(Imm::kLoop)) {
      LoopArgs loop = callee_.loop_of(instr);
      loop.iterator += caller_.iterator_count;
      instr = editor_.WithLoop(instr, loop);
    }
    if (info.has(Imm::kIterArgs)) {
      IterArgs args = instr.iter_args();
      args.iterator += caller_.iterator_count;
      instr.set_iter_args(args);
    }
    if (info.has(Imm::kIterator)) instr.set_iterator(instr.iterator() + caller_.iterator_count);
    RemapLocals(caller_, instr, [this](LocalId local) { return first_local_ + local; });
    if (IsReturn(instr)) instr = Instr(Op::kJmp, instr.line()).set_label(size);
    if (instr.op() == Op::kThis || instr.op() == Op::kBareThis) {
      instr = Instr(Op::kCGetQuietL, instr.line()).set_local(this_local_);
    }
    RemapTargets(caller_, instr, [&](InstrIndex to) { return CodeEditor::WithinRun(offset + to); });
    code_.push_back(instr);
  }

  void AddHandlers(InstrIndex start, InstrIndex size) {
    for (const Handler& h : callee_.handlers) {
      caller_.handlers.push_back(
          {start + h.begin, start + std::min(h.end, size), start + h.target});
    }
    std::ranges::stable_sort(caller_.handlers, [](const Handler& a, const Handler& b) {
      return std::tie(a.begin, b.end) < std::tie(b.begin, a.end);
    });
  }

  const Pool& pool_;
  Func& caller_;
  const Func& callee_;
  CodeEditor editor_;
  LocalId first_local_;
  LocalId this_local_;
  Code code_;
};

// Sets the locals that the function uses to the values that they had when it was entered.
Code SetArguments(const Body& body, Func& func) {
  std::vector<bool> is_used(func.local_count);
  RemapLocals(func, [&](LocalId local) {
    is_used[local] = true;
    return local;
  });
  Code code;
  for (LocalId local = 0; local < func.local_count; ++local) {
    const std::optional<Instr>& value = body.trace->arguments[local];
    if (!is_used[local] || !value) continue;
    code.push_back(*value);
    code.push_back(Instr(Op::kPopL).set_local(local));
  }
  return code;
}

void ReplaceEntryPoint(const Body& entry, const Body& callee, bool sets_arguments, Program& copy) {
  const std::vector<Func*> funcs = ListFuncs(copy);
  Func& main = *funcs[entry.index];
  main = callee.func;
  main.name = entry.func.name;
  main.attrs = entry.func.attrs;
  main.user_attributes = entry.func.user_attributes;
  main.flags = FuncFlags().set(FuncFlag::kAsync, callee.func.flags.has(FuncFlag::kAsync));
  main.params.clear();
  main.coeffect_rules.clear();
  CodeEdits edits;
  AddShorterReturns(callee, 1, edits);
  ApplyEdits(edits, callee, copy, main);
  if (sets_arguments) {
    CodeEditor editor(main);
    editor.InsertBefore(0, SetArguments(callee, main));
    editor.Apply();
  }
  EraseFunc(copy, *funcs[callee.index]);
}

}  // namespace

// Named parameters and arguments come first and are sorted alike, so a call that passes all of them
// means the same without the names.
void RemoveArgumentNames(Picker& picker, Program& program) {
  const std::vector<Func*> funcs = ListFuncs(program);
  for (Func* callee : funcs) {
    if (std::ranges::none_of(callee->params, &Param::is_named) || !picker.Take()) continue;
    for (Func* func : funcs) {
      if (func->name == callee->name) {
        for (Param& param : func->params) param.is_named = false;
      }
      for (const Instr& instr : func->code) {
        const OpInfo& info = instr.info();
        const bool names_other =
            info.has_any(Imm::kFuncName, Imm::kMethodName) && instr.name() != callee->name;
        if (!info.has(Imm::kCall) || names_other) continue;
        func->calls[instr.call_index()].argument_names = kNoArray;
      }
    }
  }
}

Plan RemoveParameters(const Subject& subject) {
  std::vector<Change> changes;
  for (const Body& body : subject.bodies) {
    for (uint32_t parameter = 0; parameter < body.func.params.size(); ++parameter) {
      // An override must change along with the method that it overrides.
      for (const bool with_namesakes : {false, true}) {
        changes.emplace_back([&subject, &body, parameter, with_namesakes](Program& copy) {
          const auto is_changed = [&](const Body& other) {
            return with_namesakes ? other.func.name == body.func.name : &other == &body;
          };
          RemoveParameter(subject, is_changed, body.func, parameter, copy);
        });
      }
    }
  }
  return PlanEach(std::move(changes));
}

Plan InlineCalls(const Subject& subject) {
  std::vector<Change> changes;
  for (const Body& body : subject.bodies) {
    for (InstrIndex index = 0; index < body.size(); ++index) {
      const FuncIndex callee = body.trace->steps[index].callee;
      if (callee == kNoFunc || callee == body.index) continue;
      const uint32_t count = PopCount(subject.pool, body.func, body.func.code[index]);
      const std::vector<InstrIndex> bounds = OperandBounds(body, index, count);
      if (bounds.empty()) continue;
      for (const bool erases_callee : {false, true}) {
        changes.emplace_back([&body, index, callee, bounds, erases_callee](Program& copy) {
          const std::vector<Func*> funcs = ListFuncs(copy);
          Inliner(*copy.pool, *funcs[body.index], *funcs[callee]).Inline(body, index, bounds);
          RemoveUnreachableCode(*copy.pool, *funcs[body.index]);
          if (erases_callee) EraseFunc(copy, *funcs[callee]);
        });
      }
    }
  }
  return PlanEach(std::move(changes));
}

// Another function replaces the entry point, whose own code goes.
Plan StartInCallee(const Subject& subject) {
  const auto entry = std::ranges::find_if(
      subject.bodies, [&](const Body& b) { return IsEntryPoint(subject.pool, b.func); });
  std::vector<Change> changes;
  for (const Body& callee : subject.bodies) {
    if (entry == subject.bodies.end() || &callee == &*entry) continue;
    for (const bool sets_arguments : {true, false}) {
      changes.emplace_back([entry, &callee, sets_arguments](Program& copy) {
        ReplaceEntryPoint(*entry, callee, sets_arguments, copy);
      });
    }
  }
  return PlanEach(std::move(changes));
}

}  // namespace hhfuzz::reduce
