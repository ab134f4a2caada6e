#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "bytecode/ir/attrs.h"
#include "bytecode/ir/ids.h"
#include "bytecode/ir/instr.h"
#include "bytecode/ir/pool.h"
#include "bytecode/ir/scan.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

struct LineRange {
  int32_t first = 0;
  int32_t last = 0;
};

struct UserAttribute {
  StringId name;
  Value arguments;  // A static vec.
};

struct TypeHint {
  StringId user_name = StringId::kNone;  // As the source spelled it.
  StringId name = StringId::kNone;       // What is enforced; kNone or kEmpty for nothing.
  HintFlags flags;
};

struct UpperBound {
  StringId type_parameter;
  std::vector<TypeHint> bounds;
};

struct Param {
  TypeHint hint;
  bool is_inout = false;
  bool is_readonly = false;
  bool is_variadic = false;
  // Passed by name only. Named parameters come first, sorted by name.
  bool is_named = false;
  // Where a call starts when this is its first missing argument.
  InstrIndex default_entry = kNoInstr;
  StringId default_text = StringId::kNone;
  std::vector<UserAttribute> user_attributes;
};

// One .coeffects_ directive, other than .coeffects_static.
struct CoeffectRule {
  enum class Kind : uint8_t {
    kFunParam,
    kCcParam,
    kCcThis,
    kCcReified,
    kClosureParentScope,
    kGeneratorThis,
    kCaller,
  };
  Kind kind;
  bool is_class = false;       // kCcReified: the generic is the class's.
  uint32_t index = 0;          // The index of the parameter or the generic.
  std::vector<StringId> path;  // Type constants, then the context constant.
};

struct CallArgs {
  CallFlags flags;
  uint32_t argument_count = 0;  // Without the cells for kUnpack and kGenerics.
  uint32_t result_count = 1;    // One more than the inout arguments.
  // A '0' or '1' for each argument, or kEmpty to check nothing.
  StringId inout = StringId::kEmpty;
  StringId readonly = StringId::kEmpty;
  // Taken, with the plain result, if an async callee finishes without suspending.
  InstrIndex eager_target = kNoInstr;
  StringId context = StringId::kEmpty;  // The class that visibility is checked from.
  // A vec of the names of the first arguments, in ascending order, or kNoArray if none is named.
  ArrayId argument_names = kNoArray;

  uint32_t argument_cells() const {
    return argument_count + (flags.has(CallFlag::kUnpack) ? 1 : 0) +
           (flags.has(CallFlag::kGenerics) ? 1 : 0);
  }
};

// The operands that LIterInit and LIterNext share.
struct LoopArgs {
  uint32_t iterator = 0;
  LocalId key = kNoLocal;
  LocalId value = 0;
  bool base_const = false;  // A precondition: the base local does not change during the loop.
};

struct SwitchCase {
  StringId name;  // kNone in a Switch, and for the default, which ends an SSwitch.
  InstrIndex target;
};

// An exception thrown in [begin, end) goes to `target`, alone on the stack.
struct Handler {
  InstrIndex begin;
  InstrIndex end;
  InstrIndex target;
};

// A function or a method.
struct Func {
  StringId name = StringId::kNone;
  Attrs attrs;
  FuncFlags flags;
  LineRange lines;
  StringId doc = StringId::kNone;
  TypeHint return_hint;
  std::vector<Param> params;
  std::vector<UserAttribute> user_attributes;
  std::vector<StringId> type_parameters;
  std::vector<UpperBound> upper_bounds;
  std::vector<StringId> shadowed_type_parameters;
  std::vector<StringId> static_coeffects;
  std::vector<CoeffectRule> coeffect_rules;

  // The names of the parameters, then of the declared locals, without the '$'.
  std::vector<StringId> local_names;
  uint32_t local_count = 0;  // Includes unnamed locals.
  uint32_t iterator_count = 0;

  std::vector<Instr> code;
  // Ranges are not empty, and nest or are disjoint. They are sorted by `begin`, an enclosing one
  // first, so the last that covers an instruction is the innermost.
  std::vector<Handler> handlers;
  // Long immediates. No two instructions share an entry; an entry may be unused.
  std::vector<CallArgs> calls;
  std::vector<LoopArgs> loops;
  std::vector<std::vector<SwitchCase>> switches;

  const CallArgs& call_of(const Instr& instr) const { return calls[instr.call_index()]; }
  const LoopArgs& loop_of(const Instr& instr) const { return loops[instr.loop_index()]; }
  const std::vector<SwitchCase>& switch_of(const Instr& instr) const {
    return switches[instr.switch_index()];
  }
  // The iterator of an instruction that has a kLoop, kIterArgs or kIterator operand.
  uint32_t iterator_of(const Instr& instr) const {
    if (instr.info().has(Imm::kLoop)) return loop_of(instr).iterator;
    return instr.info().has(Imm::kIterArgs) ? instr.iter_args().iterator : instr.iterator();
  }
  NamedLocal named(LocalId local) const {
    return {local, local < local_names.size() ? local_names[local] : StringId::kNone};
  }
  bool is_variadic() const { return !params.empty() && params.back().is_variadic; }
};

// Calls `visit` with each jump target of `instr`, which belongs to `func`, and stores what it
// returns.
template <typename Visit>
void RemapTargets(Func& func, Instr& instr, Visit visit) {
  const OpInfo& info = instr.info();
  if (!info.is(OpInfo::kControlFlow)) return;
  if (info.has(Imm::kLabel)) instr.set_label(visit(instr.label()));
  if (info.has(Imm::kSecondLabel)) instr.set_second_label(visit(instr.second_label()));
  if (info.has(Imm::kLabels) || info.has(Imm::kCases)) {
    for (SwitchCase& c : func.switches[instr.switch_index()]) c.target = visit(c.target);
  }
  if (info.has(Imm::kCall)) {
    InstrIndex& eager = func.calls[instr.call_index()].eager_target;
    if (eager != kNoInstr) eager = visit(eager);
  }
}

// Calls `visit` with each jump target of `instr`, in the order of RemapTargets().
template <typename Visit>
void ForEachTarget(const Func& func, const Instr& instr, Visit visit) {
  const OpInfo& info = instr.info();
  if (info.has(Imm::kLabel)) visit(instr.label());
  if (!info.has_any(Imm::kSecondLabel, Imm::kLabels, Imm::kCases, Imm::kCall)) return;
  if (info.has(Imm::kCall)) {
    if (func.call_of(instr).eager_target != kNoInstr) visit(func.call_of(instr).eager_target);
  } else if (info.has(Imm::kSecondLabel)) {
    visit(instr.second_label());
  } else {
    for (const SwitchCase& c : func.switch_of(instr)) visit(c.target);
  }
}

// Calls `visit` with the index of each instruction whose OpInfo satisfies `predicate`. See
// ForEachWhere().
template <typename Predicate, typename Visit>
void ForEachInstrWhere(const Func& func, Predicate predicate, Visit visit) {
  const Instr* code = func.code.data();
  ForEachWhere(
      func.code.size(), [&](InstrIndex index) { return predicate(code[index].info()); }, visit);
}

// Calls `visit` with the index of each instruction that has a jump target, and of few others.
template <typename Visit>
void ForEachJump(const Func& func, Visit visit) {
  const auto is_eager = [](const CallArgs& call) { return call.eager_target != kNoInstr; };
  const Imm also = std::ranges::any_of(func.calls, is_eager) ? Imm::kCall : Imm::kLabel;
  const auto may_jump = [also](const OpInfo& info) {
    return info.has_any(Imm::kLabel, Imm::kLabels, Imm::kCases, also);
  };
  ForEachInstrWhere(func, may_jump, visit);
}

// RemapTargets() for all the code, the handlers and the default-value entries.
template <typename Visit>
void RemapAllTargets(Func& func, Visit visit) {
  ForEachJump(func, [&](InstrIndex index) { RemapTargets(func, func.code[index], visit); });
  for (Handler& handler : func.handlers) handler.target = visit(handler.target);
  for (Param& param : func.params) {
    if (param.default_entry != kNoInstr) param.default_entry = visit(param.default_entry);
  }
}

inline uint32_t PopCount(const Pool& pool, const Func& func, const Instr& instr) {
  const OpInfo& info = instr.info();
  switch (info.variable_input) {
    case 0:
      return info.fixed_inputs;
    case '#':
      return pool.array(instr.array()).size();
    case '@': {
      const CallArgs& call = func.call_of(instr);
      return info.fixed_inputs + call.argument_cells() + call.result_count - 1;
    }
    default:
      return info.fixed_inputs + instr.count();
  }
}

// The miss edge of MemoGet and MemoGetEager pushes nothing; every other edge pushes this.
inline uint32_t PushCount(const Func& func, const Instr& instr) {
  const OpInfo& info = instr.info();
  return info.variable_input == '@' ? func.call_of(instr).result_count : info.fixed_outputs;
}

}  // namespace hhfuzz
