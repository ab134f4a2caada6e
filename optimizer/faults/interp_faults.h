#pragma once

// Code of the abstract interpreter that runs only under a seeded fault. Each function is unsound
// on purpose, and its comment begins with the name of its fault.

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "optimizer/cfg/graph.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

class Interp;
struct CallContext;
struct CallSite;
struct FuncInfo;
struct Local;
struct Outcome;

namespace seeded {

// fold-failure-blocks-whole-block: from the second analysis of a function on, returns the outcome
// of a call that did not fold for the later calls of `callee` in its block, whatever the arguments.
std::optional<Outcome> AnalyzeCallOrReuseFailedFold(Interp& caller, FuncInfo& callee,
                                                    const CallContext& call);

// constprop-during-inline-analysis: the type of `for_call`, made static if it is a constant that
// has effects and that `summary`, the type for any call, is not.
Type NarrowToLiteral(const Outcome& for_call, Type summary);

// seed-receiver-refines-result: interprets a method call. If the receiver, at `receiver_distance`
// from the top of the stack, is a duplicate, it requires the result to be an object.
void CallAndRefineResult(Interp& in, const CallSite& site, uint32_t receiver_distance,
                         LocalId receiver_local);

// seed-keyset-keeps-last-duplicate.
void EraseEarlierDuplicates(absl::InlinedVector<Type, 16>& keys);

// assertions-walk-dead-code: fails a check if `code` has a foldable call. Folding uses the facts
// that the analysis recorded at the call, and unreachable code has none.
void WalkDeadCode(Interp& in, absl::Span<const Node> code);

// dead-write-leaks-into-reprocess: if the member base is a static property, adds an element at
// `key` to its type although the index is frozen.
void WidenFrozenStaticProperty(Interp& in, Type key);

// join-unlinks-wrong-local: at the first equality of `known` that `incoming` lacks, unlinks the
// local that should stay. Returns whether there was one.
bool UnlinkWrongLocal(absl::Span<Local> known, absl::Span<const Local> incoming);

// cyclic-type-constant-recursion: returns false, for "within the limit", at any `depth`. A failed
// check stands for the stack overflow that would follow.
bool IgnoreDepthLimit(int depth);

}  // namespace seeded
}  // namespace hhfuzz::opt
