#include "bytecode/analysis/cycles.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/name_map.h"

namespace hhfuzz {
namespace {

// A graph from each declaration to the names that it depends on.
template <NameCase kCase>
class DependencyGraph {
 public:
  explicit DependencyGraph(const Pool& pool) : pool_(pool) {}

  std::vector<StringId>& Declare(StringId name) {
    numbers_[pool_.string(name)] = nodes_.size();
    return nodes_.emplace_back(Node{name}).dependencies;
  }

  std::string FindCycle(absl::string_view title) {
    for (Node& root : nodes_) {
      if (root.mark == Mark::kNew) Enter(root);
      while (!path_.empty()) {
        Node& node = *path_.back();
        if (node.dependencies.empty()) {
          node.mark = Mark::kDone;
          path_.pop_back();
          continue;
        }
        const size_t* number = numbers_.Find(pool_.string(node.dependencies.back()));
        node.dependencies.pop_back();
        if (number == nullptr) continue;
        Node& needed = nodes_[*number];
        if (needed.mark == Mark::kOnPath) return Describe(title, needed);
        if (needed.mark == Mark::kNew) Enter(needed);
      }
    }
    return "";
  }

 private:
  enum class Mark : uint8_t { kNew, kOnPath, kDone };
  struct Node {
    StringId name;
    std::vector<StringId> dependencies;
    Mark mark = Mark::kNew;
  };

  void Enter(Node& node) {
    node.mark = Mark::kOnPath;
    path_.push_back(&node);
  }

  std::string Describe(absl::string_view title, const Node& start) const {
    constexpr ptrdiff_t kMostNames = 8;
    std::string text = absl::StrCat(title, ": ");
    const auto first = std::ranges::find(path_, &start);
    for (auto at = first; at != path_.end() && at - first <= kMostNames; ++at) {
      absl::StrAppend(&text, at - first == kMostNames ? "..." : pool_.text((*at)->name), " -> ");
    }
    return absl::StrCat(text, pool_.text(start.name));
  }

  const Pool& pool_;
  NameMap<size_t, kCase> numbers_;
  std::vector<Node> nodes_;
  std::vector<Node*> path_;
};

// Appends to `names` the constants that `initializer` reads before its first branch, and so on
// every path.
void AddConstantsRead(const Func& initializer, std::vector<StringId>& names) {
  for (const Instr& instr : initializer.code) {
    if (instr.op() == Op::kCnsE) names.push_back(instr.name());
    if (instr.info().is(OpInfo::kControlFlow)) return;
  }
}

}  // namespace

std::string DescribeCycle(const Program& program) {
  const Pool& pool = *program.pool;
  DependencyGraph<NameCase::kIgnored> classes(pool);
  DependencyGraph<NameCase::kIgnored> aliases(pool);
  DependencyGraph<NameCase::kSignificant> constants(pool);
  for (const Unit& unit : program.units) {
    for (const Class& cls : unit.classes) {
      std::vector<StringId>& dependencies = classes.Declare(cls.name);
      dependencies.push_back(cls.parent);
      for (const auto* names : {&cls.interfaces, &cls.traits, &cls.included_enums}) {
        dependencies.append_range(*names);
      }
    }
    for (const TypeAlias& alias : unit.aliases) {
      std::vector<StringId>& dependencies = aliases.Declare(alias.name);
      dependencies.push_back(alias.hint.name);
      for (const TypeHint& member : alias.alternatives) dependencies.push_back(member.name);
    }
    for (const Func& func : unit.functions) {
      absl::string_view name = pool.text(func.name);
      if (!absl::ConsumePrefix(&name, "86cinit_") || pool.Find(name) == StringId::kNone) continue;
      AddConstantsRead(func, constants.Declare(pool.Find(name)));
    }
  }
  std::string cycle = classes.FindCycle("cyclic inheritance");
  if (cycle.empty()) cycle = aliases.FindCycle("cyclic type aliases");
  if (cycle.empty()) cycle = constants.FindCycle("cyclic constants");
  return cycle;
}

}  // namespace hhfuzz
