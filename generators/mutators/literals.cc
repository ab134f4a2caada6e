#include "generators/mutators/literals.h"

#include <cmath>
#include <limits>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace hhfuzz::mutate {
namespace {

using IntLimits = std::numeric_limits<int64_t>;
using DoubleLimits = std::numeric_limits<double>;

constexpr int64_t kIntegers[] = {
    0, 0, 1, 1, 2, 3, -1, -2, 7, 63, 64, 256, IntLimits::max(), IntLimits::min(), (1LL << 53) + 1};
constexpr double kDoubles[] = {0.0,
                               -0.0,
                               1.0,
                               -1.0,
                               0.5,
                               2.0,
                               1e19,
                               -0x1p63,
                               DoubleLimits::infinity(),
                               DoubleLimits::quiet_NaN()};
constexpr absl::string_view kStrings[] = {"",    "0",  "1",  "a",   "b", "A",
                                          "1.0", "-0", " 1", "1e3", "00"};
constexpr Kind kArrayKinds[] = {Kind::kVec, Kind::kDict, Kind::kKeyset};

Value MakeString(MutationContext& context, absl::string_view text) {
  return Value::Of(context.pool().string(context.pool().Intern(text)));
}

Value ChooseScalar(MutationContext& context) {
  const uint32_t kind = context.random.DrawBelow(10);
  if (kind == 0) return Value::Null();
  if (kind == 1) return Value::Bool(context.random.DrawChance(50));
  return kind < 4 ? Value::Double(context.random.PickFrom(kDoubles)) : ChooseKey(context);
}

// Skips an `element` that is invalid for a keyset. Only a dict uses `key`.
void AddElement(MutationContext& context, Value& array, const Value& key, const Value& element) {
  if (array.is_dict()) {
    Array::Set(context.scratch_heap, array, key, element);
  } else if (array.is_vec() || element.is_int() || element.is_string()) {
    Array::Append(context.scratch_heap, array, element);
  }
}

void AddRandomElement(MutationContext& context, Value& array) {
  const Value key = ChooseKey(context);
  AddElement(context, array, key, ChooseScalar(context));
}

// Returns a copy of `array` of `kind`, with `replacement` at `position`. An Uninit `replacement`
// removes the element.
Value CopyArray(MutationContext& context, const Array& array, Kind kind,
                uint32_t position = ~uint32_t{0}, const Value& replacement = {}) {
  Value copy = Array::New(context.scratch_heap, kind, array.size() + 1);
  for (uint32_t current = array.first(); current != array.end(); current = array.next(current)) {
    const Value& element = current == position ? replacement : array.value_at(current);
    if (!element.is_uninit()) AddElement(context, copy, array.key_at(current), element);
  }
  return copy;
}

// The recursion depth is bounded by the nesting of `array`, which the result never exceeds.
Value VaryArray(MutationContext& context, const Array& array) {
  const uint32_t variant = context.random.DrawBelow(array.empty() ? 3 : 10);
  if (variant < 3) {
    Value copy = CopyArray(context, array, array.kind);
    if (variant == 0 && array.kind != Kind::kKeyset && context.random.DrawChance(40)) {
      Array::SetLegacyMark(context.scratch_heap, copy, !array.has_legacy_mark());
    } else {
      AddRandomElement(context, copy);
    }
    return copy;
  }
  // A static array has no tombstones, so every position below size() is valid.
  const uint32_t position = context.random.DrawBelow(array.size());
  if (variant < 5) return CopyArray(context, array, array.kind, position);
  const Value element =
      variant < 7 ? ChooseScalar(context) : VaryLiteral(context, array.value_at(position));
  return CopyArray(context, array, array.kind, position, element);
}

Value VaryString(MutationContext& context, absl::string_view text) {
  switch (context.random.DrawBelow(5)) {
    case 0:
      return MakeString(context, absl::AsciiStrToUpper(text));
    case 1:
      return MakeString(context, text.substr(0, text.size() / 2));
    default:
      return MakeString(context, context.random.PickFrom(kStrings));
  }
}

std::optional<Value> FindNearbyLiteral(MutationContext& context) {
  constexpr uint32_t kMaxDistance = 16;
  const InstrIndex first = context.random.DrawBelow(context.size());
  for (InstrIndex index = first; index < context.size() && index < first + kMaxDistance; ++index) {
    if (std::optional<Value> literal = LiteralOfInstr(context.pool(), context.func->code[index]))
      return literal;
  }
  return std::nullopt;
}

}  // namespace

Value ChooseKey(MutationContext& context) {
  return context.random.DrawChance(60) ? Value::Int(context.random.PickFrom(kIntegers))
                                       : MakeString(context, context.random.PickFrom(kStrings));
}

Value ChooseLiteral(MutationContext& context) {
  if (context.random.DrawChance(40)) {
    if (std::optional<Value> literal = FindNearbyLiteral(context)) return *literal;
  }
  if (context.random.DrawChance(80)) return ChooseScalar(context);
  Value array = Array::New(context.scratch_heap, context.random.PickFrom(kArrayKinds));
  for (uint32_t remaining = context.random.DrawBelow(3); remaining > 0; --remaining)
    AddRandomElement(context, array);
  return context.pool().MakeStatic(array);
}

Value VaryLiteral(MutationContext& context, const Value& literal) {
  if (literal.is_array()) return context.pool().MakeStatic(VaryArray(context, literal.as_array()));
  if (literal.is_string()) return VaryString(context, literal.as_string().view());
  if (literal.is_bool()) return Value::Bool(!literal.as_bool());
  if (literal.is_int()) {
    const auto bits = static_cast<uint64_t>(literal.as_int());
    if (context.random.DrawChance(40)) return Value::Int(context.random.PickFrom(kIntegers));
    return Value::Int(
        static_cast<int64_t>(context.random.PickOneOf({bits + 1, bits - 1, 0 - bits})));
  }
  if (!literal.is_double()) return ChooseScalar(context);
  const double real = literal.as_double();
  return Value::Double(context.random.DrawChance(30) && !std::isnan(real)
                           ? -real
                           : context.random.PickFrom(kDoubles));
}

Value ConvertLiteral(MutationContext& context, const Value& literal) {
  if (literal.is_array()) {
    return context.pool().MakeStatic(
        CopyArray(context, literal.as_array(), context.random.PickFrom(kArrayKinds)));
  }
  if (literal.is_int()) {
    return context.random.DrawChance(50) ? Value::Double(static_cast<double>(literal.as_int()))
                                         : MakeString(context, absl::StrCat(literal.as_int()));
  }
  if (literal.is_lazy_class()) return Value::Of(literal.as_string());
  return literal.is_bool() ? Value::Int(literal.as_bool() ? 1 : 0) : ChooseLiteral(context);
}

}  // namespace hhfuzz::mutate
