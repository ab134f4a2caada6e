// sort() and related functions. Each sorts the positions of a snapshot and then stores a new array,
// so a callback cannot observe a sort in progress.

#include <array>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/arrays/sorter.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

enum class Family : uint8_t {
  kList,    // By value, and renumbers.
  kValues,  // By value, and keeps the keys.
  kKeys,
};
enum class Direction : uint8_t { kUp, kDown, kByCallback };

// The SORT_ constants. Any other number means kRegular.
enum SortFlag : uint8_t {
  kRegular = 0,
  kNumeric = 1,
  kString = 2,
  kDescending = 3,
  kAscending = 4,
  kLocaleString = 5,
  kNatural = 6,
  kStringIgnoringCase = 10,
  kNaturalIgnoringCase = 14,
};

std::string GetFunctionName(Family family, Direction direction) {
  const absl::string_view letter = family == Family::kList     ? ""
                                   : family == Family::kValues ? "a"
                                                               : "k";
  return absl::StrCat(direction == Direction::kByCallback ? "u" : "", letter,
                      direction == Direction::kDown ? "r" : "", "sort");
}

int CompareTexts(int64_t flag, absl::string_view left, absl::string_view right) {
  const auto up_to_nul = [](absl::string_view text) { return text.substr(0, text.find('\0')); };
  if (flag == kString) return left.compare(right);
  if (flag == kLocaleString) return up_to_nul(left).compare(up_to_nul(right));
  if (flag != kStringIgnoringCase) return CompareNaturally(left, right, flag != kNatural);
  return absl::AsciiStrToLower(left).compare(absl::AsciiStrToLower(right));
}

Result<bool> IsAfterByFlag(Host& host, int64_t flag, bool up, const Value& left,
                           const Value& right) {
  if (flag == kString || flag == kLocaleString || flag == kNatural || flag == kStringIgnoringCase ||
      flag == kNaturalIgnoringCase) {
    HH_TRY(first, ToString(host, left));
    HH_TRY(second, ToString(host, right));
    HH_DO(host.ChargeBytes(size_t{first.as_string().size()} + second.as_string().size()));
    const int order = CompareTexts(flag, first.as_string().view(), second.as_string().view());
    return up ? order > 0 : order < 0;
  }
  if (flag == kNumeric && !(left.is_int() && right.is_int())) {
    HH_TRY(first, ToDouble(host, left));
    HH_TRY(second, ToDouble(host, right));
    return up ? *first > *second : *first < *second;
  }
  HH_TRY(after, Compare(host, up ? Op::kGt : Op::kLt, left, right));
  return after.as_bool();
}

Result<bool> IsAfterByCallback(Host& host, const Value& callback, bool& warned, const Value& left,
                               const Value& right) {
  HH_TRY(order, host.Call(callback, {left, right}));
  if (order.is_string()) {
    Value number = ParseNumeric(order.as_string().view()).number;
    if (!number.is_uninit()) order = std::move(number);
  }
  if (order.is_double()) return order.as_double() > 0;
  if (order.is_bool() && !std::exchange(warned, true)) {
    HH_DO(host.Raise(Severity::kWarning,
                     "Sort comparators should not return a boolean because it may result in a "
                     "different sort order than expected. The comparator should return an integer "
                     "(negative if left is less than right, positive if left is greater than "
                     "right, zero if they are equal)."));
  }
  HH_TRY(number, ToInt(host, order));
  return *number > 0;
}

bool IsSortable(const Value& container, Family family) {
  const std::optional<CollectionType> type = GetCollectionType(container);
  if (!type) return container.is_array();
  return IsMutableType(*type) && (*type == CollectionType::kVector) == (family == Family::kList);
}

bool IsTriviallySorted(const Value& array, Family family, Direction direction) {
  const uint32_t size = array.as_array().size();
  if (family == Family::kList) return size == 0 || (size == 1 && array.is_vec());
  return array.is_vec() ? family == Family::kKeys && direction == Direction::kUp : size <= 1;
}

Value PermuteArray(Heap& heap, const Array& source, Family family,
                   absl::Span<const uint32_t> positions) {
  const Kind kind =
      source.kind == Kind::kVec && family != Family::kList ? Kind::kDict : source.kind;
  Value sorted = Array::New(heap, kind, source.size());
  for (const uint32_t at : positions) {
    if (family == Family::kList || kind == Kind::kKeyset) {
      Array::Append(heap, sorted, source.value_at(at));
    } else {
      Array::Set(heap, sorted, source.key_at(at), source.value_at(at));
    }
  }
  if (source.has_legacy_mark()) Array::SetLegacyMark(heap, sorted, true);
  return sorted;
}

// `flag_or_callback` is a SortFlag or a comparison function.
Value SortElements(Host& host, Value& container, Family family, Direction direction,
                   const Value& flag_or_callback) {
  const Value snapshot =
      GetContainerArray(container);  // NOLINT(performance-unnecessary-copy-initialization)
  const Array& source = snapshot.as_array();
  std::vector<uint32_t> positions = ListPositions(source);
  const auto subject = [&](uint32_t at) {
    return family == Family::kKeys ? source.key_at(at) : source.value_at(at);
  };
  bool warned = false;
  const bool is_sorted =
      SortLikeHhvm(absl::MakeSpan(positions), [&](uint32_t a, uint32_t b) -> Result<bool> {
        HH_DO(host.Charge(1));
        if (direction == Direction::kByCallback) {
          return IsAfterByCallback(host, flag_or_callback, warned, subject(a), subject(b));
        }
        return IsAfterByFlag(host, flag_or_callback.as_int(), direction == Direction::kUp,
                             subject(a), subject(b));
      });
  // HHVM sorts a collection in place, so a callback that changes it corrupts it, and a failure
  // leaves it partly sorted.
  if (GetContainerArray(container).cell() != snapshot.cell()) {
    return host.Unsupported("changing a collection while it is sorted");
  }
  if (is_sorted || container.is_object()) {
    GetMutableContainerArray(container) = PermuteArray(host.heap(), source, family, positions);
  }
  HH_DO(is_sorted);
  return Value::Bool(true);
}

Value SortContainer(Host& host, Value& container, Family family, Direction direction,
                    const Value& flag_or_callback) {
  if (container.kind() == Kind::kClsMeth) {
    return WarnMethodPointer(host, GetFunctionName(family, direction), 1, Value::Bool(false));
  }
  if (!IsSortable(container, family)) {
    return WarnNotContainer(host, GetFunctionName(family, direction), Value::Bool(false));
  }
  if (IsTriviallySorted(GetContainerArray(container), family, direction)) return Value::Bool(true);
  if (container.is_keyset() && family == Family::kList) {
    return host.Throw("InvalidOperationException", direction == Direction::kByCallback
                                                       ? "Invalid keyset operation (usort)"
                                                       : "Invalid keyset operation (sort)");
  }
  if (direction == Direction::kByCallback) {
    HH_TRY(callable, host.IsCallable(flag_or_callback));
    if (!*callable)
      return WarnBadCallback(host, flag_or_callback) ? Value::Bool(false) : Value::Failed();
  }
  return SortElements(host, container, family, direction, flag_or_callback);
}

template <Family kFamily, Direction kDirection>
Value Sort(Host& host, const NativeCall& call) {
  return SortContainer(host, call.args[0], kFamily, kDirection, call.args[1]);
}

template <SortFlag kFlag>
Value SortNaturally(Host& host, const NativeCall& call) {
  if (call.args[0].kind() == Kind::kClsMeth) return host.Unsupported("natsort of a method pointer");
  return SortContainer(host, call.args[0], Family::kValues, Direction::kUp, Value::Int(kFlag));
}

Result<int> OrderByFlag(Host& host, int64_t flag, const Value& left, const Value& right) {
  HH_DO(host.Charge(1));
  HH_TRY(is_before, IsAfterByFlag(host, flag, /*up=*/false, left, right));
  if (*is_before) return -1;
  if (flag == kRegular) {
    HH_TRY(is_equal, Compare(host, Op::kEq, left, right));
    return is_equal.as_bool() ? 0 : 1;
  }
  HH_TRY(is_after, IsAfterByFlag(host, flag, /*up=*/true, left, right));
  return *is_after ? 1 : 0;
}

// One array of array_multisort(), with the flags that follow it.
struct SortColumn {
  Value* argument;
  Value snapshot;
  std::vector<uint32_t> positions;
  int64_t flag = kRegular;
  bool is_descending = false;
};

Value SortColumns(Host& host, const NativeCall& call) {
  if (call.args[0].kind() == Kind::kClsMeth) {
    return WarnMethodPointer(host, "array_multisort", 1, Value::Bool(false));
  }
  if (!call.args[0].is_array()) return WarnNotArray(host, "array_multisort", Value::Bool(false));
  std::vector<SortColumn> columns;
  for (Value& argument : call.args) {
    if (argument.is_array()) {
      columns.push_back({&argument, argument, ListPositions(argument.as_array())});
    } else if (!argument.is_null()) {
      HH_TRY(flag, ToInt(host, argument));
      if (*flag == kDescending) columns.back().is_descending = true;
      if (*flag != kDescending && *flag != kAscending) columns.back().flag = *flag;
    }
  }
  std::vector<uint32_t> rows(columns.front().positions.size());
  for (const SortColumn& column : columns) {
    if (column.positions.size() == rows.size()) continue;
    return Warn(host, "Invalid argument: arrays: (inconsistent sizes)", Value::Bool(false));
  }
  if (rows.empty()) return Value::Bool(true);
  std::ranges::iota(rows, 0);
  HH_DO(SortLikePhp(absl::MakeSpan(rows), [&](uint32_t a, uint32_t b) -> Result<int> {
    for (const SortColumn& column : columns) {
      const Array& array = column.snapshot.as_array();
      HH_TRY(order, OrderByFlag(host, column.flag, array.value_at(column.positions[a]),
                                array.value_at(column.positions[b])));
      if (*order != 0) return column.is_descending ? -*order : *order;
    }
    return 0;
  }));
  for (const SortColumn& column : columns) {
    const Array& array = column.snapshot.as_array();
    Renumberer sorted(host.heap(), Kind::kDict);
    for (const uint32_t row : rows) {
      sorted.Add(array.key_at(column.positions[row]), array.value_at(column.positions[row]));
    }
    if (array.has_legacy_mark()) Array::SetLegacyMark(host.heap(), sorted.array(), true);
    *column.argument = std::move(sorted.array());
  }
  return Value::Bool(true);
}

// Sorts, and of adjacent equal elements keeps the one that was first.
Value RemoveEqualElements(Host& host, const Value& input) {
  const Array& array = input.as_array();
  if (array.size() <= 1) return input;
  std::vector<uint32_t> positions = ListPositions(array);
  HH_DO(SortLikePhp(absl::MakeSpan(positions), [&](uint32_t a, uint32_t b) {
    return OrderByFlag(host, kRegular, array.value_at(a), array.value_at(b));
  }));
  std::vector<bool> is_duplicate(array.end());
  uint32_t kept = positions.front();
  for (const uint32_t at : absl::MakeConstSpan(positions).subspan(1)) {
    HH_TRY(is_equal, Compare(host, Op::kEq, array.value_at(at), array.value_at(kept)));
    if (is_equal.as_bool()) is_duplicate[std::max(at, kept)] = true;
    kept = is_equal.as_bool() ? std::min(at, kept) : at;
  }
  Value unique = Array::New(host.heap(), Kind::kDict);
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!is_duplicate[at]) Array::Set(host.heap(), unique, array.key_at(at), array.value_at(at));
  }
  return unique;
}

Value RemoveDuplicates(Host& host, const NativeCall& call) {
  if (!call.args[0].is_array()) return WarnNotArray(host, "array_unique");
  const int64_t flag = call.args[1].as_int();
  if (flag != kString && flag != kLocaleString && flag != kNumeric) {
    return RemoveEqualElements(host, call.args[0]);
  }
  Value seen_strings = Array::New(host.heap(), Kind::kKeyset);
  std::set<double> seen_numbers;
  const auto is_new = [&](const Value& value) -> Result<bool> {
    if (flag == kNumeric) {
      HH_TRY(number, ToDouble(host, value));
      if (std::isnan(*number)) return host.Unsupported("array_unique of NAN");
      return seen_numbers.insert(*number).second;
    }
    HH_TRY(text, ToString(host, value));
    HH_DO(host.ChargeBytes(text.as_string().size()));
    if (seen_strings.as_array().Find(text) != nullptr) return false;
    Array::Append(host.heap(), seen_strings, text);
    return true;
  };
  Value unique = Array::New(host.heap(), Kind::kDict);
  HH_DO(
      ForEachElement(host, call.args[0], [&](const Value& key, const Value& value) -> Result<bool> {
        HH_TRY(is_kept, is_new(value));
        if (*is_kept) Array::Set(host.heap(), unique, ToIntishKey(key), value);
        return true;
      }));
  return unique;
}

using enum Direction;
using enum Effects;
constexpr auto kSortRows = std::to_array<NativeDecl>({
    {"sort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kList, kUp>},
    {"rsort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kList, kDown>},
    {"usort(inout $array, $cmp)[ctx $cmp]: bool", kAny, Sort<Family::kList, kByCallback>},
    {"asort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kValues, kUp>},
    {"arsort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kValues, kDown>},
    {"uasort(inout $array, $cmp)[ctx $cmp]: bool", kAny, Sort<Family::kValues, kByCallback>},
    {"natsort(inout $array)[]: bool", kAny, SortNaturally<kNatural>},
    {"natcasesort(inout $array)[]: bool", kAny, SortNaturally<kNaturalIgnoringCase>},
    {"array_unique($array, int $sort_flags = 2)[]", Effects::kPure, RemoveDuplicates},
    {"array_multisort1(inout $a): bool", kAny, SortColumns},
    {"array_multisort2(inout $a, inout $b): bool", kAny, SortColumns},
    {"array_multisort3(inout $a, inout $b, inout $c): bool", kAny, SortColumns},
    {"array_multisort4(inout $a, inout $b, inout $c, inout $d): bool", kAny, SortColumns},
    {"array_multisort5(inout $a, inout $b, inout $c, inout $d, inout $e): bool", kAny, SortColumns},
    {"array_multisort6(inout $a, inout $b, inout $c, inout $d, inout $e, inout $f): bool", kAny,
     SortColumns},
    {"array_multisort7(inout $a, inout $b, inout $c, inout $d, inout $e, inout $f, inout $g): bool",
     kAny, SortColumns},
    {"array_multisort8(inout $a, inout $b, inout $c, inout $d, inout $e, inout $f, inout $g, inout "
     "$h): bool",
     kAny, SortColumns},
    {"array_multisort9(inout $a, inout $b, inout $c, inout $d, inout $e, inout $f, inout $g, inout "
     "$h, inout $i): bool",
     kAny, SortColumns},
    {"ksort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kKeys, kUp>},
    {"krsort(inout $array, int $flags = 0)[]: bool", kAny, Sort<Family::kKeys, kDown>},
    {"uksort(inout $array, $cmp)[ctx $cmp]: bool", kAny, Sort<Family::kKeys, kByCallback>},
});

}  // namespace

absl::Span<const NativeDecl> SortRows() { return kSortRows; }

}  // namespace hhfuzz
