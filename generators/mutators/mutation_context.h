#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bytecode/ir/program.h"
#include "generators/builder/decision_source.h"
#include "generators/builder/instruction_set.h"
#include "generators/mutators/region_analysis.h"
#include "generators/mutators/snippet.h"

namespace hhfuzz::mutate {

// The inputs and outputs of one mutation. A mutation may change `func`, the class that EditClass()
// returned, `program->options` and `unit->constants`. It appends new declarations to
// `added_declarations`, so that the pointers in this struct stay valid.
struct MutationContext {
  Pool& pool() const { return *program->pool; }
  InstrIndex size() const { return static_cast<InstrIndex>(func->code.size()); }

  // Sets `site` to the first index that satisfies `predicate`, searching from `start` and wrapping
  // around. Returns false if there is none.
  template <typename Predicate>
  bool FindSite(Predicate predicate) {
    for (InstrIndex step = 0; step < size(); ++step) {
      site = start + step - (start + step < size() ? 0 : size());
      if (!predicate(site)) continue;
      snippet.set_line(func->code[site].line());
      return true;
    }
    return false;
  }
  bool FindInsertionPoint();
  // Like FindInsertionPoint(), but usually requires an empty stack.
  bool FindStatementBoundary();
  bool FindReplaceableValue();
  std::optional<Region> FindRegion(StackEffect stack_effect);
  // Returns a random region of `func` that has `stack_effect` and is valid at `site`.
  std::optional<Region> ChooseOtherRegion(StackEffect stack_effect);

  // Returns a local that is not reserved, usually one that is used shortly before `site`.
  LocalId ChooseLocal();
  LocalId AllocateLocal() const { return func->local_count++; }
  // Returns `prefix` followed by the program's declaration count. A collision is unlikely but
  // possible.
  StringId MakeUniqueName(absl::string_view prefix) const;
  // Returns `cls`, or a random class of `unit`, and saves a copy for rollback. Returns null if
  // `unit` has no class.
  Class* EditClass();

  // Each moves `snippet` into `func`, which invalidates `analysis`.
  void ReplaceRegion(Region region);
  void InsertSnippet() { ReplaceRegion({site, site}); }

  gen::DecisionSource random;
  Program* program = nullptr;
  const Program* donor = nullptr;
  HhvmVersion instruction_set = HhvmVersion::k2024;  // Has every opcode that may be added.
  uint64_t size_budget = 0;  // The number of instructions that may be added.

  Unit* unit = nullptr;
  Class* cls = nullptr;
  Func* func = nullptr;
  InstrIndex start = 0;
  InstrIndex site = 0;
  RegionAnalysis analysis;
  Snippet snippet;
  Heap scratch_heap;

  // The outputs of the mutation.
  Unit added_declarations;
  std::optional<Region> modified_region;
  InstrIndex bounded_jump = kNoInstr;        // A back edge that needs no loop guard.
  std::optional<size_t> edited_class_index;  // An index into `unit->classes`.
  Class original_class;
};

// Appends the functions, classes, constants and aliases of `from` to `to`.
void MoveDeclarations(Unit from, Unit& to);

}  // namespace hhfuzz::mutate
