#include "bytecode/values/array.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <memory>

namespace hhfuzz {
namespace {

// Up to this capacity there is no index, and a search compares every key.
constexpr uint32_t kMaxUnindexed = 8;

// At least twice the capacity, so that a probe always ends.
size_t IndexSize(Kind kind, uint32_t capacity) {
  return kind == Kind::kVec || capacity <= kMaxUnindexed ? 0 : std::bit_ceil(size_t{capacity} * 2);
}

uint32_t HashInt(int64_t key) {
  const auto bits = static_cast<uint64_t>(key);
  return static_cast<uint32_t>(((bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15) >> 32);
}

}  // namespace

uint32_t* Array::index() const {
  return reinterpret_cast<uint32_t*>(const_cast<Value*>(slots()) + capacity_ * stride());
}

Array* Array::Allocate(Heap& heap, Kind kind, uint32_t capacity) {
  const size_t slot_count = size_t{capacity} * (kind == Kind::kDict ? 2 : 1);
  const size_t index_size = IndexSize(kind, capacity);
  auto* array = static_cast<Array*>(heap.Allocate(
      kind, sizeof(Array) + slot_count * sizeof(Value) + index_size * sizeof(uint32_t)));
  array->size_ = array->used_ = array->first_ = 0;
  array->capacity_ = capacity;
  array->next_key_ = 0;
  std::fill_n(array->index(), index_size, kAbsent);
  return array;
}

Value Array::New(Heap& heap, Kind kind, uint32_t capacity) {
  return Value::Adopt(Allocate(heap, kind, capacity));
}

Value Array::NewVec(Heap& heap, absl::Span<Value> elements) {
  Array* vec = Allocate(heap, Kind::kVec, static_cast<uint32_t>(elements.size()));
  std::uninitialized_move(elements.begin(), elements.end(), vec->slots());
  vec->size_ = vec->used_ = vec->capacity_;
  return Value::Adopt(vec);
}

Array& Array::Rebuild(Heap& heap, Value& array, uint32_t capacity, bool compact) {
  auto& old = *static_cast<Array*>(array.cell());
  Array& fresh = *Allocate(heap, old.kind, capacity);
  fresh.flags = old.flags;
  fresh.size_ = old.size_;
  fresh.first_ = compact ? 0 : old.first_;
  fresh.next_key_ = old.next_key_;
  const bool can_move = array.is_sole_owner();
  const bool indexed = IndexSize(old.kind, capacity) != 0;
  const size_t stride = old.stride();
  for (uint32_t at = 0; at < old.used_; ++at) {
    Value* from = old.slots() + at * stride;
    const bool removed = old.size_ != old.used_ && from->is_uninit();
    if (removed && compact) continue;
    Value* to = fresh.slots() + fresh.used_ * stride;
    for (size_t i = 0; i < stride; ++i) new (to + i) Value(can_move ? std::move(from[i]) : from[i]);
    if (indexed && !removed) fresh.AddToIndex(fresh.used_);
    ++fresh.used_;
  }
  if (can_move) old.used_ = 0;
  array = Value::Adopt(&fresh);
  return fresh;
}

Array& Array::Own(Heap& heap, Value& array) {
  if (array.is_sole_owner()) return *static_cast<Array*>(array.cell());
  return Rebuild(heap, array, array.as_array().used_, /*compact=*/false);
}

Array& Array::OwnWithCapacity(Heap& heap, Value& array) {
  auto& old = *static_cast<Array*>(array.cell());
  if (array.is_sole_owner() && old.used_ < old.capacity_) return old;
  return Rebuild(heap, array, old.size_ + std::max(old.size_ / 2, 4U), /*compact=*/true);
}

void Array::AddToIndex(uint32_t position) {
  const Value& key = slots()[position * stride()];
  const size_t mask = IndexSize(kind, capacity_) - 1;
  uint32_t* table = index();
  size_t at = (key.is_int() ? HashInt(key.as_int()) : key.as_string().hash()) & mask;
  while (table[at] != kAbsent) at = (at + 1) & mask;
  table[at] = position;
}

void Array::AddKeyed(Value key, Value element) {
  Value* slot = slots() + used_ * stride();
  if (kind == Kind::kDict) {
    if (key.is_int() && next_key_ >= 0 && key.as_int() >= next_key_) {
      next_key_ = static_cast<int64_t>(static_cast<uint64_t>(key.as_int()) + 1);
    }
    new (slot + 1) Value(std::move(element));
  }
  new (slot) Value(std::move(key));
  if (capacity_ > kMaxUnindexed) AddToIndex(used_);
  ++used_;
  ++size_;
}

// A removed position stays in the index, where its Uninit key matches nothing.
template <typename Matches>
uint32_t Array::Search(uint32_t hash, Matches matches) const {
  const size_t step = stride();
  if (capacity_ <= kMaxUnindexed) {
    for (uint32_t at = first_; at < used_; ++at) {
      if (matches(slots()[at * step])) return at;
    }
    return kAbsent;
  }
  const size_t mask = IndexSize(kind, capacity_) - 1;
  const uint32_t* table = index();
  size_t at = hash & mask;
  while (table[at] != kAbsent && !matches(slots()[table[at] * step])) at = (at + 1) & mask;
  return table[at];
}

uint32_t Array::GetPosition(int64_t key) const {
  if (kind == Kind::kVec) {
    return static_cast<uint64_t>(key) < size_ ? static_cast<uint32_t>(key) : kAbsent;
  }
  return Search(HashInt(key),
                [key](const Value& other) { return other.is_int() && other.as_int() == key; });
}

uint32_t Array::GetPosition(const String& key) const {
  if (kind == Kind::kVec) return kAbsent;
  const uint32_t hash = key.hash();
  return Search(hash, [&key, hash](const Value& other) {
    return other.is_string() && other.as_string().hash() == hash && other.as_string().Equals(key);
  });
}

uint32_t Array::GetPosition(const Value& key) const {
  return key.is_int() ? GetPosition(key.as_int()) : GetPosition(key.as_string());
}

const Value* Array::FindHashed(int64_t key) const { return ElementAt(GetPosition(key)); }

const Value* Array::Find(const String& key) const { return ElementAt(GetPosition(key)); }

const Value* Array::Find(absl::string_view key) const {
  if (kind == Kind::kVec) return nullptr;
  return ElementAt(Search(HashText(key), [key](const Value& other) {
    return other.is_string() && other.as_string().view() == key;
  }));
}

void Array::Append(Heap& heap, Value& array, Value element) {
  if (array.is_vec()) {
    Array& vec = OwnWithCapacity(heap, array);
    new (vec.slots() + vec.size_) Value(std::move(element));
    vec.used_ = ++vec.size_;
  } else if (array.is_dict()) {
    Array& dict = OwnWithCapacity(heap, array);
    dict.AddKeyed(Value::Int(dict.next_key_), std::move(element));
  } else if (array.as_array().GetPosition(element) == kAbsent) {
    OwnWithCapacity(heap, array).AddKeyed(std::move(element), {});
  }
}

void Array::Set(Heap& heap, Value& array, const Value& key, Value element) {
  if (Value* existing_element = FindMutable(heap, array, key)) {
    *existing_element = std::move(element);
    return;
  }
  Value kept_key = key;  // `key` may be an element of the array, which is about to be reallocated.
  OwnWithCapacity(heap, array).AddKeyed(std::move(kept_key), std::move(element));
}

Value* Array::FindMutable(Heap& heap, Value& array, const Value& key) {
  const uint32_t position = array.as_array().GetPosition(key);
  if (position == kAbsent) return nullptr;
  return const_cast<Value*>(&Own(heap, array).value_at(position));
}

void Array::Remove(Heap& heap, Value& array, const Value& key) {
  const uint32_t position = array.as_array().GetPosition(key);
  if (position == kAbsent) return;
  const bool is_largest_int = key.is_int() && key.as_int() == std::numeric_limits<int64_t>::max();
  Array& owned = Own(heap, array);
  std::fill_n(owned.slots() + position * owned.stride(), owned.stride(), Value());
  --owned.size_;
  if (owned.kind == Kind::kVec) {
    --owned.used_;
    return;
  }
  if (is_largest_int && owned.kind == Kind::kDict) {
    owned.next_key_ = std::numeric_limits<int64_t>::max();
  }
  owned.first_ = owned.SkipRemoved(owned.first_);
  if (owned.used_ > 2 * owned.size_ + kMaxUnindexed) {
    Rebuild(heap, array, owned.size_ + owned.size_ / 2, /*compact=*/true);
  }
}

void Array::SetLegacyMark(Heap& heap, Value& array, bool marked) {
  if (array.as_array().has_legacy_mark() != marked) Own(heap, array).flags ^= kLegacyMark;
}

}  // namespace hhfuzz
