// A member sequence is a base, any number of Dims and a final instruction, in one basic block and
// with only assertions between them. An optimizer may truncate one whose final instruction is
// unreachable.

#include <optional>

#include "bytecode/verifier/context.h"

namespace hhfuzz::verifier {
namespace {

MOpMode GetMode(const Instr& instr) {
  if (instr.info().has(Imm::kMOpMode)) return instr.subop<MOpMode>();
  if (instr.op() == Op::kUnsetM) return MOpMode::kUnset;
  if (instr.op() != Op::kQueryM) return MOpMode::kDefine;
  const auto query = instr.subop<QueryMOp>();
  if (query == QueryMOp::kCGet) return MOpMode::kWarn;
  return query == QueryMOp::kInOut ? MOpMode::kInOut : MOpMode::kNone;
}

absl::string_view GetModeName(MOpMode mode) {
  return SubopNames(Imm::kMOpMode)[static_cast<size_t>(mode)];
}

bool ChecksCopyOnWrite(ReadonlyOp op) {
  return op == ReadonlyOp::kCheckROCOW || op == ReadonlyOp::kCheckMutROCOW;
}

bool AllowsReadonlyOp(const Instr& instr) {
  const ReadonlyOp op = instr.readonly_op();
  switch (instr.op()) {
    case Op::kBaseL:
      return op == ReadonlyOp::kCheckROCOW;
    case Op::kBaseSC:
      return op != ReadonlyOp::kReadonly;
    case Op::kDim:
      return ChecksCopyOnWrite(op) ? instr.key().is_property() : op == ReadonlyOp::kMutable;
    case Op::kQueryM:
      return op == ReadonlyOp::kMutable;
    case Op::kSetM:
      return op == ReadonlyOp::kReadonly;
    default:
      return false;
  }
}

class SequenceChecker {
 public:
  SequenceChecker(Context& context, InstrIndex base)
      : context_(context), code_(context.func->code), index_(base) {}

  bool Run() {
    const Instr& base = code_[index_];
    if (!CheckReadonlyOp(base)) return false;
    // A base on the stack or in a static property is the same in every mode.
    if (base.op() == Op::kBaseL || base.op() == Op::kBaseGL || base.op() == Op::kBaseGC) {
      mode_ = GetMode(base);
    }
    after_property_ = base.op() == Op::kBaseSC;
    const InstrIndex handler = context_.sites[index_].handler;
    // The last instruction is terminal, so this ends within the code.
    while (true) {
      const Instr& instr = code_[++index_];
      const Site& site = context_.sites[index_];
      if (site.target_number != Site::kNotATarget || site.handler != handler) {
        return Fail("member-sequence", "starts a block inside a member sequence");
      }
      if (instr.info().is(OpInfo::kMemberFinal)) return CheckStep(instr);
      if (instr.info().is(OpInfo::kMemberStep)) {
        if (!CheckStep(instr)) return false;
      } else if (!instr.info().has(Imm::kAssertedType)) {
        return IsUnreachableMark() || Fail("member-sequence", "interrupts a member sequence");
      }
    }
  }

  InstrIndex index() const { return index_; }

 private:
  template <typename... Parts>
  bool Fail(const char* rule, Parts... parts) {
    return context_.FailAt(index_, rule, parts...);
  }

  // How 2024 and 4.165 mark code that is never reached.
  bool IsUnreachableMark() const {
    return code_[index_].op() == Op::kStaticAnalysisError ||
           (code_[index_].op() == Op::kBreakTraceHint && code_[index_ + 1].op() == Op::kString &&
            code_[index_ + 2].op() == Op::kFatal);
  }

  bool CheckReadonlyOp(const Instr& instr) {
    if (instr.readonly_op() == ReadonlyOp::kAny) return true;
    after_check_ = after_check_ || ChecksCopyOnWrite(instr.readonly_op());
    return AllowsReadonlyOp(instr) || Fail("readonly", "cannot take this readonly operand");
  }

  bool CheckStep(const Instr& instr) {
    const MOpMode mode = GetMode(instr);
    const bool relaxes =
        mode_ == MOpMode::kWarn && (mode == MOpMode::kNone || mode == MOpMode::kInOut);
    if (mode_ && mode_ != mode && !relaxes) {
      return Fail("member-mode", "has mode ", GetModeName(mode), " in a sequence of mode ",
                  GetModeName(*mode_));
    }
    mode_ = mode;
    if (instr.op() != Op::kSetRangeM) return CheckKey(instr, mode) && CheckReadonlyOp(instr);
    const uint32_t size = instr.element_size();
    return size == 1 || size == 2 || size == 4 || size == 8 ||
           Fail("operand", "needs an element size of 1, 2, 4 or 8");
  }

  bool CheckKey(const Instr& instr, MOpMode mode) {
    const MemberKey key = instr.key();
    const bool writes = mode == MOpMode::kDefine || mode == MOpMode::kUnset;
    if ((key.kind == KeyKind::kW && mode != MOpMode::kDefine) ||
        (key.kind == KeyKind::kQT && writes) || (key.is_property() && mode == MOpMode::kInOut)) {
      return Fail("member-key", "cannot take this kind of key in mode ", GetModeName(mode));
    }
    if (key.is_property() && instr.op() == Op::kUnsetM &&
        context_.semantics.unset_requires_element_key) {
      return Fail("member-key", "takes only element keys: a property cannot be unset");
    }
    const bool stores = instr.op() == Op::kSetM || instr.op() == Op::kUnsetM;
    if (key.is_property() && after_check_ && (stores || instr.op() == Op::kDim)) {
      return Fail("readonly", "follows CheckROCOW or CheckMutROCOW, which must be on the last ",
                  "property of the sequence");
    }
    if (!key.is_property() && stores && after_property_ && !after_check_) {
      return Fail("readonly", "changes an element of a property, so that property's Dim or ",
                  "BaseSC needs CheckMutROCOW or CheckROCOW");
    }
    after_property_ = after_property_ || key.is_property();
    return true;
  }

  Context& context_;
  const std::vector<Instr>& code_;
  InstrIndex index_;
  std::optional<MOpMode> mode_;
  bool after_property_ = false;
  bool after_check_ = false;
};

}  // namespace

InstrIndex CheckMemberSequence(Context& context, InstrIndex base) {
  SequenceChecker checker(context, base);
  return checker.Run() ? checker.index() : kNoInstr;
}

}  // namespace hhfuzz::verifier
