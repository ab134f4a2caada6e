#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/types/span.h"

namespace hhfuzz::opt {

// Memory that is all released at once, and then reused.
class Arena {
 public:
  void Reset();

  template <typename T>
  T* New(const T& value) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    return std::construct_at(static_cast<T*>(Allocate(sizeof(T))), value);
  }
  template <typename T>
  absl::Span<T> Copy(absl::Span<const T> values) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    T* copy = static_cast<T*>(Allocate(values.size() * sizeof(T)));  // NOLINT(*-sizeof-expression)
    std::uninitialized_copy(values.begin(), values.end(), copy);
    return {copy, values.size()};
  }

 private:
  static constexpr size_t kAlignment = 8;

  void* Allocate(size_t bytes) {
    bytes = (bytes + kAlignment - 1) & ~(kAlignment - 1);
    if (bytes > remaining_) NextChunk(bytes);
    remaining_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }
  void NextChunk(size_t bytes);

  struct Chunk {
    std::unique_ptr<std::byte[]> bytes;
    size_t size = 0;
  };

  std::vector<Chunk> chunks_;
  size_t used_chunks_ = 0;
  std::byte* next_ = nullptr;
  size_t remaining_ = 0;
};

}  // namespace hhfuzz::opt
