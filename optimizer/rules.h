#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/ids.h"
#include "optimizer/optimizer.h"

namespace hhfuzz::opt {

// In the order of AllRules().
enum class Rule : uint16_t {
#define HH_RULE(id, name, description) k##id,
#include "optimizer/index/rules.def"
#include "optimizer/interp/rules.def"
#include "optimizer/passes/rules.def"
#undef HH_RULE
};

// Counts, disables and limits rewrites. Each rewrite calls Allow() after its preconditions and
// before it changes anything. One call covers a whole edit, and the code must stay valid and
// correct whichever calls return false.
class RewriteController {
 public:
  RewriteController(const OptimizerOptions& options, std::vector<Rewrite>& log)
      : options_(options), log_(log), remaining_(options.max_rewrites) {}

  void set_func(FuncIndex func) { func_ = func; }

  // If this returns true, the rewrite has been counted and must be made.
  [[nodiscard]] bool Allow(Rule rule, InstrIndex origin) {
    const auto number = static_cast<uint16_t>(rule);
    if (options_.disabled_rules[number]) return false;
    if (!options_.unlimited_rules[number]) {
      if (remaining_ == 0) return false;
      --remaining_;
    }
    log_.push_back({.rule = number, .func = func_, .origin = origin});
    return true;
  }

  // How many rewrites have been allowed so far.
  size_t count() const { return log_.size(); }

 private:
  const OptimizerOptions& options_;
  std::vector<Rewrite>& log_;
  uint64_t remaining_;
  FuncIndex func_ = 0;
};

}  // namespace hhfuzz::opt
