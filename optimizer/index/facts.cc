#include "optimizer/index/facts.h"

namespace hhfuzz::opt {
namespace {

constexpr uint8_t kChangesBeforeWidening = 5;

}  // namespace

void Dependencies::Reset(size_t func_count) {
  readers_.assign(1, {});
  scheduled_.assign(func_count, 0);
  queue_.clear();
  queue_front_ = 0;
  is_frozen_ = false;
}

bool Dependencies::Grow(TypeContext& context, Fact& fact, Type type, bool has_effects) {
  const bool gains_effects = has_effects && !fact.has_effects;
  if (!gains_effects && IsSubtype(context, type, fact.type)) return false;
  Check(!is_frozen_, "frozen-fact-grew");
  const Type grown = fact.changes < kChangesBeforeWidening ? Union(context, fact.type, type)
                                                           : Widen(context, fact.type, type);
  Check(fact.type.Is(grown.bits()) && type.Is(grown.bits()), "index-fact-shrank");
  fact.type = grown;
  fact.has_effects = fact.has_effects || has_effects;
  if (fact.changes < kChangesBeforeWidening && fact.readers != 0) ++fact.changes;
  for (; fact.readers != 0; fact.readers = readers_[fact.readers].next) {
    ScheduleAnalysis(readers_[fact.readers].func);
  }
  return true;
}

void Dependencies::ScheduleAnalysis(FuncIndex func) {
  if (is_scheduled(func)) return;
  scheduled_[func] = 1;
  queue_.push_back(func);
}

FuncIndex Dependencies::PopScheduled() {
  while (queue_front_ < queue_.size()) {
    const FuncIndex func = queue_[queue_front_++];
    if (is_scheduled(func)) return func;
  }
  return kNoFunc;
}

}  // namespace hhfuzz::opt
