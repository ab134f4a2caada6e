// Rebuilds a function's code with the opcodes of 2026. docs/dialects.md lists the sequences.
//
// Each old instruction index is a label of the new code, and each new instruction names its own
// handler, so that a sequence can have a different handler than the instruction that it replaces.

#include "bytecode/dialects/convert_2026_code.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/ir/builder.h"

namespace hhfuzz::text {
namespace {

using Label = FuncBuilder::Label;

bool PushesClass(Op op) {
  return op == Op::kClassGetC || op == Op::kSelfCls || op == Op::kParentCls ||
         op == Op::kLateBoundCls;
}

// The operands for each iterator that LIterInit or LIterNext uses. All instructions of a loop must
// have the same flags, so each flag holds for all loops of the iterator.
std::vector<std::optional<IterArgs>> ChooseIterArgs(const Func& func) {
  std::vector<std::optional<IterArgs>> chosen(func.iterator_count);
  for (const Instr& instr : func.code) {
    if (!instr.info().has(Imm::kLoop)) continue;
    const uint32_t iterator = func.iterator_of(instr);
    chosen[iterator] = IterArgs{.iterator = iterator, .base_const = true};
  }
  for (const Instr& instr : func.code) {
    if (!instr.info().has_any(Imm::kLoop, Imm::kIterArgs)) continue;
    std::optional<IterArgs>& args = chosen[func.iterator_of(instr)];
    if (!args) continue;
    const bool is_old = instr.info().has(Imm::kLoop);
    args->base_const &= is_old ? func.loop_of(instr).base_const : instr.iter_args().base_const;
    args->with_keys |= is_old ? func.loop_of(instr).key != kNoLocal : instr.iter_args().with_keys;
  }
  return chosen;
}

class CodeConverter {
 public:
  CodeConverter(Pool& pool, const RuntimeOptions& options, const Class* cls, Func& func)
      : pool_(pool),
        options_(options),
        cls_(cls),
        old_(TakeCode(func)),
        flow_(old_),
        iter_args_(ChooseIterArgs(old_)),
        is_loop_base_(old_.local_count) {
    builder_.Start(func);
    for (const Instr& instr : old_.code) {
      builder_.NewLabel();
      if (instr.info().is(OpInfo::kIterInit)) is_loop_base_[instr.local()] = true;
    }
  }

  UnsupportedFeature Run() {
    for (index_ = 0; index_ < old_.code.size(); ++index_) {
      builder_.Place(index_);
      if (!flow_.is_reachable(index_) || index_ == merged_index_) continue;
      builder_.set_line(old_.code[index_].line());
      UseHandler(GetHandler(index_));
      if (UnsupportedFeature feature = Convert(old_.code[index_])) return feature;
    }
    UseHandler(kNoInstr);
    builder_.Finish();
    return std::nullopt;
  }

 private:
  UnsupportedFeature Convert(const Instr& instr) {
    using enum Op;
    const OpInfo& info = instr.info();
    if (info.is(OpInfo::kMemberBase)) is_in_member_sequence_ = true;
    if (info.is(OpInfo::kMemberFinal) || info.is(OpInfo::kTerminal)) is_in_member_sequence_ = false;
    switch (instr.op()) {
      case kLIterInit:
        ConvertLoopStart(instr);
        break;
      case kLIterNext:
        ConvertLoopStep(instr);
        break;
      case kLIterFree:
        builder_.Emit(kIterFree).set_iterator(instr.iterator());
        break;
      case kVerifyRetTypeC:
      case kVerifyRetNonNullC:
        return ConvertReturnCheck(instr);
      case kSetG:
        ConvertGlobalStore();
        break;
      case kClassGetTS:
        ConvertClassGet();
        break;
      case kBreakTraceHint:
        // Only StaticAnalysisError may cut a member sequence short.
        if (is_in_member_sequence_) builder_.Emit(kStaticAnalysisError);
        break;
      case kSelfCls:
        ConvertSelfClass();
        break;
      case kFCallClsMethod:
      case kFCallClsMethodS:
        return ConvertClassMethodCall(instr);
      default:
        return Copy(instr);
    }
    return std::nullopt;
  }

  UnsupportedFeature Copy(const Instr& instr) {
    const OpInfo& info = instr.info();
    if (!info.versions.contains(HhvmVersion::k2026)) return std::string(info.name);
    if (instr.op() == Op::kUnsetM && instr.key().is_property()) return "UnsetM of a property";
    Instr& copy = builder_.EmitCopy(old_, instr);
    if (info.has(Imm::kIterArgs)) {
      copy.set_iter_args(iter_args_[instr.iter_args().iterator].value_or(instr.iter_args()));
    }
    if (info.has(Imm::kIsLogAsDynamicCallOp)) {
      // The operand is gone, and only this combination of options would show that.
      if (instr.subop<IsLogAsDynamicCallOp>() == IsLogAsDynamicCallOp::kLogAsDynamicCall &&
          ChecksDynamicCalls() && !options_.log_known_methods_as_dynamic_calls) {
        return "FCallClsMethodM LogAsDynamicCall";
      }
      copy.set_subop(IsLogAsDynamicCallOp::kDontLogAsDynamicCall);
    }
    return std::nullopt;
  }

  // Makes `handler`, a label or kNoInstr, the handler of the instructions that follow.
  void UseHandler(Label handler) {
    if (handler == current_handler_) return;
    if (current_handler_ != kNoInstr) builder_.EndTry();
    current_handler_ = handler;
    if (handler != kNoInstr) builder_.BeginTry(handler);
  }

  // A handler that no edge reaches is dropped with the other unreachable code.
  InstrIndex GetHandler(InstrIndex index) const {
    const InstrIndex handler = flow_.handler_of(index);
    return handler != kNoInstr && flow_.is_reachable(handler) ? handler : kNoInstr;
  }

  // If the next instruction of the block is `op`, leaves its effect to the current sequence.
  bool MergeNextIf(Op op) {
    if (flow_.starts_block(index_ + 1) || old_.code[index_ + 1].op() != op) return false;
    merged_index_ = index_ + 1;
    return true;
  }

  LocalId GetTemporary() { return TemporaryLocal(builder_.func(), temporary_); }
  bool ChecksDynamicCalls() const { return options_.forbid_dynamic_calls_to_cls_meth != 0; }

  // `loop_instr` is the LIterInit or LIterNext that the new instruction is a part of.
  Instr& EmitIteration(Op op, const Instr& loop_instr) {
    const IterArgs args = iter_args_[old_.iterator_of(loop_instr)].value_or(IterArgs());
    return builder_.Emit(op).set_iter_args(args).set_local(loop_instr.local());
  }

  void EmitElementStores(const Instr& loop_instr, Label body) {
    const LoopArgs& loop = old_.loop_of(loop_instr);
    EmitIteration(Op::kIterGetValue, loop_instr);
    builder_.Emit(Op::kPopL).set_local(loop.value);
    if (loop.key != kNoLocal) {
      EmitIteration(Op::kIterGetKey, loop_instr);
      builder_.Emit(Op::kPopL).set_local(loop.key);
    }
    builder_.Emit(Op::kJmp).set_label(body);
  }

  // The handler of an LIterInit expects a dead iterator, which is live while the first element is
  // read.
  void ConvertLoopStart(const Instr& instr) {
    EmitIteration(Op::kIterInit, instr).set_label(instr.label());
    const Label cleanup = builder_.NewLabel();
    UseHandler(cleanup);
    EmitElementStores(instr, index_ + 1);
    UseHandler(GetHandler(index_));
    builder_.Place(cleanup);
    builder_.Emit(Op::kIterFree).set_iterator(old_.iterator_of(instr));
    builder_.Emit(Op::kThrow);
  }

  void ConvertLoopStep(const Instr& instr) {
    const Label has_element = builder_.NewLabel();
    EmitIteration(Op::kIterNext, instr).set_label(has_element);
    builder_.Emit(Op::kJmp).set_label(index_ + 1);
    builder_.Place(has_element);
    EmitElementStores(instr, instr.label());
  }

  // Returns the first instruction from `index` on, following jumps, that does more than end loops.
  // Appends the iterators that are freed before it to `freed_iterators`.
  InstrIndex SkipLoopCleanup(InstrIndex index, std::vector<uint32_t>& freed_iterators) const {
    // The step limit ends a cycle of jumps.
    for (size_t step = 0; step < old_.code.size(); ++step) {
      const Instr& instr = old_.code[index];
      if (instr.info().is(OpInfo::kIterFree)) {
        freed_iterators.push_back(instr.iterator());
      } else if (instr.op() != Op::kJmp && instr.op() != Op::kNop && !IsAssertion(instr) &&
                 !(instr.op() == Op::kUnsetL && is_loop_base_[instr.local()])) {
        break;
      }
      index = instr.op() == Op::kJmp ? instr.label() : index + 1;
    }
    return index;
  }

  // The first handler of the current instruction that expects no live iterator, or kNoInstr. Absent
  // if a handler before that one does more than end loops and rethrow.
  std::optional<InstrIndex> FindHandlerOutsideLoops() const {
    InstrIndex handler = GetHandler(index_);
    while (handler != kNoInstr && !flow_.live_iterators(handler).empty()) {
      std::vector<uint32_t> freed_iterators;
      const InstrIndex rethrow = SkipLoopCleanup(handler, freed_iterators);
      if (old_.code[rethrow].op() != Op::kThrow || freed_iterators.empty()) return std::nullopt;
      handler = GetHandler(rethrow);
    }
    return handler;
  }

  // The check becomes a copy of the return that it leads to, with the check's line and handler.
  UnsupportedFeature ConvertReturnCheck(const Instr& instr) {
    const absl::string_view name = instr.info().name;
    if (old_.flags.has_any({FuncFlag::kGenerator, FuncFlag::kMemoizeWrapper})) {
      return absl::StrCat("a ", name, " in a generator or a memoize wrapper");
    }
    std::vector<uint32_t> freed_iterators;
    const Instr& next = old_.code[SkipLoopCleanup(index_ + 1, freed_iterators)];
    if (next.op() != Op::kRetC || next.checks_return_value()) {
      return absl::StrCat("a ", name, " that no plain RetC follows");
    }
    const std::optional<InstrIndex> handler = FindHandlerOutsideLoops();
    if (!handler) return absl::StrCat("a ", name, " whose exception is caught inside a loop");
    for (const uint32_t iterator : freed_iterators) {
      builder_.Emit(Op::kIterFree).set_iterator(iterator);
    }
    UseHandler(*handler);
    builder_.Emit(Op::kRetC).set_subop(instr.op() == Op::kVerifyRetTypeC ? VerifyRetKind::kAll
                                                                         : VerifyRetKind::kNonNull);
    return std::nullopt;
  }

  void ConvertGlobalStore() {
    const bool is_result_used = !MergeNextIf(Op::kPopC);
    if (is_result_used) builder_.Emit(Op::kSetL).set_local(GetTemporary());
    builder_.Emit(Op::kPopG);
    if (is_result_used) builder_.Emit(Op::kPushL).set_local(GetTemporary());
  }

  // For a type without generics, ClassGetTS pushes null, and its successor an empty vec.
  void ConvertClassGet() {
    if (MergeNextIf(Op::kPopC)) {
      builder_.Emit(Op::kClassGetTSWithoutGenerics);
      return;
    }
    builder_.Emit(Op::kSetL).set_local(GetTemporary());
    builder_.Emit(Op::kClassGetTSWithGenerics);
    builder_.Emit(Op::kString).set_name(pool_.Intern("generic_types"));
    builder_.Emit(Op::kPushL).set_local(GetTemporary());
    builder_.Emit(Op::kAKExists);
    builder_.Emit(Op::kJmpNZ).set_label(index_ + 1);
    builder_.Emit(Op::kPopC);
    builder_.Emit(Op::kNull);
  }

  // The code of a trait or a closure runs in another class than its own.
  void ConvertSelfClass() {
    const bool is_known = cls_ != nullptr && !cls_->attrs.has(Attr::kTrait) &&
                          !old_.flags.has(FuncFlag::kClosureBody);
    if (is_known && MergeNextIf(Op::kLazyClassFromClass)) {
      builder_.Emit(Op::kLazyClass).set_class_name(cls_->name);
    } else {
      builder_.Emit(Op::kSelfCls);
    }
  }

  // The string in stack slot `slot` of the current instruction, if a String instruction of the same
  // block pushed it and nothing has used it since. Otherwise kNone.
  StringId FindStringInSlot(uint32_t slot) const {
    for (InstrIndex index = index_; index > 0 && !flow_.starts_block(index);) {
      const Instr& instr = old_.code[--index];
      if (instr.info().has(Imm::kStackSlot) && !IsAssertion(instr)) break;
      const uint32_t push_count = PushCount(old_, instr);
      if (slot < push_count) return instr.op() == Op::kString ? instr.name() : StringId::kNone;
      slot = slot - push_count + PopCount(pool_, old_, instr);
    }
    return StringId::kNone;
  }

  UnsupportedFeature ConvertClassMethodCall(const Instr& instr) {
    const absl::string_view name = instr.info().name;
    const bool has_class_operand = instr.op() == Op::kFCallClsMethod;
    const StringId method = FindStringInSlot(has_class_operand ? 1 : 0);
    if (method == StringId::kNone) return absl::StrCat(name, " with a computed method name");
    // The new opcodes never count as dynamic calls, and FCallClsMethodM also takes a class's name.
    if (ChecksDynamicCalls()) return absl::StrCat(name, " with Eval.ForbidDynamicCallsToClsMeth");
    if (has_class_operand && !PushesClass(old_.code[index_ - 1].op())) {
      return absl::StrCat(name, " on a value that may not be a class");
    }
    if (has_class_operand) builder_.Emit(Op::kPopL).set_local(GetTemporary());
    builder_.Emit(Op::kPopC);
    if (has_class_operand) builder_.Emit(Op::kPushL).set_local(GetTemporary());
    Instr& call = builder_.EmitCopy(old_, instr).set_name(method);
    call.set_op(has_class_operand ? Op::kFCallClsMethodM : Op::kFCallClsMethodSD);
    if (has_class_operand) call.set_subop(IsLogAsDynamicCallOp::kDontLogAsDynamicCall);
    return std::nullopt;
  }

  Pool& pool_;
  const RuntimeOptions& options_;
  const Class* cls_;
  const Func old_;
  const CodeFlow flow_;
  const std::vector<std::optional<IterArgs>> iter_args_;  // Indexed by iterator.
  std::vector<bool> is_loop_base_;                        // Indexed by local.
  FuncBuilder builder_;
  InstrIndex index_ = 0;
  InstrIndex merged_index_ = kNoInstr;
  Label current_handler_ = kNoInstr;
  LocalId temporary_ = kNoLocal;
  bool is_in_member_sequence_ = false;
};

}  // namespace

UnsupportedFeature ConvertCodeTo2026(Pool& pool, const RuntimeOptions& options, const Class* cls,
                                     Func& func) {
  return CodeConverter(pool, options, cls, func).Run();
}

}  // namespace hhfuzz::text
