// range(), over ints, floats or characters.

#include <algorithm>
#include <array>
#include <cmath>

#include "bytecode/library/containers.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

// The tolerance by which a range of floats may exceed its end.
constexpr double kDrift = 1e-15;

Value WarnBadStep(Host& host) {
  return Warn(host, "Invalid argument: step exceeds the specified range", Value::Bool(false));
}

// A vec of the elements at the indexes from 0 to `steps`, but for those that are Uninit.
Value GenerateVec(Host& host, uint64_t steps, absl::FunctionRef<Value(uint64_t index)> element) {
  HH_DO(ReserveElements(host, steps));
  Value list = Array::New(host.heap(), Kind::kVec, static_cast<uint32_t>(steps + 1));
  for (uint64_t i = 0; i <= steps; ++i) {
    Value next = element(i);
    if (!next.is_uninit()) Array::Append(host.heap(), list, std::move(next));
  }
  return list;
}

Value IntRange(Host& host, int64_t from, int64_t to, int64_t step, bool as_characters) {
  // In unsigned arithmetic, since the ends may be more than the largest int apart.
  const auto start = static_cast<uint64_t>(from);
  const uint64_t span = from < to ? to - start : start - to;
  const auto stride = static_cast<uint64_t>(step);
  if (as_characters ? step <= 0 : span != 0 && (step <= 0 || span < stride)) {
    return WarnBadStep(host);
  }
  return GenerateVec(host, span == 0 ? 0 : span / stride, [&](uint64_t i) {
    const auto number = static_cast<int64_t>(from < to ? start + i * stride : start - i * stride);
    const char character = static_cast<char>(number);
    return as_characters ? String::New(host.heap(), {&character, 1}) : Value::Int(number);
  });
}

Value FloatRange(Host& host, double from, double to, double step) {
  const auto only_start = [&](uint64_t /*index*/) { return Value::Double(from); };
  if (!(from < to) && !(from > to)) return GenerateVec(host, 0, only_start);
  const double span = std::abs(to - from);
  if (span < step || step <= 0) return WarnBadStep(host);
  const double steps = span / step;
  if (std::isnan(steps)) return GenerateVec(host, 0, only_start);
  // Rounding may let one more step fit.
  return GenerateVec(host, static_cast<uint64_t>(std::min(steps, 0x1p62)) + 1, [&](uint64_t i) {
    const double distance = static_cast<double>(i) * step;
    const double number = i == 0 ? from : from < to ? from + distance : from - distance;
    const bool fits = from < to ? number <= to + kDrift : number >= to - kDrift;
    return fits ? Value::Double(number) : Value();
  });
}

// The number that a numeric string spells, or else the value itself.
Value ParseIfNumeric(const Value& value) {
  if (!value.is_string()) return value;
  Value number = ParseNumeric(value.as_string().view()).number;
  return number.is_uninit() ? value : number;
}

Value Range(Host& host, const NativeCall& call) {
  const Value step = ParseIfNumeric(call.args[2]);
  HH_TRY(signed_step, ToDouble(host, step));
  const double stride = std::abs(*signed_step);

  const auto is_text = [](const Value& end) {
    return end.is_string() && end.as_string().size() > 0;
  };
  const bool both_text = is_text(call.args[0]) && is_text(call.args[1]);
  const Value low = both_text ? ParseIfNumeric(call.args[0]) : call.args[0];
  const Value high = both_text ? ParseIfNumeric(call.args[1]) : call.args[1];
  if (low.is_double() || high.is_double() || step.is_double()) {
    HH_TRY(from, ToDouble(host, low));
    HH_TRY(to, ToDouble(host, high));
    return FloatRange(host, *from, *to, stride);
  }
  const bool as_characters = is_text(low) && is_text(high);
  const auto end_of = [&](const Value& end) -> Result<int64_t> {
    return as_characters ? static_cast<unsigned char>(end.as_string().data()[0]) : ToInt(host, end);
  };
  HH_TRY(from, end_of(low));
  HH_TRY(to, end_of(high));
  return IntRange(host, *from, *to, DoubleToInt(stride), as_characters);
}

constexpr auto kRangeRows = std::to_array<NativeDecl>({
    {"range($low, $high, $step = 1)[]", Effects::kPure, Range},
});

}  // namespace

absl::Span<const NativeDecl> RangeRows() { return kRangeRows; }

}  // namespace hhfuzz
