#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace hhfuzz::gen {

// A list whose items have stable addresses. Clear() keeps the items allocated.
template <typename T>
class StableList {
 public:
  // Appends an item without resetting it: it keeps the value last stored at its index.
  T& AppendSlot() {
    if (size_ == items_.size()) items_.push_back(std::make_unique<T>());
    return *items_[size_++];
  }
  // Appends `item` and returns its index.
  uint32_t Add(const T& item) {
    AppendSlot() = item;
    return size_ - 1;
  }
  void RemoveLast() { --size_; }
  void Clear() { size_ = 0; }

  uint32_t size() const { return size_; }
  T& operator[](uint32_t index) { return *items_[index]; }
  const T& operator[](uint32_t index) const { return *items_[index]; }

 private:
  std::vector<std::unique_ptr<T>> items_;
  uint32_t size_ = 0;
};

}  // namespace hhfuzz::gen
