#include "generators/builder/generator_state.h"

#include <algorithm>
#include <bit>
#include <string>

#include "absl/strings/ascii.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz::gen {
namespace {

// The last is for a unit that main() does not need.
constexpr absl::string_view kPhpPaths[] = {"/main.php", "/first.php", "/second.php", "/stray.php"};
// Today's HHVM assembles an included file only if its name ends in .hhas, and builds a repo only
// from relative paths.
constexpr absl::string_view kHhasPaths[] = {"main.hhas", "first.hhas", "second.hhas", "stray.hhas"};

Features RestrictFeatures(Features features, HhvmVersion instruction_set) {
  using enum Feature;
  const bool is_2026 = instruction_set == HhvmVersion::k2026;
  for (const Feature feature : {kNamedArguments, kCaseTypes, kModules})
    features.set(feature, is_2026 && features.has(feature));
  // A module boundary lies between two units.
  if (features.has(kModules)) features.set(kUnits);
  return features.set(k2026Forms, is_2026);
}

constexpr uint16_t kWeightedKinds[] = {
    kNull,   kBool,   kBool,       kBool,      kInt,      kInt,       kInt,    kInt,
    kInt,    kInt,    kDouble,     kDouble,    kDouble,   kString,    kString, kString,
    kVec,    kVec,    kVec,        kVec,       kDict,     kDict,      kDict,   kDict,
    kKeyset, kClass,  kOther,      kClass,     kKeyset,   kObject,    kObject, kObject,
    kObject, kObject, kCollection, kAwaitable, kCallable, kCollection};

ValueKindMask GetEnabledKinds(Features features) {
  using enum Feature;
  constexpr std::pair<Feature, ValueKindMask> kFeatureKinds[] = {{kDoubles, kDouble},
                                                                 {kStrings, kString},
                                                                 {kVecs, kVec},
                                                                 {kDicts, kDict},
                                                                 {kKeysets, kKeyset},
                                                                 {kClasses, kObject},
                                                                 {kAsync, kAwaitable},
                                                                 {kCollections, kCollection},
                                                                 {kPointers, kClass | kCallable},
                                                                 {kClosures, kCallable},
                                                                 {kEnums, kOther}};
  ValueKindMask kinds = kNull | kBool | kInt;
  for (const auto& [feature, added] : kFeatureKinds) kinds |= features.has(feature) ? added : 0;
  return kinds;
}

template <typename T>
void ResetList(StableList<T>& list) {
  list.Clear();
  list.Add({});
}

}  // namespace

void GeneratorState::Start(Program& target, Features chosen, uint32_t size) {
  program = &target;
  instruction_set = semantics->instruction_set;
  features = RestrictFeatures(chosen, instruction_set);
  pending_declarations.Start(
      target, HasFeature(Feature::kUnits) ? random.DrawBetween(2, kMaxUsedUnits) : 1);
  target.SetSemantics(*semantics);
  names.Start(target);
  for (size_t i = 0; i < target.units.size(); ++i) target.units[i].path = GetUnitPath(i);

  ResetList(shapes);
  ResetList(func_infos);
  ResetList(classes);
  ResetList(members);
  markers = {};
  last_closure = {};
  last_throwable = 0;
  context_class = StringId::kNone;
  enabled_kinds = GetEnabledKinds(features);
  errors_per_mille =
      HasFeature(Feature::kInjectedErrors) ? random.PickOneOf({10U, 25U, 40U, 80U}) : 0;
  ChooseBias();
  hint_errors_throw = false;
  instruction_count = 0;
  instruction_limit = size;
  line = 1;
}

StringId GeneratorState::GetUnitPath(size_t index) {
  return InternName((HasFeature(Feature::k2026Forms) ? kHhasPaths : kPhpPaths)[index]);
}

void GeneratorState::ChooseBias() {
  bias = {};
  const uint32_t feature_count = CountSwarmFeatures(instruction_set);
  for (int draw = 0; draw < 8; ++draw) {
    const auto feature = static_cast<Feature>(random.DrawBetween(1, feature_count));
    bias.features.set(feature, HasFeature(feature));
  }
  bias.value_kind = ChooseValueKind(kAny);
  bias.literal_index = random.DrawChance(50) ? kZeroLiteralIndex : ChooseLiteralIndex();
  bias.value_kind_percent = random.PickOneOf({0U, 30U, 50U, 75U});
  bias.literal_percent = random.PickOneOf({0U, 30U, 60U, 85U});
  if (HasFeature(Feature::kPointers))
    bias.class_as_string_percent = random.PickOneOf({0U, 0U, 8U, 40U});
  bias.statement = random.DrawBelow(1 << 16);
}

ValueKindMask GeneratorState::ChooseValueKind(Type type) {
  ValueKindMask kinds = type.kinds & kAny;
  if ((kinds & enabled_kinds) != 0) kinds &= enabled_kinds;
  if ((kinds & (kinds - 1)) == 0) return kinds;
  if ((kinds & bias.value_kind) != 0 && random.DrawChance(bias.value_kind_percent))
    return bias.value_kind;
  const ValueKindMask drawn = random.PickMatching(
      kWeightedKinds, [&](ValueKindMask value_kind) { return (value_kind & kinds) != 0; });
  return (drawn & kinds) != 0 ? drawn : 1U << random.PickSetBit(kinds);
}

LiteralIndex GeneratorState::ChooseLiteralIndex() {
  // `options` holds a common literal, an extreme literal, an arbitrary literal, and the literal of
  // `bias` or its predecessor.
  const uint32_t draw = random.DrawBelow(kLiteralCount * 6);
  const std::array<uint32_t, 4> options = {2 + draw % 6, kLiteralCount - draw % 4,
                                           1 + draw % kLiteralCount,
                                           std::max(bias.literal_index - draw % 2, 1U)};
  constexpr uint8_t kWeightedOptions[] = {0, 0, 0, 0, 0, 1, 2, 2};
  const uint32_t option = random.PickFrom(kWeightedOptions);
  return static_cast<LiteralIndex>(
      options[option | (random.DrawChance(bias.literal_percent) ? 3 : 0)]);
}

LiteralIndex GeneratorState::ChooseLiteralIndexNear(Type type) {
  if (type.literal_index == 0) return ChooseLiteralIndex();
  // The indexes of paired literals, such as 0.0 and -0.0, differ only in the lowest bit.
  const int same = type.literal_index;
  const int nearby =
      random.PickOneOf({same, same, same, same, same, same ^ 1, same ^ 1, same - 1, same + 1, 0});
  return nearby >= 1 && nearby <= kLiteralCount ? static_cast<LiteralIndex>(nearby)
                                                : ChooseLiteralIndex();
}

bool GeneratorState::IsDetailSubtype(Type actual_type, Type expected_type) const {
  if (actual_type.detail == 0 || actual_type.may_be(kCallable)) return false;
  if (actual_type.may_be(kObject | kClass))
    return IsSubclass(actual_type.detail, expected_type.detail);
  const Shape& actual = GetShape(actual_type);
  const Shape& expected = GetShape(expected_type);
  if (actual.size < expected.size || actual.collection != expected.collection) return false;
  for (uint32_t i = 0; i < expected.size; ++i) {
    if (actual.entries[i].key != expected.entries[i].key ||
        !IsSubtype(actual.entries[i].element, expected.entries[i].element)) {
      return false;
    }
  }
  return true;
}

Type GeneratorState::JoinDistinctTypes(Type a, Type b) const {
  Type result(a.kinds | b.kinds, 0, a.literal_index != 0 ? a.literal_index : b.literal_index);
  const Type left = a.only(kHasDetail);
  const Type right = b.only(kHasDetail);
  if (!left || !right) {
    result.detail = left.detail | right.detail;
  } else if (left.kinds == right.kinds && left.detail != 0 && right.detail != 0) {
    if (IsSubtype(left, right)) {
      result.detail = right.detail;
    } else if (IsSubtype(right, left)) {
      result.detail = left.detail;
    } else if (left.is(kObject | kClass) &&
               classes[left.detail].root == classes[right.detail].root) {
      result.detail = classes[left.detail].root;
    }
  }
  return result;
}

bool GeneratorState::IsSubclass(ClassIndex cls, ClassIndex ancestor) const {
  while (cls > ancestor) cls = classes[cls].parent;
  return cls == ancestor && cls != 0;
}

ClassIndex GeneratorState::ChooseRecentClass() {
  constexpr uint32_t kRecent = 6;
  const uint32_t count = classes.size();
  return random.DrawBetween(count > kRecent ? count - kRecent : 1, count - 1);
}

StringId GeneratorState::MaybeChangeCase(StringId name) {
  if (!ShouldUse(Feature::kNameCollisions, 2)) return name;
  std::string text(pool().text(name));
  text[0] =
      absl::ascii_isupper(text[0]) ? absl::ascii_tolower(text[0]) : absl::ascii_toupper(text[0]);
  return pool().Intern(text);
}

bool GeneratorState::CanAccess(ClassIndex from, ClassIndex owner, Attr visibility) const {
  if (visibility == Attr::kPublic) return true;
  return visibility == Attr::kPrivate ? from == owner : IsSubclass(from, owner);
}

bool GeneratorState::MayHaveInternalMembers(const Class* cls) const {
  return cls == nullptr || !cls->attrs.has(Attr::kTrait) || !semantics->modules_cover_classes;
}

bool GeneratorState::IsLiteralType(Type type) const {
  return type.is(kPlainData) && GetShape(type).is_literal;
}

void GeneratorState::SetEntry(Shape& shape, Type key, Type element) const {
  constexpr uint32_t kMaxNesting = 3;
  if (element.may_be(kHasShape)) {
    if (GetShape(element).nesting >= kMaxNesting) element.detail = 0;
    shape.nesting = std::max(shape.nesting, GetShape(element).nesting + 1);
  }
  shape.is_literal = shape.is_literal && IsLiteralType(element);
  uint32_t index = 0;
  while (index < shape.size && shape.entries[index].key != key) ++index;
  if (index == Shape::kMaxSize) return;
  shape.entries[index] = {key, element};
  shape.size = std::max(shape.size, index + 1);
}

Type GeneratorState::GetElementType(Type container) const {
  if (!container.is(kHasShape)) return kAny;
  const Shape& shape = GetShape(container);
  if (shape.size == 0) return GetLayoutKind(container) == kKeyset ? kArrayKey : kAny;
  Type element = shape.entries[0].element;
  for (uint32_t i = 1; i < shape.size; ++i) element = JoinTypes(element, shape.entries[i].element);
  return element;
}

ValueKindMask GeneratorState::GetLayoutKind(Type container) const {
  if (!container.is(kCollection) || container.detail == 0) return container.kinds;
  switch (GetShape(container).collection) {
    case CollectionType::kMap:
    case CollectionType::kImmMap:
      return kDict;
    case CollectionType::kSet:
    case CollectionType::kImmSet:
      return kKeyset;
    default:
      return kVec;
  }
}

}  // namespace hhfuzz::gen
