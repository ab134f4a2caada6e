// What the rules may do to the abstract frame.

#include "optimizer/interp/interp.h"

#include <algorithm>

#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/constant_folder.h"

namespace hhfuzz::opt {
namespace {

// How many copies of one value on the stack are followed.
constexpr uint32_t kMaxCopies = 4;

}  // namespace

Type Interp::Read(Fact& fact) {
  if (!is_frozen()) {
    if (analyzer_.ExceedsAnalysisLimit(reader_)) return kCell;
    index_.dependencies().RecordRead(fact, reader_);
  }
  return fact.type;
}

void Interp::ClaimLocal(LocalId local) {
  const Local& known = state_.locals[local];
  if (claims_ != nullptr) claims_->AddLocal(local, known.type, known.next_equal);
}

void Interp::FinishTest(const Test& test, bool may_be_true, bool may_be_false, bool is_safe) {
  Finish({MakeBool(may_be_true, may_be_false), is_safe});
  if (test.first.source.local == kNoLocal && test.second.source.local == kNoLocal) return;
  slot().test = static_cast<uint32_t>(tests_.size());
  tests_.push_back(test);
}

void Interp::FinishTest(Source source, Type passing, Type failing, bool is_safe) {
  FinishTest({.op = node_->instr.op(), .first = {source, OrUnset(passing), OrUnset(failing)}},
             !passing.empty(), !failing.empty(), is_safe);
}

Test Interp::GetTest(const Slot& cell) {
  if (cell.test != Slot::kNoTest) return tests_[cell.test];
  if (cell.source.local == kNoLocal) return {.op = Op::kNop};
  const Type falsy = FalsyPart(types_, cell.type);
  return {.op = Op::kCastBool, .first = {cell.source, TruthyPart(cell.type), OrUnset(falsy)}};
}

void Interp::Overwrite(uint32_t cell, Type type) {
  state_.stack[cell] = {type};
  if (HH_FAULT(faults(), StackBaseEqualsLocalZero)) state_.stack[cell].source = GetLocalSource(0);
  if (cell + 1 == depth()) return;
  Slot& above = state_.stack[cell + 1];
  if (above.source.local == Source::kCellBelow) above.source = {};
  above.test = Slot::kNoTest;
}

LocalId Interp::GetSourceLocal(uint32_t distance) {
  for (uint32_t copies = 0; copies < kMaxCopies; ++copies) {
    const Source source = slot(distance + copies).source;
    if (source.local != Source::kCellBelow)
      return state_.IsCurrent(source) ? source.local : kNoLocal;
  }
  return kNoLocal;
}

bool Interp::AreIdentical(uint32_t upper_distance, uint32_t lower_distance) {
  if (lower_distance == upper_distance + 1 &&
      slot(upper_distance).source.local == Source::kCellBelow) {
    return true;
  }
  return AreEqual(GetSourceLocal(upper_distance), GetSourceLocal(lower_distance));
}

bool Interp::AreEqual(LocalId a, LocalId b) const {
  return state_.Tracks(a) && state_.Tracks(b) && opt::AreEqual(state_.locals, a, b);
}

LocalId Interp::LowestEqual(LocalId local) const {
  if (!state_.Tracks(local)) return local;
  LocalId lowest = local;
  for (LocalId at = state_.locals[local].next_equal; at != local;
       at = state_.locals[at].next_equal) {
    lowest = std::min(lowest, at);
  }
  return lowest;
}

// An instruction may throw before it writes, and after.
void Interp::RecordLocalChange() {
  if (!has_handler_) return;
  if (may_throw_) ReachHandler();
  handler_is_current_ = false;
  if (HH_FAULT(faults(), SeedIteratorThrowsBeforeWriting)) {
    handler_is_current_ = may_throw_ && node_->instr.info().has(Imm::kLoop);
  }
}

void Interp::SetLocal(LocalId local, Type type, LocalId copy_of) {
  wrote_local_ = true;
  if (!state_.Tracks(local) || type.empty()) return;
  RecordLocalChange();
  Local& known = state_.locals[local];
  known.type = type;
  ++known.version;
  if (known.next_equal != local) Unlink(absl::MakeSpan(state_.locals), local);
  if (copy_of != kNoLocal) state_.Link(local, copy_of);
  if (!node_->instr.info().is(OpInfo::kMemberBase)) ClaimLocal(local);
}

void Interp::RefineLocal(LocalId local, Type type) {
  if (!state_.Tracks(local) || type.empty()) return;
  if (may_throw_) ReachHandler();
  state_.locals[local].type = type;
  ClaimLocal(local);
}

bool Interp::Narrow(Source source, Type type) {
  for (uint32_t distance = 0; source.local == Source::kCellBelow && distance < kMaxCopies;
       ++distance) {
    Slot& cell = slot(distance);
    cell.type = Intersection(types_, cell.type, type);
    if (cell.type.empty()) return false;
    source = cell.source;
  }
  if (!state_.IsCurrent(source)) return true;
  LocalId at = source.local;
  do {
    Local& known = state_.locals[at];
    if (HH_FAULT(faults(), RefinementInitialisesLocal)) known.type = known.type.AsRead();
    known.type = Intersection(types_, known.type, type);
    if (known.type.empty()) return false;
    // A branch's refinement is claimed at the start of its successors.
    if (!node_->instr.info().is(OpInfo::kControlFlow)) ClaimLocal(at);
    at = known.next_equal;
  } while (at != source.local);
  return true;
}

bool Interp::Assume(const Test& test, bool outcome) {
  for (const Test::Subject* subject : {&test.first, &test.second}) {
    if (subject->source.local != kNoLocal &&
        !Narrow(subject->source, outcome ? subject->if_true : subject->if_false)) {
      return false;
    }
  }
  if (!(outcome ? test.identical_if_true : test.identical_if_false) ||
      !state_.IsCurrent(test.first.source) || !state_.IsCurrent(test.second.source)) {
    return true;
  }
  LocalId alone = test.first.source.local;
  LocalId other = test.second.source.local;
  if (LocalType(alone).Could(kUninit) || LocalType(other).Could(kUninit)) return true;
  bool are_linked = AreEqual(alone, other);
  if (HH_FAULT(faults(), SelfCompareLinksLocalToItself)) are_linked = false;
  if (are_linked) return true;
  if (state_.locals[alone].next_equal != alone) std::swap(alone, other);
  if (state_.locals[alone].next_equal == alone) state_.Link(alone, other);
  return true;
}

void Interp::BeginEdge() {
  if (may_throw_) ReachHandler();
  saved_ = state_;
}

void Interp::EndEdge() {
  if (may_throw_) ReachHandler();
  std::swap(state_, saved_);
  handler_is_current_ = !has_handler_;
}

void Interp::Return(Type type) { returned_ = Union(types_, returned_, type); }

void Interp::RecordBranchTest(Op test) {
  branch_test_ = test;
  if (claims_ != nullptr) claims_->sites[node_->origin].test = test;
}

std::optional<Instr> Interp::ConstantInstr(Type type) {
  if (!is_rewriting() || !type.IsConstant()) return std::nullopt;
  return constant_folder_.InstrFor(type);
}

}  // namespace hhfuzz::opt
