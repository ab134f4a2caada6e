#pragma once

#include <cstdint>

#include "bytecode/ir/attrs.h"
#include "bytecode/ir/hhvm_version.h"
#include "generators/builder/decision_source.h"

namespace hhfuzz::gen {

// The features that swarm testing enables or disables for each program. A program with few features
// uses each one many times, which triggers bugs that need repeated uses.
enum class Feature : uint8_t {
  kAlways,
  kDoubles,
  kStrings,
  kVecs,
  kDicts,
  kKeysets,
  kCollections,
  kArithmetic,
  kBitwise,
  kComparisons,
  kCasts,
  kTypeTests,
  kTypeStructures,
  kOpaqueValues,
  kJoins,
  kUnsetLocals,
  kMembers,
  kGlobals,
  kBranches,
  kSwitches,
  kLoops,
  kIterators,
  kExceptions,
  kErrorHandler,
  kFunctions,
  kDefaults,
  kVariadics,
  kInout,
  kRecursion,
  kHints,
  kLibrary,
  kClosures,
  kPointers,
  kDynamicNames,
  kClasses,
  kInheritance,
  kInterfaces,
  kTraits,
  kStatics,
  kConstants,
  kEnums,
  kAliases,
  kGenerators,
  kAsync,
  kMemoization,
  kReified,
  kReadonly,
  kCoeffects,
  kOptions,
  kUnits,
  kNonCanonicalBytecode,
  kStackCode,
  kNarrowHandlers,
  kMagicMethods,
  kNameCollisions,
  kImplicitContext,
  kLargeValues,
  kLinePerInstruction,
  kInjectedErrors,
  // The next three exist only in the instruction set of 2026.
  kNamedArguments,
  kCaseTypes,
  kModules,
  // Bytecode that HHVM 4.165 cannot express. ChooseFeatures() always enables it.
  kPost4165Forms,
  // Declarations and operands that only the instruction set of 2026 has, in place of those that it
  // lacks. GeneratorState::Start() sets it.
  k2026Forms,
};
using Features = FlagSet<Feature, uint64_t>;

inline constexpr Features kAllFeatures = Features::FromBits(~uint64_t{0});

// Returns the number of features after kAlways that swarm testing varies in `instruction_set`.
constexpr uint32_t CountSwarmFeatures(HhvmVersion instruction_set) {
  return static_cast<uint32_t>(instruction_set == HhvmVersion::k2026 ? Feature::kModules
                                                                     : Feature::kInjectedErrors);
}

Features ChooseFeatures(DecisionSource& random, HhvmVersion instruction_set);

}  // namespace hhfuzz::gen
