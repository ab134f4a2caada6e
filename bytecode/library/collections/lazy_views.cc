// The views that lazy() and items() return. A view is one stage of a pipeline: its first property
// is its source, and the others are its arguments. Its iterator wraps the source's.

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/library/collections/collections.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"

namespace hhfuzz {
namespace {

enum class Stage : uint8_t {
  kWhole,
  kKeys,
  kValues,
  kItems,
  kMap,
  kMapWithKey,
  kFilter,
  kFilterWithKey,
  kTakeWhile,
  kSkipWhile,
  kTake,
  kSkip,
  kSlice,
  kZip,
  kConcat,
};

// By Stage: the class of its view over a source without keys, and over one with them.
constexpr auto kViewClasses = std::to_array<std::array<absl::string_view, 2>>({
    {"LazyIterableView", "LazyKeyedIterableView"},
    {"LazyKeysIterable", "LazyKeysIterable"},
    {"LazyValuesIterable", "LazyValuesIterable"},
    {"LazyKVZipIterable", "LazyKVZipIterable"},
    {"LazyMapIterable", "LazyMapKeyedIterable"},
    {"LazyMapWithKeyIterable", "LazyMapWithKeyIterable"},
    {"LazyFilterIterable", "LazyFilterKeyedIterable"},
    {"LazyFilterWithKeyIterable", "LazyFilterWithKeyIterable"},
    {"LazyTakeWhileIterable", "LazyTakeWhileKeyedIterable"},
    {"LazySkipWhileIterable", "LazySkipWhileKeyedIterable"},
    {"LazyTakeIterable", "LazyTakeKeyedIterable"},
    {"LazySkipIterable", "LazySkipKeyedIterable"},
    {"LazySliceIterable", "LazySliceKeyedIterable"},
    {"LazyZipIterable", "LazyZipKeyedIterable"},
    {"LazyConcatIterable", "LazyConcatIterable"},
});

enum IteratorSlot : uint8_t { kView, kFirst, kSecond, kRemaining, kStarted, kOnSecond };

Result<Stage> GetStage(Host& host, const Value& view) {
  for (size_t i = 0; view.is_object() && i < kViewClasses.size(); ++i) {
    const absl::string_view name = view.as_object().cls().name->view();
    if (name == kViewClasses[i][0] || name == kViewClasses[i][1]) return static_cast<Stage>(i);
  }
  return host.Throw("InvalidOperationException", "Only a collection can create a lazy view");
}

bool IsKeyed(const NativeCall& call) { return call.cls->IsA("HH\\KeyedTraversable"); }

Value NewView(Host& host, Stage stage, bool keyed, const NativeCall& call) {
  HH_TRY(view, host.NewObject(kViewClasses[static_cast<size_t>(stage)][keyed ? 1 : 0]));
  const absl::Span<Value> slots = view.as_object().slots();
  slots[0] = Self(call);
  std::ranges::copy(call.args, slots.begin() + 1);
  return view;
}

template <Stage kStage>
Value AddStage(Host& host, const NativeCall& call) {
  if ((kStage == Stage::kZip || kStage == Stage::kConcat) && call.args[0].is_array()) {
    HH_TRY(other, Collect(host, CollectionType::kImmMap, call.args[0]));
    call.args[0] = std::move(other);
  }
  return NewView(host, kStage, IsKeyed(call), call);
}

Value Items(Host& host, const NativeCall& call) {
  return NewView(host, IsMapType(GetReceiverType(call)) ? Stage::kItems : Stage::kWhole, false,
                 call);
}

Value ConstructView(Host& host, const NativeCall& call) {
  HH_TRY(stage, GetStage(host, Self(call)));
  const absl::Span<Value> slots = call.self->slots();
  std::copy_n(call.args.begin(), std::min(slots.size(), call.args.size()), slots.begin());
  return Value::Null();
}

Value ReturnSelf(Host& /*host*/, const NativeCall& call) { return Self(call); }

// A view of a lazy iterator for the duration of one call. Callbacks may reenter the same iterator.
class Cursor {
 public:
  Cursor(Host& host, Object& iterator, Stage stage)
      : host_(host), slots_(iterator.slots()), stage_(stage) {}

  // Runs `method` once the leading elements that the stage skips are gone.
  template <Value (Cursor::*kMethod)()>
  static Value Run(Host& host, const NativeCall& call) {
    HH_TRY(stage, GetStage(host, call.self->slots()[kView]));
    Cursor cursor(host, *call.self, *stage);
    if (!std::exchange(cursor.slots_[kStarted], Value::Bool(true)).as_bool()) HH_DO(cursor.Start());
    return (cursor.*kMethod)();
  }

  Value Rewind() {
    HH_TRY(first, Invoke(host_, slots_[kFirst], "rewind"));
    if (HasSecondSource()) HH_DO(!Invoke(host_, slots_[kSecond], "rewind").failed());
    HH_DO(Start() && SkipRejected());
    return Value::Null();
  }

  Value Next() {
    HH_TRY(moved, Invoke(host_, GetActiveSource(), "next"));
    if (stage_ == Stage::kZip) HH_DO(!Invoke(host_, slots_[kSecond], "next").failed());
    if (remaining() > 0) slots_[kRemaining] = Value::Int(remaining() - 1);
    HH_DO(stage_ == Stage::kConcat ? SwitchIfExhausted() : SkipRejected());
    return Value::Null();
  }

  Value Valid() {
    if (stage_ == Stage::kTake && remaining() <= 0) return Value::Bool(false);
    HH_TRY(valid, IsValid(GetActiveSource()));
    if (!*valid || (stage_ == Stage::kSlice && remaining() == 0)) return Value::Bool(false);
    if (stage_ != Stage::kTakeWhile && stage_ != Stage::kZip) return Value::Bool(true);
    HH_TRY(also, stage_ == Stage::kZip ? IsValid(slots_[kSecond]) : Holds());
    return Value::Bool(*also);
  }

  Value Key() {
    const bool has_keys =
        stage_ != Stage::kKeys && stage_ != Stage::kValues && stage_ != Stage::kItems;
    return has_keys ? Invoke(host_, GetActiveSource(), "key") : Value::Null();
  }

  Value Current() {
    if (stage_ == Stage::kMap || stage_ == Stage::kMapWithKey) return ApplyCallback();
    const bool starts_with_key = stage_ == Stage::kKeys || stage_ == Stage::kItems;
    HH_TRY(first, Invoke(host_, GetActiveSource(), starts_with_key ? "key" : "current"));
    if (stage_ != Stage::kItems && stage_ != Stage::kZip) return first;
    HH_TRY(second, Invoke(host_, slots_[stage_ == Stage::kZip ? kSecond : kFirst], "current"));
    return NewPair(host_, first, second);
  }

  bool HasSecondSource() const { return stage_ == Stage::kZip || stage_ == Stage::kConcat; }

 private:
  Value GetArgument(size_t index) const { return slots_[kView].as_object().slots()[index + 1]; }
  const Value& GetActiveSource() const {
    return slots_[slots_[kOnSecond].as_bool() ? kSecond : kFirst];
  }
  int64_t remaining() const { return slots_[kRemaining].as_int(); }

  Result<bool> IsValid(const Value& iterator) {
    HH_TRY(valid, Invoke(host_, iterator, "valid"));
    return ToBool(valid);
  }

  Value ApplyCallback() {
    const bool with_key = stage_ == Stage::kMapWithKey || stage_ == Stage::kFilterWithKey;
    HH_TRY(key, with_key ? Invoke(host_, GetActiveSource(), "key") : Value::Null());
    HH_TRY(value, Invoke(host_, GetActiveSource(), "current"));
    return with_key ? host_.Call(GetArgument(0), {key, value})
                    : host_.Call(GetArgument(0), {value});
  }

  Result<bool> Holds() {
    HH_TRY(verdict, ApplyCallback());
    return ToBool(verdict);
  }

  // Advances the source while it has elements that `skips`, and past at most `limit` of them.
  bool SkipWhile(uint64_t limit, absl::FunctionRef<Result<bool>()> skips) {
    for (; limit > 0; --limit) {
      HH_DO(host_.Charge(1));
      HH_TRY(valid, IsValid(GetActiveSource()));
      HH_TRY(skip, *valid ? skips() : false);
      if (!*skip) break;
      HH_TRY(moved, Invoke(host_, GetActiveSource(), "next"));
    }
    return true;
  }

  bool SwitchIfExhausted() {
    if (slots_[kOnSecond].as_bool()) return true;
    HH_TRY(valid, IsValid(GetActiveSource()));
    slots_[kOnSecond] = Value::Bool(!*valid);
    return true;
  }

  bool Start() {
    slots_[kOnSecond] = Value::Bool(false);
    if (stage_ == Stage::kConcat) return SwitchIfExhausted();
    if (stage_ == Stage::kSkipWhile) return SkipWhile(kUnlimited, [this] { return Holds(); });
    if (stage_ == Stage::kTake || stage_ == Stage::kSlice) {
      HH_TRY(length, ToInt(host_, GetArgument(stage_ == Stage::kTake ? 0 : 1)));
      slots_[kRemaining] = Value::Int(*length);
    }
    if (stage_ != Stage::kSkip && stage_ != Stage::kSlice) return true;
    // A slice with a negative start skips everything.
    HH_TRY(count, ToInt(host_, GetArgument(0)));
    return SkipWhile(stage_ == Stage::kSkip ? std::max<int64_t>(*count, 0) : *count,
                     [] { return Result<bool>(true); });
  }

  // Advances to the next element that a filter accepts.
  bool SkipRejected() {
    if (stage_ != Stage::kFilter && stage_ != Stage::kFilterWithKey) return true;
    return SkipWhile(kUnlimited, [this]() -> Result<bool> {
      HH_TRY(accepted, Holds());
      return !*accepted;
    });
  }

  static constexpr uint64_t kUnlimited = ~uint64_t{0};

  Host& host_;
  absl::Span<Value> slots_;
  Stage stage_;
};

Value GetViewIterator(Host& host, const NativeCall& call) {
  HH_TRY(stage, GetStage(host, Self(call)));
  HH_TRY(first, Invoke(host, call.self->slots()[0], "getIterator"));
  if (*stage == Stage::kWhole) return first;
  HH_TRY(iterator, host.NewObject(IsKeyed(call) ? "__SystemLib\\LazyKeyedIterator"
                                                : "__SystemLib\\LazyIterator"));
  const absl::Span<Value> slots = iterator.as_object().slots();
  slots[kView] = Self(call);
  slots[kFirst] = std::move(first);
  if (Cursor(host, iterator.as_object(), *stage).HasSecondSource()) {
    HH_TRY(second, Invoke(host, call.self->slots()[1], "getIterator"));
    slots[kSecond] = std::move(second);
  }
  return iterator;
}

template <Keys kKeys>
Value ToList(Host& host, const NativeCall& call) {
  Value list = Array::New(host.heap(), Kind::kVec);
  HH_DO(ForEach(host, Self(call), IterationMode::kForeach, kKeys,
                [&](const Value& key, const Value& value) -> Result<bool> {
                  Array::Append(host.heap(), list, kKeys == Keys::kUsed ? key : value);
                  return true;
                }));
  return list;
}

Value ToVecOrDict(Host& host, const NativeCall& call) {
  return ToArray(host, Self(call), IsKeyed(call) ? Kind::kDict : Kind::kVec);
}

template <bool kLast, Keys kKeys>
Value End(Host& host, const NativeCall& call) {
  Value found = Value::Null();
  HH_DO(ForEach(host, Self(call), IterationMode::kForeach, kKeys,
                [&](const Value& key, const Value& value) -> Result<bool> {
                  found = kKeys == Keys::kUsed ? key : value;
                  return kLast;
                }));
  return found;
}

#define HH_VIEW "hack __SystemLib\\LazyView::"
#define HH_KEYED_VIEW "hack __SystemLib\\LazyKeyedView::"
#define HH_ITERATOR "hack __SystemLib\\LazyIterator::"

using enum Effects;
constexpr auto kLazyViewRows = std::to_array<NativeDecl>({
    {"hack " HH_COLLECTIONS "lazy()[]: LazyKeyedIterableView", kAny, AddStage<Stage::kWhole>},
    {"hack " HH_COLLECTIONS "items()[]: HH\\Iterable", kAny, Items},

    {HH_VIEW "__construct($iterable, $first = null, $second = null)[]", kAny, ConstructView},
    {HH_VIEW "getIterator()[]", kAny, GetViewIterator},
    {HH_VIEW "lazy()", kAny, ReturnSelf},
    {HH_VIEW "toArray()", kAny, ToVecOrDict},
    {HH_VIEW "toValuesArray()", kAny, ToList<Keys::kUnused>},
    {HH_VIEW "toVector()", kAny, ConvertTo<CollectionType::kVector>},
    {HH_VIEW "toImmVector()", kAny, ConvertTo<CollectionType::kImmVector>},
    {HH_VIEW "toSet()", kAny, ConvertTo<CollectionType::kSet>},
    {HH_VIEW "toImmSet()", kAny, ConvertTo<CollectionType::kImmSet>},
    {HH_VIEW "firstValue()", kAny, End<false, Keys::kUnused>},
    {HH_VIEW "lastValue()", kAny, End<true, Keys::kUnused>},
    {HH_VIEW "values()", kAny, AddStage<Stage::kValues>},
    {HH_VIEW "map($fn)[ctx $fn]", kAny, AddStage<Stage::kMap>},
    {HH_VIEW "filter($fn)[ctx $fn]", kAny, AddStage<Stage::kFilter>},
    {HH_VIEW "takeWhile($fn)[ctx $fn]", kAny, AddStage<Stage::kTakeWhile>},
    {HH_VIEW "skipWhile($fn)[ctx $fn]", kAny, AddStage<Stage::kSkipWhile>},
    {HH_VIEW "take($n)", kAny, AddStage<Stage::kTake>},
    {HH_VIEW "skip($n)", kAny, AddStage<Stage::kSkip>},
    {HH_VIEW "slice($start, $len)", kAny, AddStage<Stage::kSlice>},
    {HH_VIEW "zip($iterable)", kAny, AddStage<Stage::kZip>},
    {HH_VIEW "concat($iterable)", kAny, AddStage<Stage::kConcat>},

    {HH_KEYED_VIEW "toKeysArray()", kAny, ToList<Keys::kUsed>},
    {HH_KEYED_VIEW "toMap()", kAny, ConvertTo<CollectionType::kMap>},
    {HH_KEYED_VIEW "toImmMap()", kAny, ConvertTo<CollectionType::kImmMap>},
    {HH_KEYED_VIEW "firstKey()", kAny, End<false, Keys::kUsed>},
    {HH_KEYED_VIEW "lastKey()", kAny, End<true, Keys::kUsed>},
    {HH_KEYED_VIEW "keys()", kAny, AddStage<Stage::kKeys>},
    {HH_KEYED_VIEW "mapWithKey($fn)[ctx $fn]", kAny, AddStage<Stage::kMapWithKey>},
    {HH_KEYED_VIEW "filterWithKey($fn)[ctx $fn]", kAny, AddStage<Stage::kFilterWithKey>},

    {HH_ITERATOR "rewind()", kAny, Cursor::Run<&Cursor::Rewind>},
    {HH_ITERATOR "valid()", kAny, Cursor::Run<&Cursor::Valid>},
    {HH_ITERATOR "next()", kAny, Cursor::Run<&Cursor::Next>},
    {HH_ITERATOR "key()", kAny, Cursor::Run<&Cursor::Key>},
    {HH_ITERATOR "current()", kAny, Cursor::Run<&Cursor::Current>},
});

}  // namespace

absl::Span<const NativeDecl> LazyViewRows() { return kLazyViewRows; }

}  // namespace hhfuzz
