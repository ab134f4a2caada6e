// array_map, array_filter and array_reduce.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/elements.h"

namespace hhfuzz {
namespace {

constexpr int64_t kFilterUseBoth = 1;
constexpr int64_t kFilterUseKey = 2;

// Whether the argument at `position`, counted from 1, is callable. Warns if not.
Result<bool> CheckCallback(Host& host, const NativeCall& call, size_t position,
                           absl::string_view function, Severity severity) {
  HH_TRY(callable, host.IsCallable(call.args[position - 1]));
  if (*callable) return true;
  HH_DO(host.Raise(severity, absl::StrCat(function, "() expects parameter ", position,
                                          " to be a valid callback")));
  return false;
}

// Maps over several arrays in parallel, padding the shorter ones with null. With no callback, each
// result is a vec of the elements.
Value MapInStep(Host& host, const NativeCall& call, bool has_callback) {
  std::vector<Value> columns = {call.args[1]};
  for (const Value& extra : call.args[2].as_array().elements()) columns.push_back(extra);
  uint32_t rows = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (IsContainer(columns[i])) {
      rows = std::max(rows, GetContainerArray(columns[i]).as_array().size());
    } else {
      HH_TRY(warned, Warn(host, absl::StrCat("array_map(): Argument #", i + 2,
                                             " should be an array or collection")));
      if (i == 0) return Value::Null();
    }
    columns[i] = CastToValues(host, columns[i]);
    HH_DO(!columns[i].failed());
  }

  Value results = Array::New(host.heap(), Kind::kVec);
  std::vector<Value> row(columns.size());
  for (int64_t index = 0; index < rows; ++index) {
    HH_DO(host.Charge(static_cast<int64_t>(row.size())));
    for (size_t i = 0; i < row.size(); ++i) {
      const Value* element = columns[i].as_array().Find(index);
      row[i] = element != nullptr ? *element : Value::Null();
    }
    HH_TRY(result, has_callback ? host.Call(call.args[0], row)
                                : Array::NewVec(host.heap(), absl::MakeSpan(row)));
    Array::Append(host.heap(), results, std::move(result));
  }
  return results;
}

Value Map(Host& host, const NativeCall& call) {
  const Value& callback = call.args[0];
  const Value& input = call.args[1];
  if (!call.args[2].as_array().empty() ||
      !(input.is_array() || IsInstance(input, "HH\\KeyedTraversable"))) {
    HH_TRY(callable, host.IsCallable(callback));
    if (!*callable && !callback.is_null()) HH_DO(WarnBadCallback(host, callback));
    return MapInStep(host, call, *callable);
  }
  HH_TRY(array, input.is_array() ? input : Invoke(host, input, "toDArray"));
  if (callback.is_null()) return array;
  HH_TRY(callable, CheckCallback(host, call, 1, "array_map", Severity::kUserWarning));
  if (!*callable) return Value::Null();
  Value results = Array::New(host.heap(), Kind::kDict);
  HH_DO(ForEach(host, array, IterationMode::kForeach, Keys::kUsed,
                [&](const Value& key, const Value& value) -> Result<bool> {
                  HH_TRY(result, host.Call(callback, {value}));
                  HH_DO(AddElem(host, results, key, std::move(result)));
                  return true;
                }));
  return results;
}

Value Filter(Host& host, const NativeCall& call) {
  const Value& callback = call.args[1];
  HH_TRY(usable, callback.is_null()
                     ? Result<bool>(true)
                     : CheckCallback(host, call, 2, "array_filter", Severity::kWarning));
  if (!*usable) return Value::Null();
  const int64_t flag = call.args[2].is_int() ? call.args[2].as_int() : 0;
  const auto accepts = [&](const Value& key, const Value& value) -> Result<bool> {
    if (callback.is_null()) return ToBool(value);
    if (flag == kFilterUseBoth) return CallPredicate(host, callback, {value, key});
    return CallPredicate(host, callback, {flag == kFilterUseKey ? key : value});
  };
  Value kept = Array::New(host.heap(), Kind::kDict);
  HH_DO(ForEach(host, call.args[0], IterationMode::kForeach, Keys::kUsed,
                [&](const Value& key, const Value& value) -> Result<bool> {
                  HH_TRY(accepted, accepts(key, value));
                  if (*accepted) HH_DO(AddElem(host, kept, key, value));
                  return true;
                }));
  return kept;
}

Value Reduce(Host& host, const NativeCall& call) {
  HH_TRY(callable, CheckCallback(host, call, 2, "array_reduce", Severity::kUserWarning));
  if (!*callable) return Value::Null();
  Value total = call.args[2];
  HH_DO(ForEach(host, call.args[0], IterationMode::kForeach, Keys::kUnused,
                [&](const Value& /*key*/, const Value& value) -> Result<bool> {
                  total = host.Call(call.args[1], {total, value});
                  HH_DO(!total.failed());
                  return true;
                }));
  return total;
}

constexpr auto kArrayCallbackRows = std::to_array<NativeDecl>({
    {"hack array_map($func, $arr, ...$extra)", Effects::kAny, Map},
    {"hack array_filter(HH\\KeyedTraversable $arr, $func = null, $flag = null): ?dict",
     Effects::kAny, Filter},
    {"hack array_reduce(HH\\KeyedTraversable $input, $func, $res = null)", Effects::kAny, Reduce},
});

}  // namespace

absl::Span<const NativeDecl> ArrayCallbackRows() { return kArrayCallbackRows; }

}  // namespace hhfuzz
