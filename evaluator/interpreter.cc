// The interpreter's loop. It keeps the pc, the stack pointer and the locals in registers, runs the
// commonest instructions itself, and hands the rest to ops/.

#include "evaluator/interpreter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/operators.h"
#include "evaluator/ops/ops.h"
#include "evaluator/ops/shortcuts.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/resumables.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

const Handler* FindHandler(const Func& func, InstrIndex index) {
  auto candidate = std::ranges::upper_bound(func.handlers, index, {}, &Handler::begin);
  while (candidate != func.handlers.begin()) {
    if (index < (--candidate)->end) return &*candidate;
  }
  return nullptr;
}

// Transfers the pending exception to a handler of the top frame. kFailed if the frame has none.
Flow CatchInFrame(Machine& m) {
  Frame& frame = *m.frame;
  if (frame.pc != nullptr) {
    const InstrIndex index = frame.index();
    if (m.run.observer != nullptr && frame.is_in_program() &&
        !m.run.observer->Threw(MakeFrameView(frame, frame.stack_base()), index)) {
      return m.End(TerminationReason::kStoppedByObserver);
    }
    if (const Handler* handler = FindHandler(*frame.func->decl, index)) {
      m.PopTo(frame.stack_base());
      m.Push(m.Catch());
      frame.previous = index;
      return JumpTo(m, handler->target);
    }
  }
  return frame.func->is_resumable ? FailResumable(m) : Flow::kFailed;
}

// Pops frames until one catches the pending exception. kFailed once the entry frame has been
// popped.
Flow Unwind(Machine& m) {
  m.member->Finish();
  while (true) {
    if (!m.state.has_ended) {
      const Flow flow = CatchInFrame(m);
      if (flow.kind() != Flow::kFailed) return flow;
    }
    const Frame& frame = *m.frame--;
    if (frame.locks_on_unwind && frame.self() != nullptr) Lock(*frame.self());
    m.PopTo(frame.bottom());
    if (frame.is_entry) return Flow::kFailed;
  }
}

// The slow paths of the instructions that the loop implements inline.

Flow Binary(Machine& m, const Instr& instr) {
  const Op op = instr.op();
  return m.Replace(2, (IsComparison(op) ? Compare : Arithmetic)(m, op, m.Top(1), m.Top()));
}

Flow UnsetLocal(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kPushL) return m.EndInUndefinedBehavior(instr, "the local is unset");
  return UndefinedVariable(m, instr.named_local());
}

Flow UpdateLocal(Machine& m, const Instr& instr) {
  Value& local = m.frame->locals[instr.local()];
  if (instr.op() == Op::kSetOpL) return m.Replace(1, ApplyUpdate(m, instr, local, m.Top()));
  if (local.is_uninit()) return UnsetLocal(m, instr);
  return m.Replace(0, ApplyUpdate(m, instr, local, local));
}

Flow TestType(Machine& m, const Instr& instr) {
  const auto op = instr.subop<IsTypeOp>();
  if (instr.op() == Op::kIsTypeC) return PushResult(m, 1, IsType(m, m.Top(), op));
  const Value* local = ReadLocal(m, instr.named_local());
  return local != nullptr ? PushResult(m, 0, IsType(m, *local, op)) : Flow::kFailed;
}

Flow CheckLocalBase(Machine& m, const Instr& instr) {
  const Value& local = *m.member->base;
  if (local.is_uninit() && instr.subop<MOpMode>() == MOpMode::kWarn) return UnsetLocal(m, instr);
  if (!m.member->forbids_objects || !local.is_object()) return Flow::kNext;
  return m.Throw(
      "ReadonlyViolationException",
      absl::StrCat("Local ", m.pool().text(instr.named_local().name), " must be a value type."));
}

Flow NullThis(Machine& m, const Instr& /*instr*/) { return m.Fatal("$this is null"); }
Flow VerifyResult(Machine& m, const Instr& /*instr*/) { return CheckResult(m, m.Top()); }
Flow OutOfSteps(Machine& m, const Instr& /*instr*/) { return m.Exhaust(Host::Resource::kSteps); }
Flow Stopped(Machine& m, const Instr& /*instr*/) {
  return m.End(TerminationReason::kStoppedByObserver);
}

Flow Return(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kRetC && m.frame->func->is_resumable)
    return ReturnFromResumable(m, m.Pop());
  return LeaveFrame(m, m.Pop());
}

Flow CheckAndReturn(Machine& m, const Instr& instr) {
  HH_DO(CheckReturnValue(m, instr, m.Top()));
  return Return(m, instr);
}

[[gnu::always_inline]] inline bool TryFastSetOp(SetOpOp op, Value& target, const Value& operand) {
  if (op == SetOpOp::kPlusEqual) return TryFastBinary<Op::kAdd>(target, operand, target);
  if (op == SetOpOp::kMinusEqual) return TryFastBinary<Op::kSub>(target, operand, target);
  return false;
}

#define HH_INLINE [[gnu::always_inline]]

// The registers, and the instructions that need nothing else. All of it is inlined, so that the
// members never have to be in memory.
template <bool kObserved>
class Core {
 public:
  using Handler = Flow (*)(Machine&, const Instr&);

  HH_INLINE explicit Core(Machine& m) : m_(m), pool_(m.pool()) {}

  // Runs instructions, from the top frame's pc, until one fails or leaves by way of a handler.
  HH_INLINE Flow Run() {
    sp_ = m_.sp;
    steps_ = m_.heap().steps_left();
    Enter(*m_.frame);
    while (true) {
      const Instr& instr = *pc_;
      Handler handler = nullptr;
      if (--steps_ < 0) [[unlikely]] {
        handler = OutOfSteps;
      } else if (kObserved && !Show()) [[unlikely]] {
        handler = Stopped;
      } else {
        ++pc_;
        handler = Execute(instr);
        if (handler == nullptr) [[likely]]
          continue;
      }
      frame_->pc = &instr;
      m_.sp = sp_;
      m_.heap().Charge(m_.heap().steps_left() - steps_);
      const Flow flow = handler(m_, instr);
      if (flow.kind() != Flow::kNext) return flow;
      sp_ = m_.sp;
      steps_ = m_.heap().steps_left();
    }
  }

 private:
  HH_INLINE void Enter(Frame& frame) {
    frame_ = &frame;
    pc_ = frame.pc;
    code_ = frame.code();
    locals_ = frame.locals;
  }

  HH_INLINE bool Show() {
    if (frame_->func->index == kLibraryFunc) return true;
    const auto index = static_cast<InstrIndex>(pc_ - code_);
    const bool should_continue = m_.run.observer->BeforeInstr(MakeFrameView(*frame_, sp_), index);
    frame_->previous = index;
    return should_continue;
  }

  HH_INLINE Handler Push(Value value) {
    new (sp_++) Value(std::move(value));
    return nullptr;
  }
  HH_INLINE Value Pop() { return std::move(*--sp_); }
  HH_INLINE Handler Drop() {
    (--sp_)->~Value();
    return nullptr;
  }
  HH_INLINE void DropTo(const Value* top) {
    while (sp_ != top) Drop();
  }
  HH_INLINE Value& Top() { return sp_[-1]; }
  HH_INLINE Handler JumpIf(bool condition, const Instr& instr) {
    if (condition) pc_ = code_ + instr.label();
    return nullptr;
  }
  HH_INLINE static Handler Set(Value& lvalue, Value value) {
    lvalue = std::move(value);
    return nullptr;
  }

  // Moves past the next instruction if it is `op`, for the caller to run. Testing for a likely
  // successor is faster than dispatching on it.
  HH_INLINE bool TakeNext(Op op) {
    if (kObserved || pc_->op() != op) return false;
    ++pc_;
    --steps_;
    return true;
  }
  // Each pushes the value of an expression, unless the next instruction would pop it.
  HH_INLINE Handler PushStatement(Value value) {
    return TakeNext(Op::kPopC) ? nullptr : Push(std::move(value));
  }
  HH_INLINE Handler PushTest(bool result) {
    if (TakeNext(Op::kJmpZ)) return JumpIf(!result, pc_[-1]);
    if (TakeNext(Op::kJmpNZ)) return JumpIf(result, pc_[-1]);
    return Push(Value::Bool(result));
  }
  HH_INLINE Handler PushOperand(Value value) {
    const bool follows_local = pc_->op() == Op::kCGetL2 && !Local(*pc_).is_uninit();
    if (follows_local && TakeNext(Op::kCGetL2)) Push(Local(pc_[-1]));
    return Push(std::move(value));
  }

  template <Op op>
  HH_INLINE Handler FastBinary() {
    constexpr bool kIsTest = IsComparison(op) && op != Op::kCmp;
    Value result;
    if (TryFastBinary<op>(sp_[-2], Top(), result)) {
      sp_ -= 2;
      return kIsTest ? PushTest(result.as_bool()) : Push(std::move(result));
    }
    const bool has_null_operand = sp_[-2].is_null() || Top().is_null();
    if ((op != Op::kSame && op != Op::kNSame) || !has_null_operand) return Binary;
    const bool are_same = sp_[-2].kind() == Top().kind();
    DropTo(sp_ - 2);
    return PushTest(are_same == (op == Op::kSame));
  }

  HH_INLINE Handler IncDecLocal(Value& local, IncDecOp op) {
    if (!local.is_int()) return UpdateLocal;
    const bool increments = op == IncDecOp::kPreInc || op == IncDecOp::kPostInc;
    const int64_t before = local.as_int();
    local = IntArithmetic(Op::kAdd, before, increments ? 1 : -1);
    return PushStatement(
        Value::Int(op == IncDecOp::kPreInc || op == IncDecOp::kPreDec ? local.as_int() : before));
  }

  HH_INLINE Handler UseLocalAsBase(Value& local, ReadonlyOp op) {
    MemberState& member = *m_.member;
    member.base = &local;
    member.forbids_objects = op >= ReadonlyOp::kCheckROCOW;
    return local.is_uninit() || member.forbids_objects ? CheckLocalBase : nullptr;
  }

  // Each fast path executes the whole instruction and returns true, or has no effect and returns
  // false.

  HH_INLINE bool TryDim(const Instr& instr) {
    const auto mode = instr.subop<MOpMode>();
    if (mode == MOpMode::kDefine) {
      MemberState& member = *m_.member;
      Value* element = OwnedElement({pool_, *frame_, sp_}, *member.base, instr.key());
      if (element == nullptr || member.forbids_objects) return false;
      member.container = member.base->cell();
      member.base = element;
      return true;
    }
    if (mode > MOpMode::kWarn) return false;
    const Value* member = PeekMember({pool_, *frame_, sp_}, *m_.member->base, instr.key());
    if (member != nullptr) m_.member->SetTemporary(*member);
    return member != nullptr;
  }

  HH_INLINE bool EndMember(uint32_t popped, Value result) {
    m_.member->Finish();
    DropTo(sp_ - popped);
    PushStatement(std::move(result));
    return true;
  }

  HH_INLINE bool TryQueryM(const Instr& instr) {
    if (instr.subop<QueryMOp>() > QueryMOp::kCGetQuiet) return false;
    const Value* member = PeekMember({pool_, *frame_, sp_}, *m_.member->base, instr.key());
    return member != nullptr && EndMember(instr.count(), *member);
  }

  HH_INLINE bool TrySetM(const Instr& instr) {
    // Only the handlers report a write to the observer.
    if (kObserved || m_.member->base == &Top()) return false;
    Value* lvalue = FindWritableMember({pool_, *frame_, sp_}, *m_.member->base, instr.key(), Top());
    if (lvalue == nullptr) return false;
    *lvalue = Top();
    return EndMember(instr.count(), Pop());
  }

  HH_INLINE bool TrySetOpM(const Instr& instr) {
    if (kObserved) return false;
    Value* lvalue = FindWritableMember({pool_, *frame_, sp_}, *m_.member->base, instr.key(), Top());
    // Two ints or two doubles give a result of the same kind, which `lvalue` accepts.
    return lvalue != nullptr && TryFastSetOp(instr.subop<SetOpOp>(), *lvalue, Top()) &&
           EndMember(instr.count() + 1, *lvalue);
  }

  HH_INLINE bool TryLIterNext(const Instr& instr) {
    const LoopArgs& loop = frame_->func->decl->loop_of(instr);
    Value* const iterator = frame_->iterator(loop.iterator);
    const Value& base = Local(instr);
    if (!iterator[0].is_array() || !base.is_array() || base.cell() != iterator[0].cell())
      return false;
    const Array& array = base.as_array();
    const uint32_t position = array.next(static_cast<uint32_t>(iterator[1].as_int()));
    if (position >= array.end()) return false;
    LoadElement(*frame_, loop, array, position);
    JumpIf(true, instr);
    return true;
  }

  HH_INLINE bool TryIterNext(const Instr& instr) {
    const IterArgs args = instr.iter_args();
    Value* const iterator = frame_->iterator(args.iterator);
    const Array* array = FindLoopArray(iterator, Local(instr), args);
    if (array == nullptr) return false;
    const uint32_t position = array->next(GetPosition(iterator));
    if (position >= array->end()) return false;
    iterator[1] = Value::Int(EncodePosition(args, position));
    JumpIf(true, instr);
    // A loop's body usually starts by reading the element.
    const bool reads_value =
        pc_->op() == Op::kIterGetValue && pc_->iter_args() == args && pc_->local() == instr.local();
    if (reads_value && TakeNext(Op::kIterGetValue)) PushElement(array->value_at(position));
    return true;
  }

  HH_INLINE void PushElement(Value element) {
    if (TakeNext(Op::kPopL)) {
      Local(pc_[-1]) = std::move(element);
    } else {
      Push(std::move(element));
    }
  }

  HH_INLINE bool TryIterGetValue(const Instr& instr) {
    const Value* iterator = frame_->iterator(instr.iter_args().iterator);
    const Array* array = FindLoopArray(iterator, Local(instr), instr.iter_args());
    if (array != nullptr) PushElement(array->value_at(GetPosition(iterator)));
    return array != nullptr;
  }

  HH_INLINE bool TryIterGetKey(const Instr& instr) {
    const Value* iterator = frame_->iterator(instr.iter_args().iterator);
    const Array* array = FindLoopArray(iterator, Local(instr), instr.iter_args());
    if (array == nullptr || !instr.iter_args().with_keys) return false;
    PushElement(array->key_at(GetPosition(iterator)));
    return true;
  }

  HH_INLINE bool TryCall(const Instr& instr, const CallArgs& call, const LinkedFunc* func) {
    Value* const arguments = sp_ - call.argument_count;
    if (func == nullptr || !IsPlainCall(m_, call, *func, arguments) ||
        !m_.HasCapacityFor(*func, sp_)) {
      return false;
    }
    frame_->pc = &instr;
    Frame& frame = PushFrame(m_, *func, arguments - Frame::kHeaderCells, false);
    for (const Value* end = frame.stack_base(); sp_ != end;) Push(Value());
    frame.pc = frame.code();
    Enter(frame);
    return true;
  }

  HH_INLINE bool TryFCallFuncD(const Instr& instr) {
    return TryCall(instr, frame_->func->decl->call_of(instr),
                   m_.definitions.FindFunction(pool_.string(instr.name())));
  }

  HH_INLINE bool TryFCallObjMethodD(const Instr& instr) {
    const CallArgs& call = frame_->func->decl->call_of(instr);
    const Value& receiver = *(sp_ - call.argument_cells() - Frame::kHeaderCells);
    if (!receiver.is_object()) return false;
    const LinkedFunc* method =
        GetLinkedClass(receiver.as_object()).FindMethod(pool_.string(instr.name()));
    return method != nullptr && method->is(Attr::kPublic) && !method->has_private_ancestor &&
           method->needs_instance() && TryCall(instr, call, method);
  }

  HH_INLINE bool TryReturn() {
    if (frame_->is_entry || frame_->func->is_resumable) return false;
    Value result = Pop();
    DropTo(frame_->bottom());
    Push(std::move(result));
    Enter(*--m_.frame);
    ++pc_;
    return true;
  }

  HH_INLINE Value& Local(const Instr& instr) { return locals_[instr.local()]; }

  // Runs `instr` and returns null, or returns the function that does.
  HH_INLINE Handler Execute(const Instr& instr) {
    switch (instr.op()) {
      case Op::kNop:
      case Op::kBreakTraceHint:
        return nullptr;
      case Op::kPopC:
      case Op::kPopU:
        return Drop();
      case Op::kDup:
        return Push(Top());

      case Op::kNull:
        return Push(Value::Null());
      case Op::kNullUninit:
        if (TakeNext(Op::kNullUninit)) Push(Value());
        return Push(Value());
      case Op::kTrue:
        return Push(Value::Bool(true));
      case Op::kFalse:
        return Push(Value::Bool(false));
      case Op::kInt:
        return PushOperand(Value::Int(instr.integer()));
      case Op::kDouble:
        return Push(Value::Double(instr.real()));
      case Op::kString:
        return Push(Value::Of(pool_.string(instr.name())));
      case Op::kVec:
      case Op::kDict:
      case Op::kKeyset:
        return Push(Value::Of(pool_.array(instr.array())));
      case Op::kLazyClass:
        return Push(Value::LazyClass(pool_.string(instr.class_name())));
      case Op::kEnumClassLabel:
        return Push(Value::EnumClassLabel(pool_.string(instr.name())));

#define HH_BINARY(name) \
  case Op::k##name:     \
    return FastBinary<Op::k##name>();
        // clang-format off
      HH_BINARY(Add) HH_BINARY(Sub) HH_BINARY(Mul) HH_BINARY(Div) HH_BINARY(Mod) HH_BINARY(Pow)
      HH_BINARY(BitAnd) HH_BINARY(BitOr) HH_BINARY(BitXor) HH_BINARY(Shl) HH_BINARY(Shr)
      HH_BINARY(Same) HH_BINARY(NSame) HH_BINARY(Eq) HH_BINARY(Neq) HH_BINARY(Lt) HH_BINARY(Lte)
      HH_BINARY(Gt) HH_BINARY(Gte) HH_BINARY(Cmp)
        // clang-format on
#undef HH_BINARY
                      case Op::kNot:
        return Set(Top(), Value::Bool(!ToBool(Top())));
      case Op::kCastBool:
        return Set(Top(), Value::Bool(ToBool(Top())));
      case Op::kIsTypeC:
      case Op::kIsTypeL:
        return TestType;

      case Op::kJmp:
      case Op::kEnter:
        return JumpIf(true, instr);
      case Op::kJmpZ:
        JumpIf(!ToBool(Top()), instr);
        return Drop();
      case Op::kJmpNZ:
        JumpIf(ToBool(Top()), instr);
        return Drop();
      case Op::kRetC:
        if (instr.subop<VerifyRetKind>() != VerifyRetKind::kNone &&
            (kObserved || !Has(frame_->func->return_check.always_passing, Top())))
          return CheckAndReturn;
        return TryReturn() ? nullptr : Return;
      case Op::kRetCSuspended:
        return Return;
      case Op::kVerifyRetTypeC:
        return Has(frame_->func->return_check.always_passing, Top()) ? nullptr : VerifyResult;

      case Op::kCGetL:
        return Local(instr).is_uninit() ? UnsetLocal : Push(Local(instr));
      case Op::kCGetL2:
        if (Local(instr).is_uninit()) return UnsetLocal;
        Push(std::move(Top()));
        new (sp_ - 2) Value(Local(instr));
        return nullptr;
      case Op::kCGetQuietL:
        return Push(Local(instr).is_uninit() ? Value::Null() : Local(instr));
      case Op::kCUGetL:
        return Push(Local(instr));
      case Op::kPushL:
        return Local(instr).is_uninit() ? UnsetLocal : Push(std::move(Local(instr)));
      case Op::kIssetL:
        return Push(Value::Bool(!Local(instr).is_null_or_uninit()));
      case Op::kIsUnsetL:
        return Push(Value::Bool(Local(instr).is_uninit()));
      case Op::kSetL:
        return Set(Local(instr), TakeNext(Op::kPopC) ? Pop() : Top());
      case Op::kPopL:
        return Set(Local(instr), Pop());
      case Op::kUnsetL:
        return Set(Local(instr), Value());
      case Op::kSetOpL:
        if (!TryFastSetOp(instr.subop<SetOpOp>(), Local(instr), Top())) return UpdateLocal;
        --sp_;
        return PushStatement(Local(instr));
      case Op::kIncDecL:
        return IncDecLocal(Local(instr), instr.subop<IncDecOp>());
      case Op::kLIterFree:
      case Op::kIterFree:
        return Set(*frame_->iterator(instr.iterator()), Value());

      case Op::kThis:
        return frame_->context().is_object() ? Push(frame_->context()) : NullThis;
      case Op::kCheckThis:
        return frame_->context().is_object() ? nullptr : NullThis;
      case Op::kBaseH:
        if (!frame_->context().is_object()) return NullThis;
        return UseLocalAsBase(frame_->context(), ReadonlyOp::kAny);
      case Op::kBaseL:
        return UseLocalAsBase(Local(instr), instr.readonly_op());

#define HH_OP(name) case Op::k##name:
#define HH_SHORTCUT(name) \
  case Op::k##name:       \
    if (Try##name(instr)) return nullptr;
#define HH_HANDLER(name, labels) labels return Exec##name;
#include "evaluator/ops/handlers.def"
#undef HH_HANDLER
#undef HH_SHORTCUT
#undef HH_OP
    }
    std::unreachable();
  }

  Machine& m_;
  const Pool& pool_;
  Frame* frame_ = nullptr;
  const Instr* pc_ = nullptr;
  const Instr* code_ = nullptr;
  Value* locals_ = nullptr;
  Value* sp_ = nullptr;
  int64_t steps_ = 0;  // The step counter, which is written back before a handler runs.
};

#undef HH_INLINE

template <bool kObserved>
bool Loop(Machine& m, Flow flow) {
  Core<kObserved> core(m);
  while (true) {
    if (flow.kind() == Flow::kFailed) flow = Unwind(m);
    if (flow.kind() != Flow::kMoved) return flow.kind() == Flow::kLeft;
    flow = core.Run();
  }
}

}  // namespace

bool Interpret(Machine& m, Flow start) {
  MemberState member;
  MemberState* const outer = std::exchange(m.member, &member);
  const bool succeeded = m.run.observer != nullptr ? Loop<true>(m, start) : Loop<false>(m, start);
  m.member = outer;
  return succeeded;
}

}  // namespace hhfuzz::eval
