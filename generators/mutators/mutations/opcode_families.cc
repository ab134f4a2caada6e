#include "generators/mutators/mutations/opcode_families.h"

#include <algorithm>
#include <array>

#include "generators/mutators/invariants.h"

namespace hhfuzz::mutate {
namespace {

using enum Op;

constexpr Op kArithmetic[] = {kAdd,    kSub,    kMul,   kDiv,    kMod, kPow,
                              kConcat, kBitAnd, kBitOr, kBitXor, kShl, kShr};
constexpr Op kComparisons[] = {kSame, kNSame, kEq, kNeq, kLt, kLte, kGt, kGte, kCmp};
constexpr Op kUnaryOperators[] = {kNot,        kBitNot,   kDblAsBits, kPrint,
                                  kClone,      kCastBool, kCastInt,   kCastDouble,
                                  kCastString, kCastVec,  kCastDict,  kCastKeyset};
constexpr Op kBinaryArrayOperators[] = {kAddNewElemC, kNewPair, kAKExists, kArrayMarkLegacy,
                                        kArrayUnmarkLegacy};
constexpr Op kTernaryOperators[] = {kAddElemC, kIdx, kArrayIdx, kSelect};
constexpr Op kConstants[] = {kNull,      kTrue,           kFalse, kFile,   kDir,
                             kMethod,    kFuncCred,       kInt,   kDouble, kString,
                             kLazyClass, kEnumClassLabel, kCnsE,  kNewCol};
constexpr Op kVariadicOperators[] = {kNewVec, kNewKeysetArray, kConcatN};
constexpr Op kBranches[] = {kJmpZ, kJmpNZ};
constexpr Op kLocalReads[] = {kCGetL, kCGetQuietL, kPushL, kIssetL, kIsUnsetL, kIncDecL, kIsTypeL};
constexpr Op kLocalWrites[] = {kSetL, kSetOpL};
constexpr Op kGlobalReads[] = {kCGetG, kIssetG, kIncDecG};
constexpr Op kGlobalWrites[] = {kSetG, kSetOpG};
constexpr Op kStaticReads[] = {kCGetS, kIssetS, kIncDecS};
constexpr Op kStaticWrites[] = {kSetS, kSetOpS};
constexpr Op kTypeTests[] = {kIsTypeC, kInstanceOfD, kIsLateBoundCls};
constexpr Op kStructureTests[] = {kInstanceOf, kIsTypeStructC, kVerifyRetTypeTS, kVerifyTypeTS};
constexpr Op kHintChecks[] = {kVerifyParamType, kVerifyOutType, kVerifyRetTypeC,
                              kVerifyRetNonNullC};
constexpr Op kContextReads[] = {kSelfCls,  kParentCls,    kLateBoundCls, kThis,
                                kBareThis, kResolveClass, kClsCnsD};
constexpr Op kClassOperators[] = {kClassGetC,
                                  kClassGetTSWithoutGenerics,
                                  kClassName,
                                  kLazyClassFromClass,
                                  kEnumClassLabelName,
                                  kClsCns,
                                  kClsCnsL,
                                  kClassHasReifiedGenerics,
                                  kHasReifiedParent,
                                  kGetClsRGProp};
constexpr Op kPointers[] = {kResolveFunc, kResolveMethCaller, kResolveClsMethodD,
                            kResolveClsMethodS};
constexpr Op kReifiedPointers[] = {kResolveRFunc, kResolveClsMethod, kResolveRClsMethodD,
                                   kResolveRClsMethodS};
constexpr Op kImplicitContextReads[] = {kGetMemoAgnosticImplicitContext, kGetWholeImplicitContext};

constexpr absl::Span<const Op> kFamilies[] = {
    kArithmetic,       kComparisons,         kUnaryOperators,    kBinaryArrayOperators,
    kTernaryOperators, kConstants,           kVariadicOperators, kBranches,
    kLocalReads,       kLocalWrites,         kGlobalReads,       kGlobalWrites,
    kStaticReads,      kStaticWrites,        kTypeTests,         kStructureTests,
    kHintChecks,       kContextReads,        kClassOperators,    kPointers,
    kReifiedPointers,  kImplicitContextReads};

// Indexed by opcode.
constexpr std::array<absl::Span<const Op>, kOpCount> kFamilyOfOpcode = [] {
  std::array<absl::Span<const Op>, kOpCount> table{};
  for (const absl::Span<const Op> family : kFamilies) {
    for (const Op op : family) table[static_cast<size_t>(op)] = family;
  }
  return table;
}();

template <size_t... kSizes>
constexpr auto Concatenate(const Op (&... families)[kSizes]) {
  std::array<Op, (kSizes + ...)> all{};
  auto end = all.begin();
  ((end = std::ranges::copy(families, end).out), ...);
  return all;
}

constexpr auto kOperators = Concatenate(kArithmetic, kComparisons, kUnaryOperators,
                                        kBinaryArrayOperators, kTernaryOperators);

}  // namespace

absl::Span<const Op> GetOpcodeFamily(Op op) { return kFamilyOfOpcode[static_cast<size_t>(op)]; }

absl::Span<const Op> GetOperators() { return kOperators; }

bool NeedsResumableFunction(Op op) {
  static constexpr OpSet kOpcodes = {
      kCreateCont,  kContEnter,     kContRaise, kYield, kYieldK,   kContValid,  kContKey,
      kContCurrent, kContGetReturn, kContCheck, kAwait, kAwaitAll, kAwaitLowPri};
  return kOpcodes.contains(op);
}

bool NeedsSpecialContext(Op op) {
  static constexpr OpSet kOpcodes = {kMemoGet,     kMemoGetEager,   kMemoSet,  kMemoSetEager,
                                     kGetMemoKeyL, kIncl,           kInclOnce, kReq,
                                     kReqOnce,     kReqDoc,         kEval,     kCheckProp,
                                     kInitProp,    kBreakTraceHint, kSilence};
  return HasUncheckedPrecondition(op) || NeedsResumableFunction(op) || kOpcodes.contains(op);
}

}  // namespace hhfuzz::mutate
