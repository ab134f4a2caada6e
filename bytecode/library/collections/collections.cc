// The methods that create a collection, read one, or derive one from another.

#include "bytecode/library/collections/collections.h"

#include <array>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {

using enum CollectionType;

Value NewMutableCollection(Host& host, CollectionType type) {
  const CollectionType builder = IsMapType(type) ? kMap : IsSetType(type) ? kSet : kVector;
  return host.NewCollection(builder,
                            Array::New(host.heap(), builder == kVector ? Kind::kVec : Kind::kDict));
}

Value Finish(Host& host, CollectionType type, const Value& builder) {
  return IsMutableType(type) ? builder : host.NewCollection(type, GetContainerArray(builder));
}

Result<bool> Insert(Host& host, Value& collection, const Value& key, const Value& value) {
  const bool is_keyed = GetCollectionType(collection) == kMap;
  HH_TRY(done, SetElement(host, collection, is_keyed ? &key : nullptr, value));
  return true;
}

Result<bool> InsertItem(Host& host, Value& collection, const Value& item) {
  if (GetCollectionType(collection) != kMap) return Insert(host, collection, Value(), item);
  if (GetCollectionType(item) != kPair) {
    return InvalidArgument(host, "Parameter must be an instance of Pair");
  }
  HH_TRY(key, GetElement(host, item, Value::Int(0), MOpMode::kWarn));
  HH_TRY(value, GetElement(host, item, Value::Int(1), MOpMode::kWarn));
  return Insert(host, collection, key, value);
}

Value Collect(Host& host, CollectionType type, const Value& source) {
  // Where no element needs a check, the array is shared if it has the right kind.
  const bool needs_checks =
      IsSetType(type) && !IsSetType(GetCollectionType(source).value_or(kVector));
  if (IsContainer(source) && !needs_checks) {
    HH_TRY(elements,
           ToArray(host, source, IsSetType(type) || IsMapType(type) ? Kind::kDict : Kind::kVec));
    if (elements.as_array().has_legacy_mark()) Array::SetLegacyMark(host.heap(), elements, false);
    return host.NewCollection(type, std::move(elements));
  }
  HH_TRY(builder, NewMutableCollection(host, type));
  const auto insert = [&](const Value& key, const Value& value) {
    return Insert(host, builder, key, value);
  };
  if (!source.is_null()) {
    HH_DO(ForEach(host, source, IterationMode::kNative,
                  IsMapType(type) ? Keys::kUsed : Keys::kUnused, insert));
  }
  return Finish(host, type, builder);
}

Value NewPair(Host& host, Value first, Value second) {
  std::array<Value, 2> elements = {std::move(first), std::move(second)};
  return host.NewCollection(kPair, Array::NewVec(host.heap(), absl::MakeSpan(elements)));
}

bool CheckKeyBound(Host& host, const NativeCall& call, absl::string_view method) {
  const Value& key = call.args[0];
  if (key.is_int() || IsStringish(key)) return true;
  const std::string message =
      absl::StrCat("Argument 1 passed to ", call.cls->name->view(), "::", method,
                   "() must be upper-bounded by arraykey, ", DescribeType(key), " given");
  return host.Raise(Severity::kRecoverableError, message) && host.Fatal(message);
}

namespace {

// The result class of map() and similar methods.
CollectionType DerivedType(const NativeCall& call) {
  return GetReceiverType(call) == kPair ? kImmVector : GetReceiverType(call);
}
// The class of what keys(), values() and concat() return.
CollectionType ListType(const NativeCall& call) {
  return IsMutableType(GetReceiverType(call)) ? kVector : kImmVector;
}
const Array& Elements(const NativeCall& call) { return ElementsOf(*call.self).as_array(); }

enum class Selection : uint8_t { kKeep, kDrop, kStop };
using ElementSelector = absl::FunctionRef<Result<Selection>(const Value& key, Value& value)>;

// A collection of the elements of `container` that `select` keeps, with any changes that it made to
// them.
Value Derive(Host& host, CollectionType type, const Value& container, ElementSelector select) {
  HH_TRY(builder, NewMutableCollection(host, type));
  HH_DO(ForEachElement(host, container, [&](const Value& key, Value value) -> Result<bool> {
    HH_TRY(choice, select(key, value));
    return *choice == Selection::kKeep ? Insert(host, builder, key, value)
                                       : *choice == Selection::kDrop;
  }));
  return Finish(host, type, builder);
}

Value DeriveKeys(Host& host, CollectionType type, const Value& container) {
  return Derive(host, type, container, [](const Value& key, Value& value) -> Result<Selection> {
    value = key;
    return Selection::kKeep;
  });
}

Value Construct(Host& host, const NativeCall& call) {
  HH_TRY(collection, Collect(host, GetReceiverType(call), call.args[0]));
  ElementsOf(*call.self) = GetContainerArray(collection);
  return Value::Null();
}

Value ConstructPair(Host& host, const NativeCall& /*call*/) {
  return host.Throw("InvalidOperationException", "Pairs cannot be created using the new operator");
}

Value FromItems(Host& host, const NativeCall& call) {
  return Collect(host, GetReceiverType(call), call.args[0]);
}

Value FromPairs(Host& host, const NativeCall& call) {
  HH_TRY(builder, NewMutableCollection(host, kMap));
  const auto add = [&](const Value& /*key*/, const Value& pair) -> Result<bool> {
    if (GetCollectionType(pair) != kPair) {
      return InvalidArgument(host, "Parameter must be an instance of Iterable<Pair>");
    }
    return InsertItem(host, builder, pair);
  };
  if (!call.args[0].is_null()) {
    HH_DO(ForEach(host, call.args[0], IterationMode::kForeach, Keys::kUnused, add));
  }
  return Finish(host, GetReceiverType(call), builder);
}

Value FromKeysOf(Host& host, const NativeCall& call) {
  if (call.args[0].is_null()) return FromItems(host, call);
  if (!IsContainer(call.args[0])) {
    return InvalidArgument(host, "Parameter must be a container (array or collection)");
  }
  return DeriveKeys(host, GetReceiverType(call), call.args[0]);
}

Value SetFromArray(Host& host, const NativeCall& call) {
  if (!call.args[0].is_array()) return InvalidArgument(host, "Parameter arr must be an array");
  return FromItems(host, call);
}

Value SetFromArrays(Host& host, const NativeCall& call) {
  Value keyset = Array::New(host.heap(), Kind::kKeyset);
  for (const Value& array : call.args[0].as_array().elements()) {
    if (!array.is_array()) return InvalidArgument(host, "Parameters must be array-likes");
    HH_DO(ForEachElement(host, array, [&](const Value&, const Value& value) -> Result<bool> {
      HH_DO(AddNewElem(host, keyset, value));
      return true;
    }));
  }
  return Collect(host, GetReceiverType(call), keyset);
}

Value CountCollection(Host& /*host*/, const NativeCall& call) {
  return Value::Int(Elements(call).size());
}
Value IsEmpty(Host& /*host*/, const NativeCall& call) {
  return Value::Bool(Elements(call).empty());
}

Value Name(Host& host, const NativeCall& call) {
  return host.NewString(absl::StripPrefix(call.cls->name->view(), "HH\\"));
}

template <MOpMode kMode>
Value Element(Host& host, const NativeCall& call) {
  return GetElement(host, Self(call), call.args[0], kMode);
}

template <MOpMode kMode>
Value ElementByBoundedKey(Host& host, const NativeCall& call) {
  HH_DO(CheckKeyBound(host, call, kMode == MOpMode::kWarn ? "at" : "get"));
  return Element<kMode>(host, call);
}

Value ElementOrNull(Host& host, const NativeCall& call) {
  return Idx(host, Self(call), call.args[0], Value::Null());
}

Value ContainsKey(Host& host, const NativeCall& call) {
  HH_TRY(exists, AKExists(host, call.args[0], Self(call)));
  return Value::Bool(*exists);
}

Value DeprecatedContains(Host& host, const NativeCall& call) {
  HH_DO(host.Raise(Severity::kDeprecated,
                   "HH\\Vector::contains: Use Vector::containsKey() for key search or "
                   "Vector::linearSearch() for value search"));
  return ContainsKey(host, call);
}

Value LinearSearch(Host& host, const NativeCall& call) {
  Value found = Value::Int(-1);
  HH_DO(ForEachElement(host, Self(call), [&](const Value& key, const Value& value) -> Result<bool> {
    HH_TRY(same, Compare(host, Op::kSame, value, call.args[0]));
    if (same.as_bool()) found = key;
    return !same.as_bool();
  }));
  return found;
}

template <bool kLast, bool kKey>
Value End(Host& /*host*/, const NativeCall& call) {
  return GetEndEntry(Elements(call), kLast, kKey);
}

template <Kind kKind>
Value ToArrayOf(Host& host, const NativeCall& call) {
  return ToArray(host, ElementsOf(*call.self), kKind);
}

Value ListKeys(Host& host, const NativeCall& call) {
  return DeriveKeys(host, ListType(call), Self(call));
}

Value ListValues(Host& host, const NativeCall& call) {
  return Collect(host, ListType(call), Self(call));
}

Value ToKeysArray(Host& host, const NativeCall& call) { return GetKeys(host, Self(call)); }

Value Immutable(Host& host, const NativeCall& call) {
  const CollectionType type = GetReceiverType(call);
  if (!IsMutableType(type)) return Self(call);
  return Finish(host,
                IsMapType(type)   ? kImmMap
                : IsSetType(type) ? kImmSet
                                  : kImmVector,
                Self(call));
}

Value Apply(Host& host, const NativeCall& call, Keys keys, const Value& key, const Value& value) {
  if (keys == Keys::kUsed) return host.Call(call.args[0], {key, value});
  return host.Call(call.args[0], {value});
}

template <Keys kKeys>
Value Map(Host& host, const NativeCall& call) {
  return Derive(host, DerivedType(call), Self(call),
                [&](const Value& key, Value& value) -> Result<Selection> {
                  value = Apply(host, call, kKeys, key, value);
                  HH_DO(!value.failed());
                  return Selection::kKeep;
                });
}

// Since 2024 a Set gathers the results in a keyset, and has that container's error.
template <Keys kKeys>
Value MapThroughKeyset(Host& host, const NativeCall& call) {
  return Derive(host, DerivedType(call), Self(call),
                [&](const Value& key, Value& value) -> Result<Selection> {
                  HH_TRY(result, Apply(host, call, kKeys, key, value));
                  value = CheckedArrayKey(host, Kind::kKeyset, result);
                  HH_DO(!value.failed());
                  return Selection::kKeep;
                });
}

template <Keys kKeys, Selection kIfFalse>
Value Filter(Host& host, const NativeCall& call) {
  return Derive(host, DerivedType(call), Self(call),
                [&](const Value& key, Value& value) -> Result<Selection> {
                  HH_TRY(verdict, Apply(host, call, kKeys, key, value));
                  return ToBool(verdict) ? Selection::kKeep : kIfFalse;
                });
}

Value SkipWhile(Host& host, const NativeCall& call) {
  bool skipping = true;
  return Derive(host, DerivedType(call), Self(call),
                [&](const Value& /*key*/, Value& value) -> Result<Selection> {
                  if (!skipping) return Selection::kKeep;
                  HH_TRY(verdict, CallPredicate(host, call.args[0], {value}));
                  skipping = *verdict;
                  return skipping ? Selection::kDrop : Selection::kKeep;
                });
}

Value TakeSlice(Host& host, const NativeCall& call, int64_t skipped, int64_t taken) {
  return Derive(host, DerivedType(call), Self(call),
                [&](const Value& /*key*/, Value& /*value*/) -> Result<Selection> {
                  int64_t& left = skipped > 0 ? skipped : taken;
                  if (left <= 0) return Selection::kStop;
                  --left;
                  return &left == &skipped ? Selection::kDrop : Selection::kKeep;
                });
}

Value Take(Host& host, const NativeCall& call) {
  if (!call.args[0].is_int()) return InvalidArgument(host, "Parameter n must be an integer");
  return TakeSlice(host, call, 0, call.args[0].as_int());
}

Value Skip(Host& host, const NativeCall& call) {
  if (!call.args[0].is_int()) return InvalidArgument(host, "Parameter n must be an integer");
  return TakeSlice(host, call, call.args[0].as_int(), std::numeric_limits<int64_t>::max());
}

Value SliceCollection(Host& host, const NativeCall& call) {
  for (const size_t i : {0, 1}) {
    if (call.args[i].is_int() && call.args[i].as_int() >= 0) continue;
    return InvalidArgument(host, absl::StrCat("Parameter ", i == 0 ? "start" : "len",
                                              " must be a non-negative integer"));
  }
  return TakeSlice(host, call, call.args[0].as_int(), call.args[1].as_int());
}

// Only the sets have their methods in C++.
IterationMode GetIterationMode(const NativeCall& call) {
  return IsSetType(GetReceiverType(call)) ? IterationMode::kNative : IterationMode::kForeach;
}

Value Zip(Host& host, const NativeCall& call) {
  HH_TRY(builder, NewMutableCollection(host, DerivedType(call)));
  const Value held = ElementsOf(*call.self);
  const Array& own = held.as_array();
  uint32_t at = own.first();
  HH_DO(ForEach(host, call.args[0], GetIterationMode(call), Keys::kUnused,
                [&](const Value& /*key*/, const Value& other) -> Result<bool> {
                  if (at == own.end()) return false;
                  const uint32_t position = std::exchange(at, own.next(at));
                  HH_TRY(pair, NewPair(host, own.value_at(position), other));
                  return Insert(host, builder, own.key_at(position), pair);
                }));
  return Finish(host, DerivedType(call), builder);
}

Value Concatenate(Host& host, const NativeCall& call) {
  HH_TRY(builder, Collect(host, kVector, Self(call)));
  HH_DO(ForEach(
      host, call.args[0], GetIterationMode(call), Keys::kUnused,
      [&](const Value& key, const Value& value) { return Insert(host, builder, key, value); }));
  return Finish(host, ListType(call), builder);
}

Value DifferenceByKey(Host& host, const NativeCall& call) {
  Value rest = ElementsOf(*call.self);
  HH_DO(ForEach(host, call.args[0], IterationMode::kForeach, Keys::kUsed,
                [&](const Value& key, const Value& /*value*/) -> Result<bool> {
                  HH_DO(UnsetElement(host, rest, key));
                  return true;
                }));
  return host.NewCollection(GetReceiverType(call), std::move(rest));
}

#define HH_ALL_BUT_PAIR "HH\\{Vector,ImmVector,Map,ImmMap,Set,ImmSet}::"
#define HH_VECTORS_AND_SETS "HH\\{Vector,ImmVector,Set,ImmSet}::"
#define HH_MAPS_AND_PAIR "HH\\{Map,ImmMap,Pair}::"
#define HH_INDEXED "HH\\{Vector,ImmVector,Pair,Map,ImmMap}::"

using enum Effects;
constexpr auto kCollectionRows = std::to_array<NativeDecl>({
    {HH_ALL_BUT_PAIR "__construct($iterable = null)[]: void", kAny, Construct},
    {"hack HH\\Pair::__construct()[]: void", kAny, ConstructPair},
    {"hack static " HH_VECTORS_AND_SETS "fromItems($iterable)[]: this", kAny, FromItems},
    {"hack static " HH_MAPS "fromItems(?HH\\Traversable $iterable)[]: this", kAny, FromPairs},
    {"hack static " HH_VECTORS_AND_SETS "fromKeysOf($container)[]: this", kAny, FromKeysOf},
    {"hack static HH\\{Vector,Map}::fromArray($arr): this", kAny, FromItems},
    {"static HH\\Set::fromArray($arr): this", kAny, SetFromArray},
    {"2026.. static HH\\ImmSet::fromArray($arr): this", kAny, SetFromArray},
    {"hack static " HH_SETS "fromArrays(...$argv)[]: this", kAny, SetFromArrays},

    {"hack readonly " HH_COLLECTIONS "isEmpty()[]: bool", kAny, IsEmpty},
    {"hack readonly " HH_COLLECTIONS "count()[]: int", kAny, CountCollection},
    {"hack " HH_COLLECTIONS "__toString()[]: string", kAny, Name},
    {"hack HH\\{Vector,ImmVector,Pair}::at($key)[]", kAny, Element<MOpMode::kWarn>},
    {"..4.165 hack " HH_MAPS "at($key)[]", kAny, Element<MOpMode::kWarn>},
    {"2024.. " HH_MAPS "at($key)[]", kAny, ElementByBoundedKey<MOpMode::kWarn>},
    {"hack " HH_VECTORS "get($key)[]", kAny, ElementOrNull},
    {"HH\\Pair::get($key)[]", kAny, Element<MOpMode::kNone>},
    {"..4.165 " HH_MAPS "get($key)[]", kAny, Element<MOpMode::kNone>},
    {"2024.. " HH_MAPS "get($key)[]", kAny, ElementByBoundedKey<MOpMode::kNone>},
    {"hack readonly " HH_INDEXED "containsKey($key)[]: bool", kAny, ContainsKey},
    {"readonly HH\\{Map,ImmMap,Set,ImmSet}::contains($key)[]: bool", kAny, ContainsKey},
    {"hack readonly HH\\Vector::contains($key): bool", kAny, DeprecatedContains},
    {"hack readonly HH\\{Vector,ImmVector,Pair}::linearSearch($value)[]: int", kAny, LinearSearch},
    {"hack " HH_COLLECTIONS "firstValue()[]", kAny, End<false, false>},
    {"hack readonly " HH_COLLECTIONS "firstKey()[]", kAny, End<false, true>},
    {"hack " HH_COLLECTIONS "lastValue()[]", kAny, End<true, false>},
    {"hack readonly " HH_COLLECTIONS "lastKey()[]", kAny, End<true, true>},

    {"hack " HH_COLLECTIONS "toVArray()[]: varray", kAny, ToArrayOf<Kind::kVec>},
    {"hack " HH_COLLECTIONS "toDArray()[]: darray", kAny, ToArrayOf<Kind::kDict>},
    {"hack " HH_COLLECTIONS "toValuesArray()[]: varray", kAny, ToArrayOf<Kind::kVec>},
    {"hack readonly " HH_COLLECTIONS "toKeysArray()[]: varray", kAny, ToKeysArray},
    {HH_COLLECTIONS "toVector()[]: HH\\Vector", kAny, ConvertTo<kVector>},
    {HH_COLLECTIONS "toImmVector()[]: HH\\ImmVector", kAny, ConvertTo<kImmVector>},
    {HH_COLLECTIONS "toMap()[]: HH\\Map", kAny, ConvertTo<kMap>},
    {HH_COLLECTIONS "toImmMap()[]: HH\\ImmMap", kAny, ConvertTo<kImmMap>},
    {HH_COLLECTIONS "toSet()[]: HH\\Set", kAny, ConvertTo<kSet>},
    {HH_COLLECTIONS "toImmSet()[]: HH\\ImmSet", kAny, ConvertTo<kImmSet>},
    {"hack " HH_COLLECTIONS "immutable()[]: ConstCollection", kAny, Immutable},
    {"hack readonly " HH_COLLECTIONS "keys()[]: ConstVector", kAny, ListKeys},
    {"hack " HH_COLLECTIONS "values()[]: ConstVector", kAny, ListValues},

    {"hack " HH_INDEXED "map($fn)[ctx $fn]: ConstCollection", kAny, Map<Keys::kUnused>},
    {"..4.165 hack " HH_SETS "map($fn)[ctx $fn]: ConstCollection", kAny, Map<Keys::kUnused>},
    {"2024.. hack " HH_SETS "map($fn)[ctx $fn]: ConstCollection", kAny,
     MapThroughKeyset<Keys::kUnused>},
    {"hack " HH_INDEXED "mapWithKey($fn)[ctx $fn]: ConstCollection", kAny, Map<Keys::kUsed>},
    {"..4.165 hack " HH_SETS "mapWithKey($fn)[ctx $fn]: ConstCollection", kAny, Map<Keys::kUsed>},
    {"2024.. hack " HH_SETS "mapWithKey($fn)[ctx $fn]: ConstCollection", kAny,
     MapThroughKeyset<Keys::kUsed>},
    {"hack " HH_COLLECTIONS "filter($fn)[ctx $fn]: ConstCollection", kAny,
     Filter<Keys::kUnused, Selection::kDrop>},
    {"hack " HH_COLLECTIONS "filterWithKey($fn)[ctx $fn]: ConstCollection", kAny,
     Filter<Keys::kUsed, Selection::kDrop>},
    {"hack " HH_COLLECTIONS "takeWhile($fn)[ctx $fn]: ConstCollection", kAny,
     Filter<Keys::kUnused, Selection::kStop>},
    {"hack " HH_COLLECTIONS "skipWhile($fn)[ctx $fn]: ConstCollection", kAny, SkipWhile},
    {"hack " HH_MAPS "differenceByKey(HH\\KeyedTraversable $it)[]: this", kAny, DifferenceByKey},

    {"hack " HH_VECTORS_AND_SETS "take($n)[]: this", kAny, Take},
    {"hack " HH_VECTORS_AND_SETS "skip($n)[]: this", kAny, Skip},
    {"hack " HH_VECTORS_AND_SETS "slice($start, $len)[]: this", kAny, SliceCollection},
    {"hack " HH_VECTORS_AND_SETS "zip($iterable)[]: this", kAny, Zip},
    {"hack " HH_VECTORS_AND_SETS "concat($iterable)[]: ConstVector", kAny, Concatenate},
    {"hack " HH_MAPS_AND_PAIR "take(int $n)[]: ConstCollection", kAny, Take},
    {"hack " HH_MAPS_AND_PAIR "skip(int $n)[]: ConstCollection", kAny, Skip},
    {"hack " HH_MAPS_AND_PAIR "slice(int $start, int $len)[]: ConstCollection", kAny,
     SliceCollection},
    {"hack " HH_MAPS_AND_PAIR "zip(HH\\Traversable $iterable)[]: ConstCollection", kAny, Zip},
    {"hack " HH_MAPS_AND_PAIR "concat(HH\\Traversable $iterable)[]: ConstVector", kAny,
     Concatenate},
});

}  // namespace

absl::Span<const NativeDecl> CollectionRows() { return kCollectionRows; }

}  // namespace hhfuzz
