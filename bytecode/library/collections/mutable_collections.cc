// The methods that change a Vector, Map or Set.

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/library/collections/collections.h"
#include "bytecode/values/elements.h"

namespace hhfuzz {
namespace {

using enum CollectionType;

constexpr int64_t kMaxCapacity = 0xC000'0000;

// Runs `change` on each element of the first argument, which may be null.
using Change = absl::FunctionRef<Result<bool>(Value& self, const Value& key, const Value& value)>;
Value ChangeForEach(Host& host, const NativeCall& call, IterationMode iteration_mode, Keys keys,
                    Change change) {
  Value self = Self(call);
  if (call.args[0].is_null()) return self;
  HH_DO(ForEach(host, call.args[0], iteration_mode, keys,
                [&](const Value& key, const Value& value) { return change(self, key, value); }));
  return self;
}

// Only Vector has these methods in Hack.
IterationMode GetMutatorIterationMode(const NativeCall& call) {
  return GetReceiverType(call) == kVector ? IterationMode::kForeach : IterationMode::kNative;
}

Value Add(Host& host, const NativeCall& call) {
  Value self = Self(call);
  HH_TRY(done, InsertItem(host, self, call.args[0]));
  return self;
}

Value AddAll(Host& host, const NativeCall& call) {
  return ChangeForEach(host, call, GetMutatorIterationMode(call), Keys::kUnused,
                       [&](Value& self, const Value& /*key*/, const Value& value) {
                         return InsertItem(host, self, value);
                       });
}

Value AddAllKeysOf(Host& host, const NativeCall& call) {
  if (GetReceiverType(call) == kSet && !call.args[0].is_null() && !IsContainer(call.args[0])) {
    return InvalidArgument(host, "Parameter must be a container (array or collection)");
  }
  return ChangeForEach(host, call, GetMutatorIterationMode(call), Keys::kUsed,
                       [&](Value& self, const Value& key, const Value& /*value*/) {
                         return InsertItem(host, self, key);
                       });
}

Value Set(Host& host, const NativeCall& call) {
  Value self = Self(call);
  HH_TRY(done, SetElement(host, self, &call.args.front(), call.args[1]));
  return self;
}

Value SetAll(Host& host, const NativeCall& call) {
  return ChangeForEach(host, call, IterationMode::kForeach, Keys::kUsed,
                       [&](Value& self, const Value& key, const Value& value) -> Result<bool> {
                         HH_TRY(done, SetElement(host, self, &key, value));
                         return true;
                       });
}

Value Clear(Host& host, const NativeCall& call) {
  Value& elements = ElementsOf(*call.self);
  elements = Array::New(host.heap(), elements.kind());
  return Self(call);
}

Value Remove(Host& host, const NativeCall& call) {
  Value self = Self(call);
  HH_DO(UnsetElement(host, self, call.args[0]));
  return self;
}

Value SetByBoundedKey(Host& host, const NativeCall& call) {
  HH_DO(CheckKeyBound(host, call, "setNative"));
  return Set(host, call);
}

Value RemoveByBoundedKey(Host& host, const NativeCall& call) {
  HH_DO(CheckKeyBound(host, call, "removeKeyNative"));
  return Remove(host, call);
}

Value RemoveAll(Host& host, const NativeCall& call) {
  Value self = Self(call);
  HH_DO(ForEach(host, call.args[0], IterationMode::kNative, Keys::kUnused,
                [&](const Value& /*key*/, const Value& value) -> Result<bool> {
                  HH_DO(UnsetElement(host, self, value));
                  return true;
                }));
  return self;
}

template <Keys kKeys>
Value Retain(Host& host, const NativeCall& call) {
  Value self = Self(call);
  HH_DO(ForEachElement(host, self, [&](const Value& key, const Value& value) -> Result<bool> {
    HH_TRY(kept, kKeys == Keys::kUsed ? CallPredicate(host, call.args[0], {key, value})
                                      : CallPredicate(host, call.args[0], {value}));
    if (!*kept) HH_DO(UnsetElement(host, self, key));
    return true;
  }));
  return self;
}

Result<int64_t> RequestedSize(Host& host, const Value& size) {
  if (!size.is_int() || size.as_int() < 0) {
    return InvalidArgument(host, "Parameter sz must be a non-negative integer");
  }
  if (size.as_int() > kMaxCapacity) {
    return InvalidArgument(host, absl::StrCat("Parameter sz must be at most ", kMaxCapacity, "; ",
                                              size.as_int(), " passed"));
  }
  return size.as_int();
}

// Capacity is not observable, so this allocates nothing.
Value Reserve(Host& host, const NativeCall& call) {
  constexpr int64_t kMaxHashCapacity = kMaxCapacity / 2;
  if (GetReceiverType(call) != kVector && call.args[0].as_int() > kMaxHashCapacity) {
    return host.Throw("InvalidOperationException",
                      absl::StrCat(GetReceiverType(call) == kMap ? "Map" : "Set",
                                   " does not support reserving room for more than ",
                                   kMaxHashCapacity, " elements"));
  }
  HH_TRY(size, RequestedSize(host, call.args[0]));
  return Value::Null();
}

// Removes the elements of a Vector in [begin, end).
bool Erase(Host& host, Object& vector, int64_t begin, int64_t end) {
  Value& elements = ElementsOf(vector);
  const int64_t size = elements.as_array().size();
  HH_DO(host.Charge(size - begin));
  for (int64_t from = end; from < size; ++from) {
    Array::Set(host.heap(), elements, Value::Int(begin + from - end),
               *elements.as_array().Find(from));
  }
  for (int64_t left = size - 1; left >= size - (end - begin); --left) {
    Array::Remove(host.heap(), elements, Value::Int(left));
  }
  return true;
}

Value RemoveIndex(Host& host, const NativeCall& call) {
  const Value& index = call.args[0];
  HH_TRY(exists, AKExists(host, index, Self(call)));
  if (*exists) HH_DO(Erase(host, *call.self, index.as_int(), index.as_int() + 1));
  return Self(call);
}

Value PopVector(Host& host, const NativeCall& call) {
  Value& elements = ElementsOf(*call.self);
  if (elements.as_array().empty()) {
    return host.Throw("InvalidOperationException", "Cannot pop empty Vector");
  }
  return PopLast(host.heap(), elements);
}

Value Resize(Host& host, const NativeCall& call) {
  HH_TRY(new_size, RequestedSize(host, call.args[0]));
  Value& elements = ElementsOf(*call.self);
  const int64_t size = elements.as_array().size();
  if (*new_size < size) HH_DO(Erase(host, *call.self, *new_size, size));
  if (*new_size > size) HH_DO(ReserveElements(host, *new_size - size));
  for (int64_t i = size; i < *new_size; ++i) Array::Append(host.heap(), elements, call.args[1]);
  return Value::Null();
}

Value ReverseVector(Host& host, const NativeCall& call) {
  Value& elements = ElementsOf(*call.self);
  const absl::Span<const Value> old = elements.as_array().elements();
  HH_DO(host.Charge(static_cast<int64_t>(old.size())));
  Value reversed = Array::New(host.heap(), Kind::kVec, elements.as_array().size());
  for (const auto& element : std::views::reverse(old))
    Array::Append(host.heap(), reversed, element);
  elements = std::move(reversed);
  return Value::Null();
}

Value SpliceVector(Host& host, const NativeCall& call) {
  const Value& offset = call.args[0];
  const Value& length = call.args[1];
  if (!offset.is_int()) return InvalidArgument(host, "Parameter offset must be an integer");
  if (!length.is_null() && !length.is_int()) {
    return InvalidArgument(host, "Parameter len must be null or an integer");
  }
  if (!call.args[2].is_null()) {
    return host.Throw("InvalidOperationException",
                      "Vector::splice does not support replacement parameter");
  }
  const auto [begin, end] = ClampRange(ElementsOf(*call.self).as_array().size(), offset.as_int(),
                                       length.is_null() ? kMaxCapacity : length.as_int());
  if (begin < end) HH_DO(Erase(host, *call.self, begin, end));
  return Value::Null();
}

using enum Effects;
constexpr auto kMutableCollectionRows = std::to_array<NativeDecl>({
    {"HH\\{Vector,Map,Set}::add($value)[write_props]: this", kAny, Add},
    {"HH\\{Vector,Map,Set}::addAll($iterable)[write_props]: this", kAny, AddAll},
    {"HH\\{Vector,Map,Set}::clear()[write_props]: this", kAny, Clear},
    {"HH\\{Vector,Set}::addAllKeysOf($container)[write_props]: this", kAny, AddAllKeysOf},
    {"HH\\Vector::set($key, $value)[write_props]: this", kAny, Set},
    {"..4.165 HH\\Map::set($key, $value)[write_props]: this", kAny, Set},
    {"2024.. hack HH\\Map::set($key, $value)[write_props]: this", kAny, SetByBoundedKey},
    {"HH\\Set::remove($key)[]: this", kAny, Remove},
    {"..4.165 HH\\Map::remove($key)[]: this", kAny, Remove},
    {"2024.. hack HH\\Map::remove($key)[]: this", kAny, RemoveByBoundedKey},
    {"HH\\{Map,Set}::reserve(int $sz)[]: void", kAny, Reserve},
    {"hack HH\\{Map,Set}::retain($fn)[ctx $fn]: this", kAny, Retain<Keys::kUnused>},
    {"hack HH\\{Map,Set}::retainWithKey($fn)[ctx $fn]: this", kAny, Retain<Keys::kUsed>},

    {"hack HH\\Vector::append($value)[write_props]: this", kAny, Add},
    {"hack HH\\Vector::setAll($iterable)[write_props]: this", kAny, SetAll},
    {"HH\\Vector::removeKey($key)[write_props]: this", kAny, RemoveIndex},
    {"HH\\Vector::pop()[write_props]", kAny, PopVector},
    {"HH\\Vector::reserve($sz)[]: void", kAny, Reserve},
    {"HH\\Vector::resize($size, $value)[write_props]: void", kAny, Resize},
    {"HH\\Vector::reverse()[write_props]: void", kAny, ReverseVector},

    {"HH\\Vector::splice($offset, $len = null, $replacement = null)[write_props]: void", kAny,
     SpliceVector},

    {"hack HH\\Map::setAll(?HH\\KeyedTraversable $iterable)[write_props]: this", kAny, SetAll},
    {"..4.165 HH\\Map::removeKey($key)[]: this", kAny, Remove},
    {"2024.. hack HH\\Map::removeKey($key)[]: this", kAny, RemoveByBoundedKey},
    {"HH\\Set::removeAll($iterable)[write_props]: this", kAny, RemoveAll},
    {"hack HH\\Set::difference($iterable): this", kAny, RemoveAll},
});

}  // namespace

absl::Span<const NativeDecl> MutableCollectionRows() { return kMutableCollectionRows; }

}  // namespace hhfuzz
