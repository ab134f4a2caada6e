#include "generators/builder/features.h"

namespace hhfuzz::gen {
namespace {

// Returns the base probability that `feature` is enabled. It is higher for features that others
// depend on, and lower for features that mostly cause errors.
constexpr uint32_t GetEnablePercent(Feature feature) {
  using enum Feature;
  switch (feature) {
    case kInjectedErrors:
    case kBranches:
    case kFunctions:
    case kOpaqueValues:
    case kJoins:
    case kMembers:
    case kComparisons:
    case kInheritance:
      return 85;
    case kClasses:
    case kDoubles:
    case kVecs:
    case kDicts:
    case kStrings:
    case kHints:
    case kTypeTests:
      return 70;
    case kErrorHandler:
    case kCollections:
    case kGlobals:
    case kEnums:
    case kAliases:
    case kGenerators:
    case kAsync:
    case kMemoization:
    case kRecursion:
    case kMagicMethods:
    case kNamedArguments:
    case kCaseTypes:
      return 30;
    case kReified:
    case kOptions:
    case kUnits:
      return 18;
    case kReadonly:
    case kCoeffects:
    case kImplicitContext:
    case kLargeValues:
    case kModules:
      return 8;
    default:
      return 50;
  }
}

}  // namespace

Features ChooseFeatures(DecisionSource& random, HhvmVersion instruction_set) {
  const uint32_t scale = random.PickOneOf({170U, 130U, 105U, 90U});
  Features features = {Feature::kAlways, Feature::kPost4165Forms};
  for (uint32_t number = 1; number <= CountSwarmFeatures(instruction_set); ++number) {
    const auto feature = static_cast<Feature>(number);
    features.set(feature, random.DrawBelow(scale) < GetEnablePercent(feature));
  }
  return features;
}

}  // namespace hhfuzz::gen
