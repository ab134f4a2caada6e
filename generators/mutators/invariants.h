#pragma once

// Keeps mutants conclusive: they should terminate, and satisfy the preconditions that the verifier
// does not check.

#include <optional>

#include "bytecode/ir/program.h"
#include "generators/mutators/region_analysis.h"

namespace hhfuzz::mutate {

// Whether `op` has an unchecked precondition, or produces the operand of one: a constructor's new
// object, an iterator's base, an implicit context or a cell's flavor. Mutations neither change nor
// add such an instruction.
inline bool HasUncheckedPrecondition(Op op) {
  using enum Op;
  static constexpr OpSet kOpcodes = {kNewObj,
                                     kNewObjD,
                                     kNewObjS,
                                     kIterBase,
                                     kLIterFree,
                                     kIterFree,
                                     kReifiedInit,
                                     kAwaitLowPri,
                                     kSetImplicitContextByValue,
                                     kCGetCUNop,
                                     kUGetCUNop,
                                     kCUGetL,
                                     kAssertRATL,
                                     kAssertRATStk,
                                     kStaticAnalysisError,
                                     kNativeImpl,
                                     kCreateCont,
                                     kEnter,
                                     kCheckClsReifiedGenericMismatch};
  return kOpcodes.contains(op);
}

// Repairs `func` after a change to `modified_region`. Each loop that may have become infinite gets
// a guard, which raises a fatal error at a fixed iteration count; the back edge at `bounded_jump`
// is exempt. Removes type assertions, makes switches bounded, and replaces a PushL whose local may
// now be unset with CGetQuietL and UnsetL.
void RestoreInvariants(Pool& pool, Func& func, Region modified_region, InstrIndex bounded_jump);
// Returns the first index of the loop guard whose last instruction is at `index`, or kNoInstr.
InstrIndex FindGuardStart(const Pool& pool, const Func& func, InstrIndex index);

// Whether a call in `modified_region` can reach `func`. Callees are resolved by name only.
bool MayRecurse(const Program& program, const Func& func, Region modified_region);

}  // namespace hhfuzz::mutate
