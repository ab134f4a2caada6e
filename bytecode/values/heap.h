#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <vector>

#include "absl/base/config.h"

namespace hhfuzz {

class Heap;

enum class Kind : uint8_t {
  kUninit,
  kNull,
  kBool,
  kInt,
  kDouble,
  kString,
  kVec,
  kDict,
  kKeyset,
  kObject,
  kClass,
  kLazyClass,
  kFunc,
  kClsMeth,
  kRFunc,
  kRClsMeth,
  kEnumClassLabel,
  // Not a Hack value: the result of an operation that has reported a failure to its Host.
  kFailed,
};

// The header of everything that lives in a Heap.
struct Cell {
  uint32_t references;
  Kind kind;
  // A literal: never counted, changed or freed, and all that it holds is static too.
  bool is_static;
  uint8_t size_class;
  uint8_t flags;  // Each kind of cell defines its own.
  Heap* heap;
};

// Memory for the values of one run, or for the literals of one pool. Reset() frees all of it at
// once, cycles included, and keeps the first chunks for the next run. Free memory is poisoned under
// AddressSanitizer.
//
// The heap also holds the step counter, so that one test in the evaluator's loop covers both
// budgets. Allocate() never fails: past the memory limit it exhausts the step counter. Code that is
// about to allocate an amount that the program chose calls HasCapacityFor() first.
class Heap {
 public:
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // No counted Value of this heap may be used or destroyed afterwards.
  void Reset(int64_t memory_limit = kUnlimited, int64_t step_limit = kUnlimited);

  // Returns a cell of at least `bytes`, header included, with one reference. Large cells are
  // charged to the step counter, since filling them takes time.
  Cell* Allocate(Kind kind, size_t bytes) {
    const size_t size_class = (bytes + kGranule - 1) / kGranule;
    void* memory = size_class < kSizeClasses ? TakeSmall(size_class) : TakeLarge(bytes);
    const auto stored_class = static_cast<uint8_t>(size_class < kSizeClasses ? size_class : 0);
    return new (memory) Cell{1, kind, false, stored_class, 0, this};
  }
  // Frees a cell that has lost its last reference, and releases what it holds. Uses bounded
  // native stack however deep the value is.
  void Destroy(Cell* cell);
  // Frees a cell whose contents have been moved elsewhere.
  void Free(Cell* cell);

  bool HasCapacityFor(uint64_t bytes) const {
    return bytes_left_ >= 0 && bytes <= static_cast<uint64_t>(bytes_left_);
  }
  bool out_of_memory() const { return out_of_memory_; }

  // Both return false once the step budget is exhausted.
  bool Step() { return --steps_left_ >= 0; }
  bool Charge(int64_t steps) { return (steps_left_ -= steps) >= 0; }
  int64_t steps_left() const { return steps_left_; }

  // Copying or scanning this many bytes counts as one step.
  static constexpr int64_t kBytesPerStep = 64;

 private:
  static constexpr size_t kGranule = 16;
  // A small cell's class is its size in granules. Class 0 marks a large cell.
  static constexpr size_t kSizeClasses = 65;

  struct FreeCell {
    FreeCell* next;
  };
  struct LargeHeader;

  void* TakeSmall(size_t size_class) {
    const size_t bytes = size_class * kGranule;
    if (FreeCell* cell = free_lists_[size_class]) {
      Unpoison(cell, bytes);
      free_lists_[size_class] = cell->next;
      return cell;
    }
    if (static_cast<size_t>(chunk_end_ - next_) < bytes) StartChunk();
    char* memory = next_;
    next_ += bytes;
    Unpoison(memory, bytes);
    return memory;
  }
  void* TakeLarge(size_t bytes);
  void StartChunk();
  void ChargeMemory(size_t bytes);
  void ReleaseAll(size_t kept_chunks);

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  static void Poison(void* memory, size_t bytes);
  static void Unpoison(void* memory, size_t bytes);
#else
  static void Poison(void* /*memory*/, size_t /*bytes*/) {}
  static void Unpoison(void* /*memory*/, size_t /*bytes*/) {}
#endif

  int64_t steps_left_ = kUnlimited;
  // Counts the chunks that this run has started, never those kept from an earlier one.
  int64_t bytes_left_ = kUnlimited;
  char* next_ = nullptr;
  char* chunk_end_ = nullptr;
  bool out_of_memory_ = false;
  uint8_t destroy_depth_ = 0;
  std::array<FreeCell*, kSizeClasses> free_lists_{};
  std::vector<char*> chunks_;
  size_t chunks_started_ = 0;
  LargeHeader* large_cells_ = nullptr;
  // Cells whose destruction is deferred, because they are too deep for Destroy() to recurse into.
  std::vector<Cell*> deferred_cells_;
};

}  // namespace hhfuzz
