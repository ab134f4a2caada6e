// Mutations that insert code at one index.

#include <algorithm>

#include "bytecode/ir/semantics.h"
#include "generators/mutators/instruction_sequences.h"
#include "generators/mutators/literals.h"
#include "generators/mutators/mutations/mutations.h"
#include "generators/mutators/mutations/operands.h"

namespace hhfuzz::mutate {
namespace {

// Emits a base instruction and possibly one Dim. Returns whether the final key should name a
// property.
bool EmitMemberBase(MutationContext& context, MOpMode mode) {
  const bool on_this = context.cls != nullptr && !context.func->attrs.has(Attr::kStatic) &&
                       context.random.DrawChance(50);
  const bool is_property =
      on_this || (!context.unit->classes.empty() && context.random.DrawChance(25));
  if (on_this) {
    context.snippet.Emit(Op::kBaseH);
  } else {
    const NamedLocal base = context.func->named(context.ChooseLocal());
    context.snippet.Emit(Op::kBaseL).set_named_local(base).set_subop(mode);
  }
  const bool needs_element = is_property && mode == MOpMode::kUnset &&
                             context.program->semantics->unset_requires_element_key;
  if (!needs_element && context.random.DrawChance(75)) return is_property;
  MemberKey key = ChooseMemberKey(context, is_property);
  if (is_property && mode >= MOpMode::kDefine) key.readonly = ReadonlyOp::kCheckMutROCOW;
  context.snippet.Emit(Op::kDim).set_subop(mode).set_key(key);
  return false;
}

void PushMemberRead(MutationContext& context) {
  const QueryMOp query = context.random.PickEnumUpTo(QueryMOp::kIsset);
  const bool is_property =
      EmitMemberBase(context, query == QueryMOp::kCGet ? MOpMode::kWarn : MOpMode::kNone);
  const MemberKey key = ChooseMemberKey(context, is_property);
  context.snippet.Emit(Op::kQueryM).set_subop(query).set_key(key);
}

void WriteMember(MutationContext& context) {
  const Op op =
      context.random.PickOneOf({Op::kSetM, Op::kSetM, Op::kSetOpM, Op::kIncDecM, Op::kUnsetM});
  if (InfoOf(op).fixed_inputs != 0) PushValue(context);
  const bool is_property =
      EmitMemberBase(context, op == Op::kUnsetM ? MOpMode::kUnset : MOpMode::kDefine);
  const bool appends = op == Op::kSetM && !is_property && context.random.DrawChance(35);
  Instr last(op);
  last.set_key(appends ? MemberKey{.kind = KeyKind::kW} : ChooseMemberKey(context, is_property));
  if (op == Op::kSetOpM) last.set_subop(context.random.PickEnumUpTo(SetOpOp::kSrEqual));
  if (op == Op::kIncDecM) last.set_subop(context.random.PickEnumUpTo(IncDecOp::kPostDec));
  context.snippet.Emit(last);
  if (op != Op::kUnsetM) context.snippet.Emit(Op::kPopC);
}

// Emits `operation`, of which `pushed_count` inputs are already on the stack. Leaves one value.
void EmitOperation(MutationContext& context, const Instr& operation, uint32_t pushed_count) {
  const OpInfo& info = operation.info();
  for (uint32_t input = pushed_count; input < info.fixed_inputs; ++input) PushValue(context);
  context.snippet.Emit(operation);
  for (uint32_t output = 1; output < info.fixed_outputs; ++output) context.snippet.Emit(Op::kPopC);
}

void EmitThrow(MutationContext& context) {
  Snippet& code = context.snippet;
  code.Emit(Op::kNewObjD).set_class_name(context.pool().Intern("Exception"));
  code.Emit(Op::kDup);
  code.Emit(Op::kNullUninit);
  code.EmitCall(Op::kFCallCtor, {});
  code.Emit(Op::kPopC);
  code.Emit(Op::kThrow);
}

}  // namespace

bool ObserveLocal(MutationContext& context) {
  if (context.func->local_count == 0 || !context.FindStatementBoundary()) return false;
  const LocalId local = context.ChooseLocal();
  EmitVarDump(context, [&] { context.snippet.Emit(Op::kCGetQuietL).set_local(local); });
  context.InsertSnippet();
  return true;
}

bool ObserveValue(MutationContext& context) {
  if (!context.FindReplaceableValue()) return false;
  const LocalId copy = context.AllocateLocal();
  context.snippet.Emit(Op::kSetL).set_local(copy);
  EmitVarDump(context, [&] { context.snippet.Emit(Op::kPushL).set_local(copy); });
  context.InsertSnippet();
  return true;
}

bool WriteLocal(MutationContext& context) {
  if (!context.FindStatementBoundary()) return false;
  const LocalId local = context.ChooseLocal();
  if (context.random.DrawChance(15)) {
    context.snippet.Emit(Op::kUnsetL).set_local(local);
  } else {
    PushValue(context);
    context.snippet.Emit(Op::kPopL).set_local(local);
  }
  context.InsertSnippet();
  return true;
}

bool AccessMember(MutationContext& context) {
  if (!context.FindStatementBoundary()) return false;
  if (context.random.DrawChance(35)) {
    ConsumeValue(context, [&context] { PushMemberRead(context); });
  } else {
    WriteMember(context);
  }
  InsertInTryBlock(context);
  return true;
}

bool InsertOperation(MutationContext& context) {
  if (!context.FindStatementBoundary()) return false;
  const std::optional<Instr> operation = ChooseOperation(context);
  if (!operation) return false;
  ConsumeValue(context, [&] { EmitOperation(context, *operation, 0); });
  InsertInTryBlock(context);
  return true;
}

// Adds an argument to a call, or removes one.
bool ChangeArguments(MutationContext& context) {
  const auto has_plain_arguments_on_top = [&context](InstrIndex index) {
    const Instr& instr = context.func->code[index];
    if (!instr.info().has(Imm::kCall) || instr.info().inputs.back() != '@') return false;
    const CallArgs& call = context.func->call_of(instr);
    return context.analysis.is_insertion_point(index) && call.result_count == 1 &&
           call.argument_cells() == call.argument_count;
  };
  if (!context.FindSite(has_plain_arguments_on_top)) return false;
  CallArgs& call = context.func->calls[context.func->code[context.site].call_index()];
  call.inout = call.readonly = StringId::kEmpty;
  call.flags.set(CallFlag::kSkipRepack, false);
  const uint32_t named_count =
      call.argument_names != kNoArray ? context.pool().array(call.argument_names).size() : 0;
  if (call.argument_count > named_count && context.random.DrawChance(40)) {
    --call.argument_count;
    context.snippet.Emit(Op::kPopC);
  } else {
    PushLiteral(context, ChooseLiteral(context));
    ++call.argument_count;
  }
  context.InsertSnippet();
  return true;
}

// Inserts a conditional return or throw that is rarely taken, but that the optimizer must analyze.
bool InsertExit(MutationContext& context) {
  if (!context.FindStatementBoundary()) return false;
  if (context.random.DrawChance(70)) {
    PushOpaqueBool(context, false);
  } else {
    PushCondition(context);
  }
  const InstrIndex skip_jump = context.snippet.EmitJump(Op::kJmpZ);
  if (context.analysis.depth(context.site) == 0 && context.random.DrawChance(50)) {
    // Without ContGetReturn, a generator must return null.
    if (context.func->flags.has(FuncFlag::kGenerator) &&
        !gen::HasOpcode(context.instruction_set, Op::kContGetReturn)) {
      context.snippet.Emit(Op::kNull);
    } else {
      PushValue(context);
    }
    context.snippet.Emit(Op::kRetC);
  } else {
    EmitThrow(context);
  }
  context.snippet.BindJump(skip_jump);
  context.InsertSnippet();
  return true;
}

bool TransformValue(MutationContext& context) {
  if (!context.FindReplaceableValue()) return false;
  const std::optional<Instr> operation = ChooseOperation(context);
  if (!operation || operation->info().fixed_inputs == 0) return false;
  EmitOperation(context, *operation, 1);
  context.InsertSnippet();
  return true;
}

// Preserves the top of the stack, but changes which locals it is known to equal.
bool ShuffleValue(MutationContext& context) {
  if (!context.FindReplaceableValue()) return false;
  Snippet& code = context.snippet;
  const LocalId local =
      context.random.DrawChance(50) ? context.AllocateLocal() : context.ChooseLocal();
  switch (context.random.DrawBelow(5)) {
    case 0:
      code.Emit(Op::kSetL).set_local(local);
      break;
    case 1:
      code.Emit(Op::kDup);
      code.Emit(Op::kPopL).set_local(local);
      break;
    case 2:
      code.Emit(Op::kPopL).set_local(local);
      code.Emit(Op::kPushL).set_local(local);
      break;
    case 3:
      code.Emit(Op::kPopL).set_local(local);
      PushLocal(context, local);
      break;
    default:
      code.Emit(Op::kDup);
      const InstrIndex skip_jump = code.EmitJump(context.random.PickOneOf({Op::kJmpZ, Op::kJmpNZ}));
      code.Emit(Op::kSetL).set_local(local);
      code.BindJump(skip_jump);
  }
  context.InsertSnippet();
  return true;
}

}  // namespace hhfuzz::mutate
