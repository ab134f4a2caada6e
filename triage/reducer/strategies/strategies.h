#pragma once

#include "triage/reducer/code_edits.h"
#include "triage/reducer/strategy.h"

namespace hhfuzz::reduce {

// declarations.cc
void RemoveUnitsAndOptions(Picker& picker, Program& program);
void MergeUnits(Picker& picker, Program& program);
void RemoveDefinitions(Picker& picker, Program& program);
void RemoveMembers(Picker& picker, Program& program);
void RemoveAnnotations(Picker& picker, Program& program);
Plan MergeClasses(const Subject& subject);

// control_flow.cc
void RemoveUnreachable(Picker& picker, Program& program);
void DropWhatNeverRan(const Subject& subject, const Body& body, CodeEdits& edits);
void RemoveHandlers(const Subject& subject, const Body& body, CodeEdits& edits);
void RemoveLoops(const Subject& subject, const Body& body, CodeEdits& edits);
void StraightenBranches(const Subject& subject, const Body& body, CodeEdits& edits);
void EndEarly(const Subject& subject, const Body& body, CodeEdits& edits);

// runs.cc
void RemoveStatements(const Subject& subject, const Body& body, CodeEdits& edits);
void RemoveRuns(const Subject& subject, const Body& body, CodeEdits& edits);
void RemovePairs(const Subject& subject, const Body& body, CodeEdits& edits);
void FusePairs(const Subject& subject, const Body& body, CodeEdits& edits);

// expressions.cc
void UseObservedValues(const Subject& subject, const Body& body, CodeEdits& edits);
void UseOtherValues(const Subject& subject, const Body& body, CodeEdits& edits);
void KeepOneOperand(const Subject& subject, const Body& body, CodeEdits& edits);
void DropOperands(const Subject& subject, const Body& body, CodeEdits& edits);
void ForwardStores(const Subject& subject, const Body& body, CodeEdits& edits);

// calls.cc
void RemoveArgumentNames(Picker& picker, Program& program);
Plan RemoveParameters(const Subject& subject);
Plan InlineCalls(const Subject& subject);
Plan StartInCallee(const Subject& subject);

// details.cc
void ShrinkLiterals(Picker& picker, Program& program);
void SimplifyImmediates(Picker& picker, Program& program);
void RemoveUnusedLocals(Picker& picker, Program& program);
void MergeLines(Picker& picker, Program& program);
void ShortenNames(Picker& picker, Program& program);

}  // namespace hhfuzz::reduce
