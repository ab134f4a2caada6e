#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "bytecode/values/string.h"

namespace hhfuzz {

// Names of classes and aliases are case-insensitive. Those of constants and properties are not.
// Those of functions depend on the Semantics.
enum class NameCase : uint8_t { kIgnored, kSignificant };

// A hash table from names, which uses the hash that a String caches. The names must outlive it.
// It cannot be iterated, so no order can leak from it.
template <typename T, NameCase kCase = NameCase::kIgnored>
class NameMap {
 public:
  // Keeps the memory for reuse.
  void Clear() {
    if (size_ != 0) slots_.assign(slots_.size() > kMaxKept ? 0 : slots_.size(), Slot{});
    size_ = 0;
  }

  // Also replaces `kCase`.
  void Clear(NameCase name_case) {
    Clear();
    case_ = name_case;
  }

  // Null if absent. The pointer lasts until the next insertion.
  const T* Find(const String& name) const { return Find(&name, name.view(), name.hash()); }
  const T* Find(absl::string_view name) const { return Find(nullptr, name, HashText(name)); }

  // The entry for `name`, value-initialized if it is new.
  T& operator[](const String& name) {
    if (2 * (size_t{size_} + 1) > slots_.size()) Grow();
    Slot& slot = slots_[Probe(&name, name.view(), name.hash())];
    if (slot.name == nullptr) {
      slot.name = &name;
      ++size_;
    }
    return slot.value;
  }

 private:
  struct Slot {
    const String* name = nullptr;
    T value{};
  };
  static constexpr size_t kMaxKept = 256;

  const T* Find(const String* known, absl::string_view text, uint32_t hash) const {
    if (size_ == 0) return nullptr;
    const Slot& slot = slots_[Probe(known, text, hash)];
    return slot.name != nullptr ? &slot.value : nullptr;
  }

  size_t Probe(const String* known, absl::string_view text, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const String* name = slots_[at].name;
      if (name == nullptr || name == known) return at;
      if (name->hash() != hash) continue;
      if (case_ == NameCase::kIgnored ? absl::EqualsIgnoreCase(name->view(), text)
                                      : name->view() == text) {
        return at;
      }
    }
  }

  void Grow() {
    std::vector<Slot> old(slots_.empty() ? 8 : 2 * slots_.size());
    old.swap(slots_);
    for (Slot& slot : old) {
      if (slot.name == nullptr) continue;
      slots_[Probe(slot.name, slot.name->view(), slot.name->hash())] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  uint32_t size_ = 0;
  NameCase case_ = kCase;
};

}  // namespace hhfuzz
