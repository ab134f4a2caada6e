#include "optimizer/faults/interp_faults.h"

#include <algorithm>

#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/calls/calls.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt::seeded {

struct FailedFold {
  // These two identify an analysis of the caller, up to the next analysis of any function.
  FuncIndex caller;
  uint64_t total_analysis_count;

  const FuncInfo* callee;
  BlockId block;
  InstrIndex origin;
  Type receiver;
  Outcome outcome;
};

namespace {

uint64_t CountAllAnalyses(Analyzer& analyzer) {
  uint64_t count = 0;
  for (const FuncInfo& func : analyzer.index().funcs()) {
    count += analyzer.analysis_count(func.number);
  }
  return count;
}

}  // namespace

std::optional<Outcome> AnalyzeCallOrReuseFailedFold(Interp& caller, FuncInfo& callee,
                                                    const CallContext& call) {
  Analyzer& analyzer = caller.analyzer();
  if (!caller.records_writes() || analyzer.analysis_count(caller.reader()) == 1 ||
      call.user != nullptr) {
    return analyzer.AnalyzeCall(caller, callee, call);
  }
  const FailedFold*& last = caller.types().faults.last_failed_fold;
  if (last != nullptr && last->caller == caller.reader() && last->callee == &callee &&
      last->block == caller.block() && last->origin < caller.origin() &&
      last->receiver == call.receiver && last->total_analysis_count == CountAllAnalyses(analyzer)) {
    return last->outcome;
  }
  const std::optional<Outcome> outcome = analyzer.AnalyzeCall(caller, callee, call);
  const bool might_fold = std::ranges::all_of(call.arguments, &Type::IsConstant);
  if (might_fold && outcome.has_value() && !(outcome->is_safe && outcome->type.IsConstant())) {
    last = caller.types().arena.New(FailedFold{.caller = caller.reader(),
                                               .total_analysis_count = CountAllAnalyses(analyzer),
                                               .callee = &callee,
                                               .block = caller.block(),
                                               .origin = caller.origin(),
                                               .receiver = call.receiver,
                                               .outcome = *outcome});
  }
  return outcome;
}

Type NarrowToLiteral(const Outcome& for_call, Type summary) {
  const bool narrows = !for_call.is_safe && for_call.type.IsConstant() && !summary.IsConstant() &&
                       for_call.type.Could(kStatic);
  return narrows ? for_call.type.Without(kCounted) : for_call.type;
}

void CallAndRefineResult(Interp& in, const CallSite& site, uint32_t receiver_distance,
                         LocalId receiver_local) {
  const bool is_duplicate = in.slot(receiver_distance).source.local == Source::kCellBelow;
  InterpretCall(in, site);
  if (receiver_local != kNoLocal) {
    in.RefineLocal(receiver_local, in.LocalType(receiver_local).Only(kObj));
  }
  if (is_duplicate && !in.Top().Could(kObj)) in.Stop();
}

void EraseEarlierDuplicates(absl::InlinedVector<Type, 16>& keys) {
  for (size_t i = keys.size(); i-- > 0;) {
    if (std::find(keys.begin() + i + 1, keys.end(), keys[i]) != keys.end()) {
      keys.erase(keys.begin() + i);
    }
  }
}

void WalkDeadCode(Interp& in, absl::Span<const Node> code) {
  for (const Node& node : code) {
    if (node.instr.op() != Op::kFCallFuncD) continue;
    const FuncInfo* callee = in.index().FindFunction(in.string(node.instr.name()));
    Check(callee == nullptr || callee->is_library() || callee->returned.has_effects,
          "fold-in-dead-code");
  }
}

void WidenFrozenStaticProperty(Interp& in, Type key) {
  const MemberBase& base = in.base();
  if (!in.is_frozen() || in.is_rewriting() || base.root != MemberBase::Root::kStaticProperty) {
    return;
  }
  in.index().StoreStaticProperty(
      base.owner, base.name, WithElement(in.types(), base.type, AsKey(in.types(), key), kInitCell));
}

bool UnlinkWrongLocal(absl::Span<Local> known, absl::Span<const Local> incoming) {
  for (LocalId local = 0; local < known.size(); ++local) {
    const LocalId next = known[local].next_equal;
    if (AreEqual(incoming, local, next)) continue;
    Unlink(known, AreEqual(incoming, local, known[next].next_equal) ? local : next);
    return true;
  }
  return false;
}

bool IgnoreDepthLimit(int depth) {
  constexpr int kStackOverflowDepth = 200;
  Check(depth < kStackOverflowDepth, "type-structure-depth");
  return false;
}

}  // namespace hhfuzz::opt::seeded
