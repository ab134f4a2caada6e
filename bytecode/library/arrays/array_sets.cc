// array_diff(), array_intersect() and their variants, which keep the entries of the first argument
// that the other arguments lack or have.

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/library/arrays/sorter.h"
#include "bytecode/library/containers.h"

namespace hhfuzz {
namespace {

enum class SetOperation : uint8_t { kDifference, kIntersection };
// How two keys, or two values, are matched.
enum class Matching : uint8_t { kIgnored, kBuiltin, kCallback };

std::string GetFunctionName(SetOperation operation, Matching keys, Matching values) {
  std::string name = absl::StrCat("array_", values == Matching::kCallback ? "u" : "",
                                  operation == SetOperation::kDifference ? "diff" : "intersect");
  if (keys == Matching::kIgnored) return name;
  return absl::StrCat(name, keys == Matching::kCallback ? "_u" : "_",
                      values == Matching::kIgnored ? "key" : "assoc");
}

// All arguments, with the variadic ones unpacked.
std::vector<Value> FlattenArguments(const NativeCall& call) {
  std::vector<Value> arguments(call.args.begin(), call.args.end() - 1);
  arguments.append_range(call.args.back().as_array().elements());
  return arguments;
}

// The keys or values of `container`, as a keyset of what the elements of the first argument match.
Value CollectMembers(Host& host, const Value& container, bool of_keys) {
  Value members = Array::New(host.heap(), Kind::kKeyset);
  HH_DO(ForEachElement(host, container, [&](const Value& key, const Value& value) -> Result<bool> {
    HH_TRY(member, of_keys ? key : value.is_int() ? value : ToString(host, value));
    HH_DO(host.ChargeBytes(member.is_string() ? member.as_string().size() : 0));
    Array::Append(host.heap(), members,
                  of_keys && container.is_array() ? member : ToIntishKey(member));
    return true;
  }));
  return members;
}

// The four functions that also take collections: they match only keys, or only values.
template <SetOperation kOperation, bool kByKey>
Value FilterContainer(Host& host, const NativeCall& call) {
  constexpr bool kIntersects = kOperation == SetOperation::kIntersection;
  const std::string function =
      GetFunctionName(kOperation, kByKey ? Matching::kBuiltin : Matching::kIgnored,
                      kByKey ? Matching::kIgnored : Matching::kBuiltin);
  const std::vector<Value> arguments = FlattenArguments(call);
  for (size_t i = 0; i < 2; ++i) {
    if (arguments[i].kind() == Kind::kClsMeth) return WarnMethodPointer(host, function, i + 1);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (kByKey && arguments[i].kind() == Kind::kClsMeth) {
      return WarnMethodPointer(host, function, i + 1);
    }
    if (!IsContainer(arguments[i])) return WarnBadParameter(host, function, i + 1);
  }
  const Value& input = arguments.front();
  const auto others = absl::MakeConstSpan(arguments).subspan(1);
  const auto is_empty = [](const Value& container) {
    return GetContainerArray(container).as_array().empty();
  };
  Value kept = Array::New(host.heap(), Kind::kDict);
  if (is_empty(input) || (kIntersects && std::ranges::any_of(others, is_empty))) return kept;
  if (std::ranges::all_of(others, is_empty)) {
    return input.is_array() ? input : CastToIntishDict(host, input);
  }
  std::vector<Value> member_sets;
  for (const Value& other : others) {
    HH_TRY(members, CollectMembers(host, other, kByKey));
    member_sets.push_back(std::move(members));
  }
  HH_DO(ForEachElement(host, input, [&](Value key, const Value& value) -> Result<bool> {
    if (!input.is_array()) key = ToIntishKey(key);
    HH_TRY(subject, kByKey ? key : value.is_int() ? value : ToString(host, value));
    if (!kByKey) subject = ToIntishKey(subject);
    HH_DO(host.Charge(std::ssize(member_sets)));
    const bool is_kept = std::ranges::all_of(member_sets, [&](const Value& members) {
      return (members.as_array().Find(subject) != nullptr) == kIntersects;
    });
    if (is_kept) Array::Set(host.heap(), kept, key, value);
    return true;
  }));
  return kept;
}

// Looks up entries in one array, calling the callbacks as HHVM does: it sorts the array, and then
// searches it by bisection.
class EntryMatcher {
 public:
  // A callback is null unless the Matching of its kind is kCallback.
  EntryMatcher(Host& host, const Array& array, Matching keys, Matching values,
               const Value* key_callback, const Value* value_callback)
      : host_(host),
        array_(array),
        keys_(keys),
        values_(values),
        key_callback_(key_callback),
        value_callback_(value_callback) {}

  [[nodiscard]] bool Prepare() {
    if (keys_ == Matching::kBuiltin) return true;
    positions_ = ListPositions(array_);
    return SortLikePhp(absl::MakeSpan(positions_),
                       [this](uint32_t a, uint32_t b) { return OrderAgainst(GetSortKey(a), b); });
  }

  Result<bool> Contains(const Value& key, const Value& value) {
    if (keys_ == Matching::kBuiltin) return ContainsByLookup(key, value);
    const Value& target = keys_ == Matching::kIgnored ? value : key;
    int64_t begin = 0;
    int64_t end = std::ssize(positions_);
    while (begin < end) {
      const int64_t middle = (begin + end) / 2;
      HH_TRY(order, OrderAgainst(target, positions_[middle]));
      if (*order == 0) {
        if (keys_ == Matching::kIgnored || values_ == Matching::kIgnored) return true;
        HH_TRY(is_found, ScanEqualKeys(key, value, middle, end, 1));
        return *is_found ? is_found : ScanEqualKeys(key, value, middle - 1, begin - 1, -1);
      }
      if (*order > 0) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return false;
  }

 private:
  Value GetSortKey(uint32_t position) const {
    return keys_ == Matching::kIgnored ? array_.value_at(position) : array_.key_at(position);
  }

  Result<int> CallComparator(const Value& callback, const Value& left, const Value& right) {
    HH_DO(host_.Charge(1));
    HH_TRY(result, host_.Call(callback, {left, right}));
    HH_TRY(order, ToInt(host_, result));
    return static_cast<int32_t>(*order);
  }

  Result<int> OrderAgainst(const Value& target, uint32_t position) {
    return CallComparator(keys_ == Matching::kIgnored ? *value_callback_ : *key_callback_, target,
                          GetSortKey(position));
  }

  Result<bool> MatchValues(const Value& left, const Value& right) {
    if (values_ == Matching::kCallback) {
      HH_TRY(order, CallComparator(*value_callback_, left, right));
      return *order == 0;
    }
    HH_TRY(left_text, ToString(host_, left));
    HH_TRY(right_text, ToString(host_, right));
    HH_DO(host_.ChargeBytes(left_text.as_string().size()));
    return left_text.as_string().Equals(right_text.as_string());
  }

  Result<bool> ContainsByLookup(const Value& key, const Value& value) {
    // HHVM tests for the converted key, and then reads the original one.
    if (array_.Find(ToIntishKey(key)) == nullptr) return false;
    const Value* other = array_.Find(key);
    return MatchValues(value, other != nullptr ? *other : Value::Null());
  }

  Result<bool> ScanEqualKeys(const Value& key, const Value& value, int64_t start, int64_t stop,
                             int step) {
    for (int64_t i = start; i != stop; i += step) {
      HH_TRY(order, OrderAgainst(key, positions_[i]));
      if (*order != 0) break;
      HH_TRY(matches, MatchValues(value, array_.value_at(positions_[i])));
      if (*matches) return true;
    }
    return false;
  }

  Host& host_;
  const Array& array_;
  Matching keys_;
  Matching values_;
  const Value* key_callback_;
  const Value* value_callback_;
  std::vector<uint32_t> positions_;
};

// The functions that take only arrays. Their last arguments are the callbacks.
Value FilterArrays(Host& host, const NativeCall& call, SetOperation operation, Matching keys,
                   Matching values) {
  const std::string function = GetFunctionName(operation, keys, values);
  const std::vector<Value> arguments = FlattenArguments(call);
  size_t array_count = arguments.size();
  const Value* key_callback = keys == Matching::kCallback ? &arguments[--array_count] : nullptr;
  const Value* value_callback = values == Matching::kCallback ? &arguments[--array_count] : nullptr;
  for (size_t i = 0; i < 2; ++i) {
    if (arguments[i].kind() == Kind::kClsMeth) return WarnMethodPointer(host, function, i + 1);
  }
  if (!arguments[0].is_array()) return WarnNotArray(host, function);
  Value remaining = arguments[0];
  for (size_t i = 1; i < array_count && !remaining.as_array().empty(); ++i) {
    if (!arguments[i].is_array()) return WarnNotArray(host, function);
    EntryMatcher matcher(host, arguments[i].as_array(), keys, values, key_callback, value_callback);
    HH_DO(matcher.Prepare());
    Value kept = Array::New(host.heap(), Kind::kDict);
    HH_DO(
        ForEachElement(host, remaining, [&](const Value& key, const Value& value) -> Result<bool> {
          HH_TRY(is_found, matcher.Contains(key, value));
          if (*is_found == (operation == SetOperation::kIntersection)) {
            Array::Set(host.heap(), kept, key, value);
          }
          return true;
        }));
    remaining = std::move(kept);
  }
  return remaining.as_array().empty() ? Array::New(host.heap(), Kind::kDict) : remaining;
}

template <SetOperation kOperation, Matching kKeys, Matching kValues>
Value Filter(Host& host, const NativeCall& call) {
  return FilterArrays(host, call, kOperation, kKeys, kValues);
}

using enum Matching;
#define HH_SET_ROWS(name, operation)                                                            \
  {"array_" name "($first, $second, ...$rest)[]", Effects::kPure,                               \
   FilterContainer<operation, false>},                                                          \
      {"array_" name "_key($first, $second, ...$rest)[]", Effects::kPure,                       \
       FilterContainer<operation, true>},                                                       \
      {"array_" name "_assoc($first, $second, ...$rest)[]", Effects::kPure,                     \
       Filter<operation, kBuiltin, kBuiltin>},                                                  \
      {"array_" name "_ukey" HH_WITH_CALLBACK, Effects::kAny,                                   \
       Filter<operation, kCallback, kIgnored>},                                                 \
      {"array_" name "_uassoc" HH_WITH_CALLBACK, Effects::kAny,                                 \
       Filter<operation, kCallback, kBuiltin>},                                                 \
      {"array_u" name HH_WITH_CALLBACK, Effects::kAny, Filter<operation, kIgnored, kCallback>}, \
      {"array_u" name "_assoc" HH_WITH_CALLBACK, Effects::kAny,                                 \
       Filter<operation, kBuiltin, kCallback>},                                                 \
  {                                                                                             \
    "array_u" name "_uassoc($first, $second, $f, $g, ...$rest)[ctx $f, ctx $g]", Effects::kAny, \
        Filter<operation, kCallback, kCallback>                                                 \
  }
#define HH_WITH_CALLBACK "($first, $second, $f, ...$rest)[ctx $f]"
constexpr auto kArraySetRows = std::to_array<NativeDecl>({
    HH_SET_ROWS("diff", SetOperation::kDifference),
    HH_SET_ROWS("intersect", SetOperation::kIntersection),
});
#undef HH_WITH_CALLBACK
#undef HH_SET_ROWS

}  // namespace

absl::Span<const NativeDecl> ArraySetRows() { return kArraySetRows; }

}  // namespace hhfuzz
