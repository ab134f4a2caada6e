// The functions that read an array or a collection, or make a new array from one.

#include <array>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

constexpr int64_t kCountRecursive = 1;

Result<int64_t> CountDeep(Host& host, const Array& array) {
  const Host::Nesting nesting(host);
  HH_DO(nesting.Check() && host.Charge(array.size()));
  int64_t total = array.size();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!array.value_at(at).is_array()) continue;
    HH_TRY(inner, CountDeep(host, array.value_at(at).as_array()));
    total += *inner;
  }
  return total;
}

Value GetSize(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (IsContainer(value)) return Value::Int(GetContainerArray(value).as_array().size());
  if (!IsInstance(value, "Countable")) return Value::Int(value.is_null() ? 0 : 1);
  HH_TRY(reported, Invoke(host, value, "count"));
  HH_TRY(count, ToInt(host, reported));
  return Value::Int(*count);
}

Value Count(Host& host, const NativeCall& call) {
  if (call.args[1].as_int() != kCountRecursive || !call.args[0].is_array()) {
    return GetSize(host, call);
  }
  HH_TRY(total, CountDeep(host, call.args[0].as_array()));
  return Value::Int(*total);
}

Value ArrayKeys(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) return WarnBadParameter(host, "array_keys", 1, Value::Null());
  return GetKeys(host, call.args[0]);
}

Value ArrayValues(Host& host, const NativeCall& call) {
  const Value& input = call.args[0];
  if (!IsContainer(input) && input.kind() != Kind::kClsMeth) {
    return WarnBadParameter(host, "array_values", 1, Value::Null());
  }
  return ToArray(host, input, Kind::kVec);
}

Value KeyExists(Host& host, const NativeCall& call) {
  HH_TRY(exists, AKExists(host, call.args[0], call.args[1]));
  return Value::Bool(*exists);
}

// The key of the first match, or false.
Value FindValue(Host& host, const NativeCall& call) {
  const Op op = call.args[2].as_bool() ? Op::kSame : Op::kEq;
  Value found = Value::Bool(false);
  HH_DO(ForEachElement(host, call.args[1], [&](const Value& key, const Value& value) {
    const Value matches = Compare(host, op, value, call.args[0]);
    if (matches.failed()) return Result<bool>(Failure{});
    if (matches.as_bool()) found = key;
    return Result<bool>(!matches.as_bool());
  }));
  return found;
}

Value SearchArray(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[1])) return WarnBadParameter(host, "array_search", 2, Value::Null());
  return FindValue(host, call);
}

Value InArray(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[1])) return WarnBadParameter(host, "in_array", 2, Value::Bool(false));
  HH_TRY(key, FindValue(host, call));
  return Value::Bool(!key.is_bool());
}

Value Merge(Host& host, const NativeCall& call) {
  const Value& first = call.args[0];
  if (!IsContainer(first) && first.kind() != Kind::kClsMeth) {
    return WarnNotContainer(host, "array_merge");
  }
  HH_TRY(start, CastToIntishDict(host, first));
  Renumberer merged(host.heap(), Kind::kDict);
  HH_DO(merged.AddAll(host, start));
  for (const Value& array : call.args[1].as_array().elements()) {
    if (!array.is_array()) return WarnNotArray(host, "array_merge");
    HH_DO(merged.AddAll(host, array));
  }
  return std::move(merged.array());
}

Value Reverse(Host& host, const NativeCall& call) {
  const Value& input = call.args[0];
  if (!IsContainer(input) && input.kind() != Kind::kClsMeth) {
    return WarnNotContainer(host, "array_reverse");
  }
  HH_TRY(dict, CastToIntishDict(host, input));
  const Array& source = dict.as_array();
  Renumberer reversed(host.heap(), Kind::kDict);
  for (uint32_t at = source.end(); at-- > 0;) {
    if (call.args[1].as_bool()) {
      Array::Set(host.heap(), reversed.array(), source.key_at(at), source.value_at(at));
    } else {
      reversed.Add(source.key_at(at), source.value_at(at));
    }
  }
  return std::move(reversed.array());
}

Value Slice(Host& host, const NativeCall& call) {
  const Value& input = call.args[0];
  if (!IsContainer(input)) return WarnBadOperand(host, "array_slice", " as argument 1");
  HH_TRY(length,
         call.args[2].is_null() ? std::numeric_limits<int64_t>::max() : ToInt(host, call.args[2]));
  const int64_t size = GetContainerArray(input).as_array().size();
  const IndexRange range = ClampRange(size, call.args[1].as_int(), *length);
  if (range.begin == range.end) return Array::New(host.heap(), Kind::kDict);

  const bool is_list = GetContainerArray(input).is_vec();
  if (is_list && range.end - range.begin == size) {
    return ToArray(host, input, input.is_array() ? Kind::kVec : Kind::kDict);
  }
  const bool keeps_keys = call.args[3].as_bool() && (!is_list || range.begin != 0);
  Renumberer slice(host.heap(), is_list && !keeps_keys ? Kind::kVec : Kind::kDict);
  int64_t index = 0;
  HH_DO(ForEachElement(host, input, [&](const Value& key, const Value& value) -> Result<bool> {
    if (index >= range.begin && keeps_keys) Array::Set(host.heap(), slice.array(), key, value);
    if (index >= range.begin && !keeps_keys) slice.Add(key, value);
    return ++index < range.end;
  }));
  return std::move(slice.array());
}

Value FillArray(Host& host, const NativeCall& call) {
  const int64_t start = call.args[0].as_int();
  const int64_t count = call.args[1].as_int();
  if (count < 0) {
    return Warn(host, "Invalid argument: Number of elements can't be negative", Value::Bool(false));
  }
  HH_DO(ReserveElements(host, static_cast<uint64_t>(count)));
  Value array =
      Array::New(host.heap(), start == 0 ? Kind::kVec : Kind::kDict, static_cast<uint32_t>(count));
  // The keys after a negative one start from zero.
  const auto second = std::max<int64_t>(static_cast<int64_t>(static_cast<uint64_t>(start) + 1), 0);
  for (int64_t i = 0; i < count; ++i) {
    if (start == 0) {
      Array::Append(host.heap(), array, call.args[2]);
    } else {
      const int64_t key =
          i == 0 ? start : static_cast<int64_t>(static_cast<uint64_t>(second) + i - 1);
      Array::Set(host.heap(), array, Value::Int(key), call.args[2]);
    }
  }
  return array;
}

Value FillKeys(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) {
    return InvalidArgument(
        host, "Invalid operand type was used: array_fill_keys expects an array or collection");
  }
  Value dict = Array::New(host.heap(), Kind::kDict);
  HH_DO(ForEachElement(host, call.args[0], [&](const Value&, const Value& value) -> Result<bool> {
    if (!IsArrayKey(value)) {
      return host.Fatal(absl::StrCat(host.semantics().array_fill_keys_error_omits_option
                                         ? ""
                                         : "(hhvm.hack.strict_array_fill_keys=error) ",
                                     "keys must be ints or strings"));
    }
    Array::Set(host.heap(), dict, ToIntishKey(value), call.args[1]);
    return true;
  }));
  return dict;
}

Value Flip(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) return WarnBadOperand(host, "array_flip", "");
  Value dict = Array::New(host.heap(), Kind::kDict);
  HH_DO(
      ForEachElement(host, call.args[0], [&](const Value& key, const Value& value) -> Result<bool> {
        HH_TRY(flipped, NormalizeKey(host, value));
        if (IsArrayKey(flipped)) {
          Array::Set(host.heap(), dict, ToIntishKey(flipped), key);
        } else {
          HH_DO(host.Raise(Severity::kWarning, "Can only flip STRING and INTEGER values!"));
        }
        return true;
      }));
  return dict;
}

// The natives behind C\first() and related functions of the Hack Standard Library.
template <bool kLast, bool kKey>
Value GetEnd(Host& host, const NativeCall& call) {
  if (call.args[0].kind() == Kind::kClsMeth) return RefusePointerCast(host, call.args[0], "array");
  if (!IsContainer(call.args[0])) {
    return InvalidArgument(
        host, absl::StrCat("Argument 1 passed to HH\\Lib\\_Private\\Native\\",
                           kLast ? "last" : "first", kKey ? "_key" : "", "() must be a Container"));
  }
  return GetEndEntry(GetContainerArray(call.args[0]).as_array(), kLast, kKey);
}

Value IndexArray(Host& host, const NativeCall& call) {
  return ArrayIdx(host, call.args[0], call.args[1], call.args[2]);
}

template <Kind kKind>
Value Cast(Host& host, const NativeCall& call) {
  return ToArray(host, call.args[0], kKind);
}

using enum Effects;
constexpr auto kArrayRows = std::to_array<NativeDecl>({
    {"count(readonly $var, int $mode = 0)[]: int", kPure, Count},
    {"sizeof(readonly $var)[]: int", kPure, GetSize},
    {"array_keys($input)[]: ?vec", kPure, ArrayKeys},
    {"array_values($input)[]: ?vec", kPure, ArrayValues},
    {"array_key_exists(readonly $key, readonly $search)[]: bool", kPure, KeyExists},
    {"key_exists($key, $search)[]: bool", kPure, KeyExists},
    {"array_search($needle, $haystack, bool $strict = false)[]", kPure, SearchArray},
    {"in_array($needle, $haystack, bool $strict = false)[]: bool", kPure, InArray},
    {"hack array_merge($array1, ...$arrays)[]: ?dict", kPure, Merge},
    {"array_reverse($array, bool $preserve_keys = false)[]: ?dict", kPure, Reverse},
    {"array_slice($array, int $offset, $length = null, bool $preserve_keys = false)[]", kPure,
     Slice},
    {"array_fill(int $start_index, int $num, $value)[]", kPure, FillArray},
    {"array_fill_keys($keys, $value)[]: dict", kPure, FillKeys},
    {"hphp_array_idx($search, $key, $def)[]", kPure, IndexArray},
    {"HH\\Lib\\_Private\\Native\\first($container)[]", kPure, GetEnd<false, false>},
    {"HH\\Lib\\_Private\\Native\\first_key($container)[]", kPure, GetEnd<false, true>},
    {"HH\\Lib\\_Private\\Native\\last($container)[]", kPure, GetEnd<true, false>},
    {"HH\\Lib\\_Private\\Native\\last_key($container)[]", kPure, GetEnd<true, true>},
    {"array_flip($trans)[]: ?dict", kPure, Flip},
    {"..4.165 HH\\vec($arr)[]: vec", kPure, Cast<Kind::kVec>},
    {"2024.. HH\\vec(HH\\Traversable $arr)[]: vec", kPure, Cast<Kind::kVec>},
    {"..4.165 HH\\dict($arr)[]: dict", kPure, Cast<Kind::kDict>},
    {"2024.. HH\\dict(HH\\KeyedTraversable $arr)[]: dict", kPure, Cast<Kind::kDict>},
    {"..4.165 HH\\keyset($arr)[]: keyset", kPure, Cast<Kind::kKeyset>},
    {"2024.. HH\\keyset(HH\\Traversable $arr)[]: keyset", kPure, Cast<Kind::kKeyset>},
    {"..4.165 HH\\varray($arr)[]: vec", kPure, Cast<Kind::kVec>},
    {"2024.. HH\\varray(HH\\Traversable $arr)[]: vec", kPure, Cast<Kind::kVec>},
    {"..4.165 HH\\darray($arr)[]: dict", kPure, Cast<Kind::kDict>},
    {"2024.. HH\\darray(HH\\KeyedTraversable $arr)[]: dict", kPure, Cast<Kind::kDict>},
});

}  // namespace

absl::Span<const NativeDecl> ArrayRows() { return kArrayRows; }

}  // namespace hhfuzz
