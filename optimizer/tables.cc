#include <iterator>

#include "optimizer/check.h"
#include "optimizer/optimizer.h"
#include "optimizer/rules.h"

namespace hhfuzz {

absl::Span<const NamedEntry> AllRules() {
  static constexpr NamedEntry kRules[] = {
#define HH_RULE(id, name, description) {name, description},
#include "optimizer/index/rules.def"
#include "optimizer/interp/rules.def"
#include "optimizer/passes/rules.def"
#undef HH_RULE
  };
  static_assert(std::size(kRules) <= RuleSet().size());
  return kRules;
}

RuleSet AssertionRules() {
  RuleSet rules;
  for (const opt::Rule rule : {opt::Rule::kAssertLocal, opt::Rule::kAssertStack}) {
    rules.set(static_cast<size_t>(rule));
  }
  return rules;
}

void opt::FailCheck(const char* name) { throw FailedCheck{name}; }

}  // namespace hhfuzz
