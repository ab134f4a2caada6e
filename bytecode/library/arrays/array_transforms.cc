// The functions that regroup, combine or fold arrays.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

Value NewDict(Host& host) { return Array::New(host.heap(), Kind::kDict); }

// Null, after a warning, if `input` is no container.
Value CastArgumentToDict(Host& host, const Value& input, absl::string_view function) {
  if (!IsContainer(input) && input.kind() != Kind::kClsMeth)
    return WarnNotContainer(host, function);
  return CastToIntishDict(host, input);
}

Value ChangeKeyCase(Host& host, const NativeCall& call) {
  HH_TRY(input, CastArgumentToDict(host, call.args[0], "array_change_key_case"));
  if (input.is_null()) return input;
  Value changed = NewDict(host);
  HH_DO(ForEachElement(host, input, [&](Value key, const Value& value) -> Result<bool> {
    if (key.is_string()) {
      const absl::string_view text = key.as_string().view();
      key = host.NewString(call.args[1].as_int() == 0 ? absl::AsciiStrToLower(text)
                                                      : absl::AsciiStrToUpper(text));
      HH_DO(!key.failed());
    }
    Array::Set(host.heap(), changed, key, value);
    return true;
  }));
  return changed;
}

Value SplitIntoChunks(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) return WarnBadOperand(host, "array_chunk", " as argument 1");
  const int64_t size = call.args[1].as_int();
  if (size < 1) return Warn(host, absl::StrCat("Invalid argument: size: ", size));
  Value chunks = Array::New(host.heap(), Kind::kVec);
  Value chunk = NewDict(host);
  HH_DO(
      ForEachElement(host, call.args[0], [&](const Value& key, const Value& value) -> Result<bool> {
        Array::Set(host.heap(), chunk,
                   call.args[2].as_bool() ? key : Value::Int(chunk.as_array().size()), value);
        if (chunk.as_array().size() == size) {
          Array::Append(host.heap(), chunks, std::exchange(chunk, NewDict(host)));
        }
        return true;
      }));
  if (!chunk.as_array().empty()) Array::Append(host.heap(), chunks, std::move(chunk));
  return chunks;
}

// Null, a key, or false after a warning.
Value ToColumnKey(Host& host, const Value& key, absl::string_view role) {
  if (key.is_null() || key.is_int()) return key;
  if (key.is_double()) return Value::Int(DoubleToInt(key.as_double()));
  if (IsStringish(key) || key.is_object()) {
    HH_TRY(text, ToString(host, key));
    return ToIntishKey(text);
  }
  return Warn(
      host,
      absl::StrCat("array_column(): The ", role, " key should be either a string or an integer"),
      Value::Bool(false));
}

Value ExtractColumn(Host& host, const NativeCall& call) {
  HH_TRY(rows, CastArgumentToDict(host, call.args[0], "array_column"));
  if (rows.is_null()) return rows;
  HH_TRY(value_key, ToColumnKey(host, call.args[1], "column"));
  if (value_key.is_bool()) return value_key;
  HH_TRY(index_key, ToColumnKey(host, call.args[2], "index"));
  if (index_key.is_bool()) return index_key;
  Value column = NewDict(host);
  HH_DO(ForEachElement(host, rows, [&](const Value& /*key*/, const Value& row) -> Result<bool> {
    if (!row.is_array()) return true;
    const Value* element = value_key.is_null() ? &row : row.as_array().Find(value_key);
    if (element == nullptr) return true;
    const Value* index = index_key.is_null() ? nullptr : row.as_array().Find(index_key);
    if (index == nullptr) {
      if (column.as_array().can_append()) Array::Append(host.heap(), column, *element);
      return true;
    }
    HH_TRY(key, index->is_object() ? ToString(host, *index) : *index);
    HH_DO(AddElem(host, column, ToIntishKey(key), *element));
    return true;
  }));
  return column;
}

Value Combine(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0]) || !IsContainer(call.args[1])) {
    return Warn(host, "Invalid operand type was used: array_combine expects arrays or collections");
  }
  HH_TRY(values, ToArray(host, call.args[1], Kind::kVec));
  if (GetContainerArray(call.args[0]).as_array().size() != values.as_array().size()) {
    return Warn(host, "array_combine(): Both parameters should have an equal number of elements",
                Value::Bool(false));
  }
  Value combined = NewDict(host);
  size_t index = 0;
  HH_DO(ForEachElement(host, call.args[0], [&](const Value&, const Value& value) -> Result<bool> {
    HH_TRY(key, IsArrayKey(value) ? value : ToString(host, value));
    Array::Set(host.heap(), combined, ToIntishKey(key), values.as_array().elements()[index++]);
    return true;
  }));
  return combined;
}

Value CountValues(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) {
    return Warn(host, absl::StrCat("array_count_values() expects parameter 1 to be array, ",
                                   DataTypeName(call.args[0].kind()), " given"));
  }
  Value counts = NewDict(host);
  HH_DO(ForEachElement(host, call.args[0], [&](const Value&, const Value& value) -> Result<bool> {
    // HHVM counts a class and rejects a lazy class, and an optimizer may turn one into the other.
    if (IsClassPointer(value) || value.kind() == Kind::kFunc) {
      return host.Unsupported("array_count_values of a pointer");
    }
    if (!IsArrayKey(value)) {
      HH_DO(host.Raise(Severity::kWarning, "Can only count STRING and INTEGER values!"));
      return true;
    }
    HH_DO(host.ChargeBytes(value.is_string() ? value.as_string().size() : 0));
    const Value key = ToIntishKey(value);
    const Value* count = counts.as_array().Find(key);
    Array::Set(host.heap(), counts, key, Value::Int(count != nullptr ? count->as_int() + 1 : 1));
    return true;
  }));
  return counts;
}

// PHP's cast of any value to an array, as a dict.
Value CastToDict(Host& host, const Value& value) {
  if (IsContainer(value)) return CastToIntishDict(host, value);
  if (value.is_object()) return host.Unsupported("array_merge_recursive of an object");
  HH_TRY(values, CastToValues(host, value));
  return ToArray(host, values, Kind::kDict);
}

bool MergeRecursively(Host& host, Value& target, const Value& source) {
  const Host::Nesting nesting(host);
  HH_DO(nesting.Check());
  return ForEachElement(host, source, [&](const Value& key, const Value& value) -> Result<bool> {
    if (key.is_int()) {
      if (!target.as_array().can_append()) return host.Unsupported("appending to a full array");
      Array::Append(host.heap(), target, value);
    } else if (target.as_array().Find(key) != nullptr) {
      // HHVM tests for the original key, and then reads the converted one.
      const Value converted_key = ToIntishKey(key);
      const Value* existing = target.as_array().Find(converted_key);
      if (existing == nullptr) return ThrowMissingArrayKey(host, target, converted_key);
      HH_TRY(merged, CastToDict(host, *existing));
      HH_TRY(addition, CastToDict(host, value));
      HH_DO(MergeRecursively(host, merged, addition));
      Array::Set(host.heap(), target, converted_key, std::move(merged));
    } else {
      Array::Set(host.heap(), target, key, value);
    }
    return true;
  });
}

bool ReplaceEntries(Host& host, Value& target, const Value& source) {
  return ForEachElement(host, source, [&](const Value& key, const Value& value) -> Result<bool> {
    Array::Set(host.heap(), target, key, value);
    return true;
  });
}

bool ReplaceRecursively(Host& host, Value& target, const Value& source) {
  const Host::Nesting nesting(host);
  HH_DO(nesting.Check());
  return ForEachElement(host, source, [&](const Value& given_key, Value value) -> Result<bool> {
    const Value key = ToIntishKey(given_key);
    const Value* existing = target.as_array().Find(key);
    if (existing != nullptr && existing->is_array() && value.is_array()) {
      HH_TRY(replaced, CastToIntishDict(host, *existing));
      HH_DO(ReplaceRecursively(host, replaced, value));
      // HHVM does not descend if both are one allocation, which an optimizer may change.
      if (value.is_dict() && Identical(*existing, value) && !Identical(replaced, value)) {
        return host.Unsupported("array_replace_recursive of an array by an identical one");
      }
      value = std::move(replaced);
    }
    Array::Set(host.heap(), target, key, std::move(value));
    return true;
  });
}

// Applies `merge` to an empty dict and each argument in turn. The last parameter is variadic.
Value FoldArguments(Host& host, const NativeCall& call, absl::string_view function,
                    bool (*merge)(Host&, Value&, const Value&)) {
  const absl::Span<const Value> rest = call.args.back().as_array().elements();
  absl::Span<const Value> fixed = call.args.first(call.args.size() - 1);
  if (fixed.size() == 2 && fixed[1].is_null() && rest.empty()) fixed.remove_suffix(1);
  Value result = NewDict(host);
  for (const absl::Span<const Value> arrays : {fixed, rest}) {
    for (const Value& array : arrays) {
      if (!array.is_array()) return WarnNotArray(host, function);
      HH_DO(merge(host, result, array));
    }
  }
  return result;
}

Value MergeAllRecursively(Host& host, const NativeCall& call) {
  return FoldArguments(host, call, "array_merge_recursive", MergeRecursively);
}
Value ReplaceAll(Host& host, const NativeCall& call) {
  return FoldArguments(host, call, "array_replace", ReplaceEntries);
}
Value ReplaceAllRecursively(Host& host, const NativeCall& call) {
  return FoldArguments(host, call, "array_replace_recursive", ReplaceRecursively);
}

Value Pad(Host& host, const NativeCall& call) {
  if (!call.args[0].is_array()) return WarnNotArray(host, "array_pad");
  HH_TRY(input, call.args[0].is_keyset() ? ToArray(host, call.args[0], Kind::kDict) : call.args[0]);
  const int64_t size = call.args[1].as_int();
  // HHVM truncates the magnitude to 32 bits.
  const auto magnitude = static_cast<int32_t>(size > 0 ? size : 0 - static_cast<uint64_t>(size));
  const int64_t count = int64_t{magnitude} - input.as_array().size();
  if (count <= 0) return input;
  HH_DO(ReserveElements(host, count));
  if (size > 0) {
    for (int64_t i = 0; i < count; ++i)
      HH_DO(!SetElement(host, input, nullptr, call.args[2]).failed());
    return input;
  }
  Renumberer padded(host.heap(), input.kind());
  for (int64_t i = 0; i < count; ++i) padded.Add(Value::Int(0), call.args[2]);
  HH_DO(padded.AddAll(host, input));
  return std::move(padded.array());
}

Value Splice(Host& host, const NativeCall& call) {
  const Value input = call.args[0];
  if (!input.is_array()) return WarnNotArray(host, "array_splice");
  HH_TRY(length,
         call.args[2].is_null() ? std::numeric_limits<int32_t>::max() : ToInt(host, call.args[2]));
  const IndexRange range =
      ClampRange(input.as_array().size(), static_cast<int32_t>(call.args[1].as_int()), *length);
  HH_TRY(replacements, CastToValues(host, call.args[3]));
  Renumberer kept(host.heap(), Kind::kDict);
  Renumberer removed(host.heap(), Kind::kDict);
  int64_t index = 0;
  HH_DO(ForEachElement(host, input, [&](const Value& key, const Value& value) -> Result<bool> {
    if (index == range.end) HH_DO(kept.AddAll(host, replacements));
    const bool is_removed = index >= range.begin && index < range.end;
    ++index;
    (is_removed ? removed : kept).Add(key, value);
    return true;
  }));
  if (index == range.end) HH_DO(kept.AddAll(host, replacements));
  if (input.as_array().has_legacy_mark()) Array::SetLegacyMark(host.heap(), kept.array(), true);
  call.args[0] = std::move(kept.array());
  return std::move(removed.array());
}

// Ints wrap. From the first float or string that is no int, the rest is computed in floats.
template <Op kOp>
Value FoldNumbers(Host& host, const NativeCall& call) {
  if (!IsContainer(call.args[0])) {
    return WarnBadOperand(host, kOp == Op::kAdd ? "array_sum" : "array_product", " as argument 1");
  }
  Value total = Value::Int(kOp == Op::kAdd ? 0 : 1);
  HH_DO(ForEachElement(host, call.args[0], [&](const Value&, const Value& value) -> Result<bool> {
    if (value.kind() > Kind::kString) {
      const bool is_converted = IsClassPointer(value) || value.kind() == Kind::kFunc ||
                                value.kind() == Kind::kEnumClassLabel;
      if (total.is_int() || !is_converted) return true;
    }
    if (total.is_int() && !value.is_double()) {
      HH_DO(host.ChargeBytes(value.is_string() ? value.as_string().size() : 0));
      const Value number =
          value.is_string() ? ParseNumeric(value.as_string().view(), TrailingText::kIgnored).number
                            : Value::Int(value.is_null() ? 0 : value.as_int());
      if (number.is_int()) {
        total = IntArithmetic(kOp, total.as_int(), number.as_int());
        return true;
      }
    }
    HH_TRY(real, ToDouble(host, value));
    total = DoubleArithmetic(kOp, NumberAsDouble(total), *real);
    return true;
  }));
  return total;
}

using enum Effects;
constexpr auto kArrayTransformRows = std::to_array<NativeDecl>({
    {"array_change_key_case($input, int $case = 0)[]", kPure, ChangeKeyCase},
    {"array_chunk($input, int $size, bool $preserve_keys = false)[]", kPure, SplitIntoChunks},
    {"array_column($rows, $value_key, $index_key = null)[]", kPure, ExtractColumn},
    {"array_combine($keys, $values)[]", kPure, Combine},
    {"array_count_values($input)[]", kPure, CountValues},
    {"array_merge_recursive($array1, ...$arrays)[]", kPure, MergeAllRecursively},
    {"array_replace($array1, $array2 = null, ...$arrays)[]", kPure, ReplaceAll},
    {"array_replace_recursive($array1, $array2 = null, ...$arrays)[]", kPure,
     ReplaceAllRecursively},
    {"array_pad($input, int $pad_size, $pad_value)[]", kPure, Pad},
    {"array_splice(inout $input, int $offset, $length = null, $replacement = null)[]",
     Effects::kAny, Splice},
    {"array_sum(readonly $input)[]", kPure, FoldNumbers<Op::kAdd>},
    {"array_product(readonly $input)[]", kPure, FoldNumbers<Op::kMul>},
});

}  // namespace

absl::Span<const NativeDecl> ArrayTransformRows() { return kArrayTransformRows; }

}  // namespace hhfuzz
