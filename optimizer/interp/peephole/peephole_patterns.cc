// Short runs of instructions that have a shorter form.

#include <optional>

#include "optimizer/interp/peephole/peephole.h"

namespace hhfuzz::opt {
namespace {

bool IsLocalRead(const Node& node) {
  return node.instr.op() == Op::kCGetL || node.instr.op() == Op::kCGetQuietL;
}

// It pushes a value that does not depend on the stack, and has no effect.
bool IsPlainPush(const Node& node) {
  const OpInfo& info = node.instr.info();
  return node.effect_free && node.pops == 0 && info.outputs == "C" &&
         !info.is(OpInfo::kWritesLocal) && !info.is(OpInfo::kControlFlow) &&
         !info.is(OpInfo::kMemberFinal);
}

std::optional<Op> GetNegatedOp(Op op) {
  switch (op) {
    case Op::kSame:
      return Op::kNSame;
    case Op::kNSame:
      return Op::kSame;
    case Op::kEq:
      return Op::kNeq;
    case Op::kNeq:
      return Op::kEq;
    case Op::kNot:
      return Op::kCastBool;
    case Op::kCastBool:
      return Op::kNot;
    default:
      return std::nullopt;
  }
}

Node WithResult(Node node, Type result) {
  node.result = result;
  return node;
}

}  // namespace

bool Peephole::Combine(const Node& node) {
  switch (node.instr.op()) {
    case Op::kCGetL:
    case Op::kCGetQuietL:
    case Op::kPushL:
    case Op::kUnsetL:
      return CombineAfterStore(node);
    case Op::kSetL:
    case Op::kPopL:
      return CombineStore(node);
    case Op::kCGetL2:
      return CombineCGetL2(node);
    case Op::kNot:
      return CombineNot(node);
    case Op::kJmpZ:
    case Op::kJmpNZ:
      return CombineJump(node);
    case Op::kSame:
    case Op::kNSame:
      return CombineSame(node);
    case Op::kIsTypeC:
      return CombineIsType(node);
    case Op::kConcat:
    case Op::kConcatN:
      return CombineConcat(node);
    case Op::kCreateCl:
      return FoldCaptures(node);
    default:
      return false;
  }
}

bool Peephole::CombineAfterStore(const Node& node) {
  const LocalId local = node.instr.local();
  if (PeekOutput().instr.op() != Op::kPopL || PeekOutput().instr.local() != local) return false;
  const Node store = PeekOutput();
  const Node unset = MakeNodeLike(store, Instr(Op::kUnsetL).set_local(local));
  if (IsLocalRead(node)) {
    if (!node.effect_free || !Allow(Rule::kPopThenRead, node)) return false;
    out_.back() = WithResult(MakeNodeLike(store, Instr(Op::kSetL).set_local(local)), node.result);
    return true;
  }
  const bool is_push = node.instr.op() == Op::kPushL;
  if (!Allow(is_push ? Rule::kPopThenPush : Rule::kPopThenUnset, node)) return false;
  out_.pop_back();
  if (!is_push) Append(MakeNodeLike(store, Instr(Op::kPopC)));
  if (!store.local.Is(kUninit)) out_.push_back(unset);
  return true;
}

// CGetL2 $x; Concat; SetL $x  =>  SetOpL $x ConcatEqual. That converts its operands in the other
// order, and does not throw on an unset local, so $x has to be a string or an int.
bool Peephole::CombineStore(const Node& node) {
  const Node& read = PeekOutput(1);
  const LocalId local = node.instr.local();
  if (PeekOutput().instr.op() != Op::kConcat || read.instr.op() != Op::kCGetL2 ||
      read.instr.local() != local) {
    return false;
  }
  bool is_string_or_int = read.local.Is(kArrayKey);
  if (HH_FAULT(faults_, SeedConcatAssignOnAnyLocal)) is_string_or_int = true;
  if (!is_string_or_int || !Allow(Rule::kConcatAssign, node)) return false;
  Node update = MakeNodeLike(PeekOutput(),
                             Instr(Op::kSetOpL).set_local(local).set_subop(SetOpOp::kConcatEqual));
  update.local = read.local;
  Rewind(2, update);
  if (node.instr.op() == Op::kPopL) Append(MakeNodeLike(node, Instr(Op::kPopC)));
  return true;
}

// X; CGetL2 $a  =>  CGetL $a; X, if at most one of the two can throw.
bool Peephole::CombineCGetL2(const Node& node) {
  const bool commutes =
      IsPlainPush(PeekOutput()) || (IsLocalRead(PeekOutput()) && node.effect_free);
  if (!commutes || !Allow(Rule::kHoistCGetL2, node)) return false;
  const Node upper = PeekOutput();
  const Instr read = node.effect_free ? Instr(Op::kCGetQuietL).set_local(node.instr.local())
                                      : Instr(Op::kCGetL).set_named_local(node.instr.named_local());
  Node hoisted = WithResult(MakeNodeLike(node, read), node.local.Without(kUninit));
  // It may have been the other read that showed the local to be set.
  if (!upper.effect_free && upper.instr.local() == read.local()) {
    hoisted.local = upper.local;
    hoisted.result = upper.local.AsRead();
  }
  Rewind(1, hoisted);
  out_.push_back(upper);
  return true;
}

bool Peephole::CombineNot(const Node& node) {
  const Node& test = PeekOutput();
  if (const std::optional<Op> opposite = GetNegatedOp(test.instr.op())) {
    if (!Allow(Rule::kNegateTest, node)) return false;
    Rewind(1, WithResult(MakeNodeLike(test, Instr(*opposite)), node.result));
    return true;
  }
  if (test.instr.op() != Op::kIsTypeL || test.instr.subop<IsTypeOp>() != IsTypeOp::kNull ||
      !test.effect_free || !Allow(Rule::kNotNullToIsset, node)) {
    return false;
  }
  Rewind(1, WithResult(MakeNodeLike(test, Instr(Op::kIssetL).set_local(test.instr.local())),
                       node.result));
  return true;
}

bool Peephole::CombineJump(const Node& node) {
  Node jump = node;
  for (Op op = PeekOutput().instr.op(); op == Op::kNot || op == Op::kCastBool;
       op = PeekOutput().instr.op()) {
    if (!Allow(op == Op::kNot ? Rule::kInvertBranch : Rule::kBranchOnUncast, node)) break;
    if (op == Op::kNot) jump.instr.set_op(jump.instr.op() == Op::kJmpZ ? Op::kJmpNZ : Op::kJmpZ);
    out_.pop_back();
  }
  out_.push_back(jump);
  return true;
}

bool Peephole::CombineSame(const Node& node) {
  const bool null_is_right = PeekOutput().instr.op() == Op::kNull;
  const bool null_is_left = PeekOutput(1).instr.op() == Op::kNull &&
                            (IsLocalRead(PeekOutput()) || IsPlainPush(PeekOutput()));
  if ((!null_is_right && !null_is_left) || !Allow(Rule::kSameNullToIsType, node)) return false;
  if (!null_is_right) out_[out_.size() - 2] = out_.back();
  Node test = WithResult(MakeNodeLike(node, Instr(Op::kIsTypeC).set_subop(IsTypeOp::kNull)), kBool);
  test.may_throw = false;
  test.effect_free = true;
  Rewind(1, test);
  if (node.instr.op() == Op::kNSame) Append(MakeNodeLike(test, Instr(Op::kNot)));
  return true;
}

// A quiet read of an unset local gives null, where IsTypeL throws.
bool Peephole::CombineIsType(const Node& node) {
  const Node& read = PeekOutput();
  if (!IsLocalRead(read) || !node.effect_free) return false;
  const bool is_quiet = read.instr.op() == Op::kCGetQuietL;
  bool may_add_throw = is_quiet && read.local.Could(kUninit);
  if (HH_FAULT(faults_, SeedQuietReadBecomesIsTypeL)) may_add_throw = false;
  if (may_add_throw || !Allow(Rule::kTestLocalInPlace, node)) return false;
  const NamedLocal local =
      is_quiet ? graph_->func->named(read.instr.local()) : read.instr.named_local();
  const Instr test =
      Instr(Op::kIsTypeL).set_named_local(local).set_subop(node.instr.subop<IsTypeOp>());
  out_.back() = WithResult(MakeNodeLike(read, test), node.result);
  return true;
}

// Only just before CreateCl is it clear that a cell may change its flavor.
bool Peephole::FoldCaptures(const Node& node) {
  for (size_t i = 0; i < node.pops && PeekOutput(i).pops == 0 && PeekOutput(i).pushes == 1; ++i) {
    const Node& capture = PeekOutput(i);
    if (capture.instr.op() != Op::kCUGetL || !capture.local.IsConstant()) continue;
    const std::optional<Instr> literal = constant_folder_.InstrFor(capture.local);
    if (literal.has_value() && Allow(Rule::kFoldCapture, capture)) {
      out_[out_.size() - 1 - i] = MakeNodeLike(capture, *literal);
    }
  }
  return false;
}

}  // namespace hhfuzz::opt
