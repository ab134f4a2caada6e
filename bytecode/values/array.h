#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "bytecode/values/string.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// A vec, dict or keyset, in insertion order. This is the container alone: a key is an int or a
// string, and Hack's errors for anything else are in elements.h.
//
// The static members that take a `Value& array` change it, copying first unless it is the sole
// owner. They may move the array, so pointers into it do not survive them.
class Array : public Cell {
 public:
  static Value New(Heap& heap, Kind kind, uint32_t capacity = 0);
  // Moves the elements out of `elements`.
  static Value NewVec(Heap& heap, absl::Span<Value> elements);

  // Adds to a vec, to a dict under its next integer key, or to a keyset. Requires can_append().
  static void Append(Heap& heap, Value& array, Value element);
  // For a dict, or for a vec that has the key.
  static void Set(Heap& heap, Value& array, const Value& key, Value element);
  // The element of a vec or dict for changing in place, or null if there is none.
  static Value* FindMutable(Heap& heap, Value& array, const Value& key);
  // For a dict or a keyset, or for the last element of a vec. A missing key is ignored.
  static void Remove(Heap& heap, Value& array, const Value& key);
  static void SetLegacyMark(Heap& heap, Value& array, bool marked);

  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool has_legacy_mark() const { return (flags & kLegacyMark) != 0; }
  // The key that appending to a dict would use: one above the largest integer key that it has ever
  // held. A removal does not lower it, so two dicts with equal elements may differ here.
  int64_t next_key() const { return next_key_; }
  // Whether inserting the same elements afresh would give a lower next_key().
  bool has_stale_next_key() const { return next_key_ > 0 && FindHashed(next_key_ - 1) == nullptr; }
  // False only for a dict that has the largest integer as a key.
  bool can_append() const { return next_key_ >= 0; }

  // Null if there is no such element. A keyset's element is its key.
  const Value* Find(int64_t key) const {
    if (kind != Kind::kVec) return FindHashed(key);
    return static_cast<uint64_t>(key) < size_ ? slots() + key : nullptr;
  }
  const Value* Find(const String& key) const;
  const Value* Find(absl::string_view key) const;
  const Value* Find(const Value& key) const {
    return key.is_int() ? Find(key.as_int()) : Find(key.as_string());
  }

  // Iteration: for (uint32_t at = a.first(); at != a.end(); at = a.next(at)).
  // A position stays valid in a copy, and when an existing element is set.
  uint32_t first() const { return first_; }
  uint32_t next(uint32_t position) const { return SkipRemoved(position + 1); }
  uint32_t end() const { return used_; }
  Value key_at(uint32_t position) const {
    if (kind == Kind::kVec) return Value::Int(position);
    return slots()[size_t{position} * stride()];
  }
  const Value& value_at(uint32_t position) const {
    return slots()[(size_t{position} + 1) * stride() - 1];
  }
  // Requires a vec.
  absl::Span<const Value> elements() const { return {slots(), size_}; }

 private:
  friend class Heap;

  static constexpr uint8_t kLegacyMark = 1;
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  static Array* Allocate(Heap& heap, Kind kind, uint32_t capacity);
  // Makes `array` the sole owner, keeping all positions.
  static Array& Own(Heap& heap, Value& array);
  // Makes `array` the sole owner, with capacity for one more element.
  static Array& OwnWithCapacity(Heap& heap, Value& array);
  static Array& Rebuild(Heap& heap, Value& array, uint32_t capacity, bool compact);
  void AddKeyed(Value key, Value element);
  void AddToIndex(uint32_t position);
  template <typename Matches>
  uint32_t Search(uint32_t hash, Matches matches) const;
  uint32_t GetPosition(int64_t key) const;
  uint32_t GetPosition(const String& key) const;
  uint32_t GetPosition(const Value& key) const;
  const Value* ElementAt(uint32_t position) const {
    return position == kAbsent ? nullptr : &value_at(position);
  }

  // A dict has a key and a value at each position. A removed position holds Uninit.
  size_t stride() const { return kind == Kind::kDict ? 2 : 1; }
  const Value* slots() const { return reinterpret_cast<const Value*>(this + 1); }
  Value* slots() { return reinterpret_cast<Value*>(this + 1); }
  // Follows the slots of a large dict or keyset: an open-addressed table of positions.
  uint32_t* index() const;
  uint32_t SkipRemoved(uint32_t position) const {
    while (size_ != used_ && position < used_ && value_at(position).is_uninit()) ++position;
    return position;
  }
  const Value* FindHashed(int64_t key) const;

  uint32_t size_;
  uint32_t used_;  // The number of positions used, including removed ones.
  uint32_t capacity_;
  uint32_t first_;
  int64_t next_key_;
};

}  // namespace hhfuzz
