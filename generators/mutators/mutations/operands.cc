#include "generators/mutators/mutations/operands.h"

#include <algorithm>

#include "bytecode/library/library.h"
#include "generators/mutators/invariants.h"
#include "generators/mutators/literals.h"
#include "generators/mutators/mutations/mutations.h"
#include "generators/mutators/mutations/opcode_families.h"

namespace hhfuzz::mutate {
namespace {

constexpr int kMaxAttempts = 12;

// Selects one of the candidate names uniformly, by reservoir sampling.
class NameSampler {
 public:
  explicit NameSampler(gen::DecisionSource& random) : random_(random) {}

  void AddCandidate(StringId name) {
    if (random_.DrawBelow(++count_) == 0) chosen_ = name;
  }
  template <typename List>
  void AddCandidates(const List& declarations) {
    for (const auto& declaration : declarations) AddCandidate(declaration.name);
  }
  StringId chosen() const { return chosen_; }

 private:
  gen::DecisionSource& random_;
  uint32_t count_ = 0;
  StringId chosen_ = StringId::kNone;
};

void AddDeclaredNames(const Unit& unit, Imm imm, NameSampler& names) {
  if (imm == Imm::kFuncName) names.AddCandidates(unit.functions);
  if (imm == Imm::kClassName) names.AddCandidates(unit.classes);
  if (imm == Imm::kConstantName) names.AddCandidates(unit.constants);
  for (const Class& cls : unit.classes) {
    if (imm == Imm::kMethodName) names.AddCandidates(cls.methods);
    if (imm == Imm::kPropName) names.AddCandidates(cls.properties);
    if (imm == Imm::kConstantName) names.AddCandidates(cls.constants);
  }
}

// Returns a pure library function with `arguments` parameters, or kNone.
StringId ChooseLibraryFunction(MutationContext& context, uint32_t arguments) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const NativeFunc& native =
        context.random.PickFrom(Library::Get(*context.program->semantics).natives());
    if (native.cls == nullptr && native.decl->effects == Effects::kPure &&
        native.func->params.size() == arguments) {
      return native.func->name;
    }
  }
  return StringId::kNone;
}

// Returns a jump target with the same stack layout as `old`, near `context.site` and usually after
// it.
std::optional<InstrIndex> ChooseOtherTarget(MutationContext& context, InstrIndex old) {
  constexpr uint32_t kMaxDistance = 40;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const uint32_t distance = context.random.DrawBetween(1, kMaxDistance);
    const InstrIndex target =
        context.random.DrawChance(85) ? context.site + distance : context.site - distance;
    if (target < context.size() && target != old && context.analysis.is_insertion_point(target) &&
        context.analysis.have_same_stack(target, old)) {
      return target;
    }
  }
  return std::nullopt;
}

bool ChangeJumpTarget(MutationContext& context, Instr& instr) {
  uint32_t count = 0;
  ForEachTarget(*context.func, instr, [&](InstrIndex) { ++count; });
  // Iterator jumps are excluded, because the verifier cannot detect that their loop became
  // infinite.
  if (count == 0 || instr.info().has_any(Imm::kLoop, Imm::kIterArgs)) return false;
  uint32_t skip = context.random.DrawBelow(count);
  bool changed = false;
  RemapTargets(*context.func, instr, [&](InstrIndex old) {
    const std::optional<InstrIndex> target =
        skip-- == 0 ? ChooseOtherTarget(context, old) : std::nullopt;
    changed = changed || target;
    return target.value_or(old);
  });
  return changed;
}

StringId ChooseString(MutationContext& context) {
  const Value key = ChooseKey(context);
  return key.is_string() ? context.pool().Intern(key.as_string().view()) : StringId::kEmpty;
}

// Returns kNoArray in place of an empty vec.
ArrayId RemoveLastElement(MutationContext& context, ArrayId vec) {
  const Array& elements = context.pool().array(vec);
  if (elements.size() <= 1) return kNoArray;
  Value copy = Array::New(context.scratch_heap, Kind::kVec, elements.size());
  for (uint32_t position = 0; position + 1 < elements.size(); ++position)
    Array::Append(context.scratch_heap, copy, elements.value_at(position));
  return context.pool().InternArray(copy);
}

bool ChangeCall(MutationContext& context, Instr& instr) {
  CallArgs& call = context.func->calls[instr.call_index()];
  if (call.eager_target != kNoInstr && context.random.DrawChance(60)) {
    call.eager_target = kNoInstr;
  } else if (context.random.DrawChance(15)) {
    call.context = std::max(ChooseName(context, Imm::kClassName), StringId::kEmpty);
  } else if (call.argument_names != kNoArray) {
    // The last named argument becomes the first positional one.
    call.argument_names = RemoveLastElement(context, call.argument_names);
  } else if (call.inout > StringId::kEmpty || call.flags.has(CallFlag::kGenerics)) {
    return false;
  } else if (context.random.DrawChance(40)) {
    const CallFlag flag =
        context.random.PickOneOf({CallFlag::kEnforceMutableReturn, CallFlag::kEnforceReadonlyThis});
    call.flags.set(flag, !call.flags.has(flag));
  } else {
    // Toggle whether the last argument is unpacked.
    const bool unpacks = !call.flags.has(CallFlag::kUnpack);
    if (call.argument_cells() == 0 || call.flags.has(CallFlag::kSkipRepack)) return false;
    call.argument_count = call.argument_cells() - (unpacks ? 1 : 0);
    call.flags.set(CallFlag::kUnpack, unpacks);
    call.readonly = StringId::kEmpty;
  }
  return true;
}

bool ChangeLoop(MutationContext& context, const Instr& instr) {
  LoopArgs& loop = context.func->loops[instr.loop_index()];
  const LoopArgs old = loop;
  LoopArgs changed = old;
  if (old.base_const && context.random.DrawChance(30)) {
    changed.base_const = false;
  } else if (context.random.DrawChance(50)) {
    changed.value = context.ChooseLocal();
  } else {
    changed.key =
        old.key != kNoLocal && context.random.DrawChance(50) ? kNoLocal : context.ChooseLocal();
  }
  // The LIterInit and LIterNext of one loop must have the same operands.
  for (LoopArgs& other : context.func->loops) {
    if (other.iterator == old.iterator && other.key == old.key && other.value == old.value) {
      other = changed;
    }
  }
  return true;
}

// Weakens the preconditions of every loop that uses `iterator`: their instructions must agree.
bool WeakenIterArgs(MutationContext& context, uint32_t iterator) {
  const bool adds_keys = context.random.DrawChance(50);
  bool changed = false;
  for (Instr& instr : context.func->code) {
    if (!instr.info().has(Imm::kIterArgs) || instr.iter_args().iterator != iterator) continue;
    IterArgs args = instr.iter_args();
    (adds_keys ? args.with_keys : args.base_const) = adds_keys;
    changed |= args != instr.iter_args();
    instr.set_iter_args(args);
  }
  return changed;
}

bool DrawSubop(MutationContext& context, Imm imm, Instr& instr) {
  // Most other values of these immediates violate a member-sequence rule or an unchecked
  // precondition.
  const bool is_constrained = imm == Imm::kReadonlyOp || imm == Imm::kMOpMode;
  if (imm == Imm::kSwitchKind || imm == Imm::kInitPropOp) return false;
  if (is_constrained && context.random.DrawChance(85)) return true;
  if (imm == Imm::kVerifyRetKind &&
      context.func->flags.has_any({FuncFlag::kGenerator, FuncFlag::kMemoizeWrapper}))
    return false;
  // A weaker check than that of the hint has a precondition.
  if (imm == Imm::kVerifyRetKind && gen::HasCheckedReturns(context.instruction_set) &&
      !context.pool().text(context.func->return_hint.name).empty()) {
    instr.set_subop(VerifyRetKind::kAll);
    return true;
  }
  instr.set_subop_number(imm, gen::DrawSubopNumber(context.random, context.instruction_set, imm));
  return imm != Imm::kBareThisOp || instr.subop<BareThisOp>() != BareThisOp::kNeverNull;
}

// Sets the immediate `imm` of `instr` to a random value. Returns false if that kind of immediate is
// not supported.
bool DrawOperand(MutationContext& context, Imm imm, Instr& instr) {
  switch (imm) {
    case Imm::kLocal:
      instr.set_local(context.ChooseLocal());
      return true;
    case Imm::kNamedLocal:
      instr.set_named_local(context.func->named(context.ChooseLocal()));
      return true;
    case Imm::kClassName:
      return instr.set_class_name(ChooseName(context, imm)).class_name() != StringId::kNone;
    case Imm::kFuncName:
    case Imm::kMethodName:
    case Imm::kConstantName:
    case Imm::kPropName:
      return instr.set_name(ChooseName(context, imm)).name() != StringId::kNone;
    default:
      return IsSubop(imm) && DrawSubop(context, imm, instr);
  }
}

bool ChangeImmediate(MutationContext& context, Imm imm, Instr& instr) {
  const Instr old = instr;
  if (imm == Imm::kCall) return ChangeCall(context, instr);
  if (imm == Imm::kLabel || imm == Imm::kSecondLabel || imm == Imm::kLabels) {
    return ChangeJumpTarget(context, instr);
  }
  if (imm == Imm::kCases) {
    std::vector<SwitchCase>& cases = context.func->switches[instr.switch_index()];
    if (cases.size() == 1 || context.random.DrawChance(50)) return ChangeJumpTarget(context, instr);
    SwitchCase& entry = cases[context.random.DrawBelow(static_cast<uint32_t>(cases.size() - 1))];
    entry.name = ChooseString(context);
    return true;
  }
  if (imm == Imm::kInt) {
    instr.set_integer(VaryLiteral(context, Value::Int(instr.integer())).as_int());
  } else if (imm == Imm::kKey) {
    MemberKey key = ChooseMemberKey(context, old.key().is_property());
    key.readonly = old.key().readonly;
    instr.set_key(key);
  } else if (imm == Imm::kFuncName && old.info().has(Imm::kCall) && context.random.DrawChance(60)) {
    const StringId name = ChooseLibraryFunction(context, context.func->call_of(old).argument_count);
    if (name != StringId::kNone) instr.set_name(name);
  } else if (!DrawOperand(context, imm, instr)) {
    instr = old;
  }
  return instr != old;
}

bool CanAddOpcode(const MutationContext& context, Op op) {
  return gen::HasOpcode(context.instruction_set, op) && !NeedsSpecialContext(op);
}

Op DrawAnyOpcode(MutationContext& context) {
  return static_cast<Op>(context.random.DrawBelow(kOpCount));
}

bool HasSameStackEffect(const OpInfo& a, const OpInfo& b) {
  constexpr uint16_t kIgnoredFlags = OpInfo::kPure | OpInfo::kWritesLocal;
  return a.inputs == b.inputs && a.outputs == b.outputs &&
         (a.flags | kIgnoredFlags) == (b.flags | kIgnoredFlags);
}

// Returns an `op` instruction with the local of `original`, and random other immediates.
std::optional<Instr> MakeWithRandomOperands(MutationContext& context, Op op,
                                            const Instr& original) {
  Instr instr(op, original.line());
  for (const Imm imm : instr.info().immediates()) {
    if (!DrawOperand(context, imm, instr)) return std::nullopt;
  }
  if (!original.info().has_local() || !instr.info().has_local()) return instr;
  return instr.info().has(Imm::kLocal)
             ? instr.set_local(original.local())
             : instr.set_named_local(context.func->named(original.local()));
}

std::optional<Instr> ChooseOtherOpcode(MutationContext& context, const Instr& instr) {
  constexpr int kMaxFamilyAttempts = 3;
  const bool is_in_family = context.random.DrawChance(80);
  const absl::Span<const Op> family = GetOpcodeFamily(instr.op());
  if (is_in_family && family.empty()) return std::nullopt;
  for (int attempt = 0; attempt < (is_in_family ? kMaxFamilyAttempts : kMaxAttempts); ++attempt) {
    const Op op = is_in_family ? context.random.PickFrom(family) : DrawAnyOpcode(context);
    const OpInfo& info = InfoOf(op);
    if (op == instr.op() || !CanAddOpcode(context, op) || !HasSameStackEffect(info, instr.info()))
      continue;
    if (info.imm_set == instr.info().imm_set) return Instr(instr).set_op(op);
    if (info.variable_input != 0) continue;
    if (std::optional<Instr> other = MakeWithRandomOperands(context, op, instr)) return other;
  }
  return std::nullopt;
}

// Calls `change` on each instruction from `context.start` on, until it returns true.
template <typename Change>
bool ChangeInPlace(MutationContext& context, Change change) {
  if (!context.FindSite([&](InstrIndex index) { return change(context.func->code[index]); }))
    return false;
  context.modified_region = {context.site, context.site + 1};
  return true;
}

}  // namespace

StringId ChooseName(MutationContext& context, Imm imm) {
  NameSampler names(context.random);
  for (const Unit& unit : context.program->units) AddDeclaredNames(unit, imm, names);
  if (names.chosen() != StringId::kNone && context.random.DrawChance(80)) return names.chosen();
  for (const Instr& instr : context.func->code) {
    if (instr.info().has(imm))
      names.AddCandidate(imm == Imm::kClassName ? instr.class_name() : instr.name());
  }
  return names.chosen();
}

MemberKey ChooseMemberKey(MutationContext& context, bool is_property) {
  if (context.random.DrawChance(is_property ? 5 : 25)) {
    return MemberKey::OfLocal(is_property ? KeyKind::kPL : KeyKind::kEL,
                              context.func->named(context.ChooseLocal()));
  }
  if (is_property) {
    const StringId name = ChooseName(context, Imm::kPropName);
    return MemberKey::OfName(KeyKind::kPT, name != StringId::kNone ? name : ChooseString(context));
  }
  const Value key = ChooseKey(context);
  if (key.is_int()) return MemberKey::OfInt(key.as_int());
  return MemberKey::OfName(KeyKind::kET, context.pool().Intern(key.as_string().view()));
}

std::optional<Instr> ChooseOperation(MutationContext& context) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    // Prefer the operators, which accept any values. Most other opcodes would only throw.
    const uint32_t selector = context.random.DrawBelow(100);
    const Op op = selector < 35   ? context.random.PickFrom(GetOperators())
                  : selector < 65 ? context.random.PickFrom(context.func->code).op()
                                  : DrawAnyOpcode(context);
    const OpInfo& info = InfoOf(op);
    if (!CanAddOpcode(context, op) || info.is(OpInfo::kControlFlow) || info.is(OpInfo::kTerminal) ||
        info.outputs.empty() || info.outputs[0] != 'C' ||
        info.inputs.find_first_not_of('C') != absl::string_view::npos) {
      continue;
    }
    if (std::optional<Instr> instr = MakeWithRandomOperands(context, op, Instr())) return instr;
  }
  return std::nullopt;
}

bool ChangeLiteral(MutationContext& context) {
  return ChangeInPlace(context, [&context](Instr& instr) {
    const std::optional<Value> old = LiteralOfInstr(context.pool(), instr);
    if (!old || !context.analysis.is_changeable(context.site)) return false;
    const Value literal =
        context.random.DrawChance(65) ? VaryLiteral(context, *old) : ConvertLiteral(context, *old);
    instr = InstrOfLiteral(context.pool(), literal).set_line(instr.line());
    return !Identical(literal, *old);
  });
}

bool ChangeOperand(MutationContext& context) {
  return ChangeInPlace(context, [&context](Instr& instr) {
    const OpInfo& info = instr.info();
    if (info.has(Imm::kLoop)) return ChangeLoop(context, instr);
    if (info.has(Imm::kIterArgs)) return WeakenIterArgs(context, instr.iter_args().iterator);
    // NewObjD is pinned, but its class name may change.
    const bool may_change =
        context.analysis.is_changeable(context.site) || instr.op() == Op::kNewObjD;
    // Skip most calls, which are so frequent that they would receive most of the changes.
    if (!may_change || info.imm_count == 0 ||
        (info.has(Imm::kCall) && context.random.DrawChance(70))) {
      return false;
    }
    return ChangeImmediate(context, context.random.PickFrom(info.immediates()), instr);
  });
}

bool ChangeOpcode(MutationContext& context) {
  return ChangeInPlace(context, [&context](Instr& instr) {
    if (!context.analysis.is_changeable(context.site) || instr.info().has(Imm::kArray))
      return false;
    const std::optional<Instr> other = ChooseOtherOpcode(context, instr);
    instr = other.value_or(instr);
    return other.has_value();
  });
}

}  // namespace hhfuzz::mutate
