// The bcmath functions on natural numbers, which Math\base_convert() needs. A sign, a fraction, a
// scale other than zero or a division by zero is unsupported.

#include <algorithm>
#include <compare>
#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "bytecode/library/strings/bytes.h"

namespace hhfuzz {
namespace {

constexpr int64_t kBase = 10;

// Decimal digits, the least significant first, with no zero at the end.
using Digits = std::vector<int64_t>;

// Restores the invariant of `digits`, whose elements may be any size and whose value is not
// negative.
Digits PropagateCarries(Digits digits) {
  int64_t carry = 0;
  for (size_t i = 0; i < digits.size() || carry != 0; ++i) {
    if (i == digits.size()) digits.push_back(0);
    const int64_t total = digits[i] + carry;
    digits[i] = (total % kBase + kBase) % kBase;
    carry = (total - digits[i]) / kBase;
  }
  while (!digits.empty() && digits.back() == 0) digits.pop_back();
  return digits;
}

std::strong_ordering CompareDigits(const Digits& left, const Digits& right) {
  if (left.size() != right.size()) return left.size() <=> right.size();
  return std::lexicographical_compare_three_way(left.rbegin(), left.rend(), right.rbegin(),
                                                right.rend());
}

// `sign` is 1, or -1 if `left` is at least `right`.
Digits AddDigits(Digits left, const Digits& right, int sign) {
  left.resize(std::max(left.size(), right.size()));
  for (size_t i = 0; i < right.size(); ++i) left[i] += sign * right[i];
  return PropagateCarries(std::move(left));
}

bool ChargeProduct(Host& host, const Digits& left, const Digits& right) {
  return host.ChargeBytes(sizeof(int64_t) * (left.size() + 1) * (right.size() + 1)) &&
         host.Reserve(sizeof(int64_t) * (left.size() + right.size()));
}

Result<Digits> Multiply(Host& host, const Digits& left, const Digits& right) {
  HH_DO(ChargeProduct(host, left, right));
  Digits product(left.size() + right.size());
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < right.size(); ++j) product[i + j] += left[i] * right[j];
  }
  return PropagateCarries(std::move(product));
}

Result<Digits> Add(Host& /*host*/, const Digits& left, const Digits& right) {
  return AddDigits(left, right, 1);
}

template <bool kReturnsRemainder>
Result<Digits> Divide(Host& host, const Digits& dividend, const Digits& divisor) {
  if (divisor.empty()) return host.Unsupported("a bcmath division by zero");
  HH_DO(ChargeProduct(host, dividend, divisor));
  Digits quotient(dividend.size());
  Digits remainder;
  for (size_t i = dividend.size(); i-- > 0;) {
    remainder.insert(remainder.begin(), dividend[i]);
    remainder = PropagateCarries(std::move(remainder));
    for (; std::is_gteq(CompareDigits(remainder, divisor)); ++quotient[i]) {
      remainder = AddDigits(std::move(remainder), divisor, -1);
    }
  }
  return kReturnsRemainder ? remainder : PropagateCarries(std::move(quotient));
}

Result<Digits> Power(Host& host, const Digits& base, const Digits& exponent) {
  constexpr size_t kMaxExponentDigits = 9;
  if (exponent.size() > kMaxExponentDigits) return host.Unsupported("bcpow with a large exponent");
  int64_t count = 0;
  for (const int64_t digit : std::views::reverse(exponent)) count = count * kBase + digit;
  Digits power = {1};
  for (; count > 0; --count) {
    HH_DO(host.Charge(1));
    HH_TRY(product, Multiply(host, power, base));
    power = std::move(*product);
  }
  return power;
}

Result<Digits> ParseOperand(Host& host, const NativeCall& call, size_t index) {
  const absl::string_view text = Text(call, index);
  const bool has_scale = call.args.size() > 2 && call.args[2].as_int() > 0;
  HH_DO(host.ChargeBytes(sizeof(int64_t) * text.size()) &&
        host.Reserve(sizeof(int64_t) * text.size()));
  if (has_scale || !std::ranges::all_of(text, absl::ascii_isdigit)) {
    return host.Unsupported("bcmath beyond natural numbers");
  }
  Digits digits;
  for (const char digit : std::views::reverse(text)) digits.push_back(digit - '0');
  return PropagateCarries(std::move(digits));
}

template <Result<Digits> (*kOperation)(Host&, const Digits&, const Digits&)>
Value Calculate(Host& host, const NativeCall& call) {
  HH_TRY(left, ParseOperand(host, call, 0));
  HH_TRY(right, ParseOperand(host, call, 1));
  HH_TRY(result, kOperation(host, *left, *right));
  std::string text = result->empty() ? "0" : "";
  for (const int64_t digit : std::views::reverse(*result)) text += static_cast<char>('0' + digit);
  return host.NewString(text);
}

Value CompareOperands(Host& host, const NativeCall& call) {
  HH_TRY(left, ParseOperand(host, call, 0));
  HH_TRY(right, ParseOperand(host, call, 1));
  const std::strong_ordering order = CompareDigits(*left, *right);
  return Value::Int(std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0);
}

Value SetScale(Host& host, const NativeCall& call) {
  if (call.args[0].as_int() > 0) return host.Unsupported("bcscale above zero");
  return Value::Bool(true);
}

// In HHVM these depend on the scale of the request.
using enum Effects;
constexpr NativeDecl kBigIntegerRows[] = {
    {"bcscale(int $scale): bool", kAny, SetScale},
    {"bcadd(string $left, string $right, int $scale = -1): string", kAny, Calculate<Add>},
    {"bcmul(string $left, string $right, int $scale = -1): string", kAny, Calculate<Multiply>},
    {"bcdiv(string $left, string $right, int $scale = -1): ?string", kAny,
     Calculate<Divide<false>>},
    {"bcmod(string $left, string $right): ?string", kAny, Calculate<Divide<true>>},
    {"bcpow(string $left, string $right, int $scale = -1): string", kAny, Calculate<Power>},
    {"bccomp(string $left, string $right, int $scale = -1): int", kAny, CompareOperands},
};

}  // namespace

absl::Span<const NativeDecl> BigIntegerRows() { return kBigIntegerRows; }

}  // namespace hhfuzz
