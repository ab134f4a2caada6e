// mt_rand(), rand() and the functions that draw from them. HHVM seeds a generator at random unless
// the program has seeded it, so such a draw is unsupported.

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/library/arrays/sorter.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/numbers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/native_state.h"

namespace hhfuzz::eval {
namespace {

constexpr int64_t kMaxDraw = 0x7fffffff;

// MT19937, except that the twist tests the low bit of the wrong word, as in PHP 5.
struct MersenneTwister {
  static constexpr auto kState = &NativeState::mersenne_twister;
  static constexpr absl::string_view kSeedFunction = "mt_srand";
  static constexpr size_t kSize = 624;

  static void Seed(RandomState& state, uint32_t seed) {
    state = {.words = {seed}};
    for (uint32_t i = 1; i < kSize; ++i) {
      state.words.push_back(1812433253 * (state.words.back() ^ (state.words.back() >> 30)) + i);
    }
  }

  static uint32_t Next(RandomState& state) {
    constexpr size_t kOffset = 397;
    const size_t index = std::exchange(state.index, (state.index + 1) % kSize);
    uint32_t word = state.words[index];
    const uint32_t mixed = (word & 0x80000000) | (state.words[state.index] & 0x7fffffff);
    word = state.words[(index + kOffset) % kSize] ^ (mixed >> 1) ^ ((word & 1) * 0x9908b0df);
    state.words[index] = word;
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >> 18)) >> 1;
  }
};

// The additive feedback generator of glibc's random().
struct LibcRandom {
  static constexpr auto kState = &NativeState::libc_random;
  static constexpr absl::string_view kSeedFunction = "srand";
  static constexpr size_t kSize = 31;

  static void Seed(RandomState& state, uint32_t seed) {
    state = {.words = {seed == 0 ? 1 : seed}};
    while (state.words.size() < kSize) {
      const int64_t word = 16807 * int64_t{static_cast<int32_t>(state.words.back())} % kMaxDraw;
      state.words.push_back(static_cast<uint32_t>(word < 0 ? word + kMaxDraw : word));
    }
    for (size_t i = 0; i < 10 * kSize; ++i) Next(state);
  }

  static uint32_t Next(RandomState& state) {
    constexpr size_t kSeparation = 3;
    const size_t index = std::exchange(state.index, (state.index + 1) % kSize);
    return (state.words[(index + kSeparation) % kSize] += state.words[index]) >> 1;
  }
};

template <typename Generator>
Value Seed(Machine& m, const NativeCall& call) {
  RandomState& state = GetNativeState(m).*Generator::kState;
  const Value& seed = call.args[0];
  if (seed.is_null()) {
    state = {};
  } else if (IsNumber(seed) ||
             (seed.is_string() && !ParseNumeric(seed.as_string().view()).number.is_uninit())) {
    HH_TRY(number, ToInt(m, seed));
    Generator::Seed(state, static_cast<uint32_t>(*number));
    HH_DO(m.ChargeBytes(sizeof(uint32_t) * MersenneTwister::kSize));
  } else {
    return Warn(m, absl::StrCat(Generator::kSeedFunction, "() expects parameter 1 to be long"));
  }
  return Value::Null();
}

template <typename Generator>
Result<int64_t> Draw(Machine& m, int64_t min, int64_t max) {
  RandomState& state = GetNativeState(m).*Generator::kState;
  if (state.words.empty()) {
    if (min == max) return min;
    return m.Unsupported(absl::StrCat("a random number without ", Generator::kSeedFunction));
  }
  HH_DO(m.Charge(1));
  const double fraction = Generator::Next(state) / (kMaxDraw + 1.0);
  const double offset = (static_cast<double>(max) - static_cast<double>(min) + 1.0) * fraction;
  // A conversion that overflows gives the smallest int on x86-64.
  const bool fits = offset > -0x1p63 && offset < 0x1p63;
  const int64_t whole = fits ? static_cast<int64_t>(offset) : INT64_MIN;
  return static_cast<int64_t>(static_cast<uint64_t>(min) + static_cast<uint64_t>(whole));
}

template <typename Generator>
Value DrawInRange(Machine& m, const NativeCall& call) {
  const int64_t max = call.args[1].is_int() ? call.args[1].as_int() : kMaxDraw;
  HH_TRY(number, Draw<Generator>(m, call.args[0].as_int(), max));
  return Value::Int(*number);
}

Value GetMaxDraw(Machine& /*m*/, const NativeCall& /*call*/) { return Value::Int(kMaxDraw); }

Result<std::vector<uint32_t>> ShufflePositions(Machine& m, const Array& array) {
  std::vector<uint32_t> positions = ListPositions(array);
  for (int64_t last = std::ssize(positions) - 1; last > 0; --last) {
    HH_TRY(other, Draw<LibcRandom>(m, 0, last));
    std::swap(positions[last], positions[*other]);
  }
  return positions;
}

Value ShuffleArray(Machine& m, const NativeCall& call) {
  if (!call.args[0].is_array()) return WarnNotArray(m, "shuffle", Value::Bool(false));
  const Array& array = call.args[0].as_array();
  if (array.empty()) return Value::Bool(true);
  HH_TRY(positions, ShufflePositions(m, array));
  Value shuffled = Array::New(m.heap(), array.kind, array.size());
  for (const uint32_t at : *positions) Array::Append(m.heap(), shuffled, array.value_at(at));
  if (array.has_legacy_mark()) Array::SetLegacyMark(m.heap(), shuffled, true);
  call.args[0] = std::move(shuffled);
  return Value::Bool(true);
}

Value DrawKeys(Machine& m, const NativeCall& call) {
  if (!call.args[0].is_array()) return WarnNotArray(m, "array_rand");
  const Array& array = call.args[0].as_array();
  const auto count = static_cast<int32_t>(call.args[1].as_int());
  if (count <= 0 || std::cmp_greater(count, array.size())) {
    return Warn(m, "Second argument has to be between 1 and the number of elements in the array");
  }
  if (count == 1) {
    HH_TRY(index, Draw<LibcRandom>(m, 0, array.size() - 1));
    HH_DO(m.Charge(array.size()));
    return array.key_at(ListPositions(array)[*index]);
  }
  HH_TRY(positions, ShufflePositions(m, array));
  Value keys = Array::New(m.heap(), Kind::kVec, count);
  for (int32_t i = 0; i < count; ++i) Array::Append(m.heap(), keys, array.key_at((*positions)[i]));
  return keys;
}

Value ShuffleVector(Machine& m, const NativeCall& call) {
  Value& elements = ElementsOf(*call.self);
  for (int64_t index = 1; index < elements.as_array().size(); ++index) {
    HH_TRY(other, Draw<MersenneTwister>(m, 0, index));
    Value element = *elements.as_array().Find(index);
    Array::Set(m.heap(), elements, Value::Int(index), *elements.as_array().Find(*other));
    Array::Set(m.heap(), elements, Value::Int(*other), std::move(element));
  }
  return Value::Null();
}

constexpr Binding kRandomBindings[] = {
    {"mt_srand", Seed<MersenneTwister>},
    {"mt_rand", DrawInRange<MersenneTwister>},
    {"mt_getrandmax", GetMaxDraw},
    {"srand", Seed<LibcRandom>},
    {"rand", DrawInRange<LibcRandom>},
    {"getrandmax", GetMaxDraw},
    {"shuffle", ShuffleArray},
    {"array_rand", DrawKeys},
    {"HH\\Vector::shuffle", ShuffleVector},
};

}  // namespace

absl::Span<const Binding> RandomBindings() { return kRandomBindings; }

}  // namespace hhfuzz::eval
