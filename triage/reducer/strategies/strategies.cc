#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

constexpr uint8_t kPlain = Strategy::kPlain;
constexpr uint8_t kInChunks = Strategy::kInChunks;
constexpr uint8_t kTraced = Strategy::kTraced;

// These take away most of a program in a few candidates.
constexpr Strategy kCoarse[] = {
    {Walking<RemoveUnitsAndOptions>, kInChunks},
    {Walking<RemoveUnreachable>, kInChunks},
    {Editing<DropWhatNeverRan>, kInChunks | kTraced},
    {Walking<RemoveDefinitions>, kInChunks},
    {Editing<RemoveHandlers>, kInChunks},
    {Editing<RemoveLoops>, kInChunks},
    {Editing<RemoveStatements>, kInChunks},
    {Walking<RemoveMembers>, kInChunks},
    {Editing<UseObservedValues>, kInChunks | kTraced},
};

// A few candidates for each instruction.
constexpr Strategy kFine[] = {
    {StartInCallee, kTraced},
    {Editing<EndEarly>, kPlain},
    {Editing<StraightenBranches>, kPlain},
    {Editing<KeepOneOperand>, kPlain},
    {Editing<DropOperands>, kPlain},
    {RemoveParameters, kTraced},
    {Walking<RemoveArgumentNames>, kInChunks},
    {Editing<ForwardStores>, kPlain},
    {Editing<FusePairs>, kPlain},
    {Walking<RemoveAnnotations>, kInChunks},
    {Walking<MergeUnits>, kInChunks},
    {InlineCalls, kTraced},
    {MergeClasses, kPlain},
};

// Many candidates for each instruction.
constexpr Strategy kThorough[] = {
    {Editing<RemoveRuns>, kTraced},
    {Editing<RemovePairs>, kPlain},
    {Editing<UseOtherValues>, kTraced},
};

// These remove no instruction.
constexpr Strategy kPolish[] = {
    {Walking<RemoveUnusedLocals>, kInChunks}, {Walking<ShrinkLiterals>, kInChunks},
    {Walking<SimplifyImmediates>, kInChunks}, {Walking<MergeLines>, kInChunks},
    {Walking<ShortenNames>, kInChunks},
};

// While a program is large, a candidate is costly, and small changes are not worth one.
constexpr Round kRounds[] = {{kCoarse, 4}, {kCoarse, 32}, {kCoarse},
                             {kFine},      {kThorough},   {kPolish}};

}  // namespace

absl::Span<const Round> Rounds() { return kRounds; }

}  // namespace hhfuzz::reduce
