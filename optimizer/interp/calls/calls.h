#pragma once

#include "optimizer/interp/interp.h"

namespace hhfuzz::opt {

// A call and its possible callees, as the rule for its opcode has resolved them.
struct CallSite {
  const Instr& instr;
  Candidates<FuncInfo> callees;
  CallStyle style = CallStyle::kClass;
  // The object or the late-bound class that the callee gets. Bottom for a function.
  Type receiver;
  // Nothing can raise before the callee is entered: finding its class, or the kind of the call.
  bool is_reached_safely = false;
  // An instance method that is called through a class gets the caller's $this.
  bool forwards_this = false;
  bool may_be_skipped = false;  // The call is null-safe, and the receiver may be null.
};

// The cells between the top of the stack and a call's arguments, which name the callee.
inline uint32_t CalleeCells(const Instr& call) { return call.info().fixed_inputs - 2U; }

// Whether a frozen run needs the callees. If not, the rule can leave them unknown.
inline bool NeedsCallees(Interp& in) { return !in.is_frozen() || in.is_rewriting(); }

// Adds to the index what `callee` may write that no analysis of the program's code sees.
inline void RecordPossibleCall(Interp& in, const FuncInfo& callee) {
  if (callee.exposes_properties && in.records_writes()) in.index().ExposeProperties();
}

// Checks the arguments, infers the results and the effects, and drops the checks that must pass.
void InterpretCall(Interp& in, const CallSite& site);

// library_calls.cc
// `arguments` is complete, and is known to be accepted if `is_entered_safely`.
Outcome CallLibrary(Interp& in, const FuncInfo& callee, absl::Span<const Type> arguments,
                    bool is_entered_safely);

}  // namespace hhfuzz::opt
