#include "bytecode/values/heap.h"

#include <algorithm>
#include <memory>

#include "bytecode/values/array.h"
#include "bytecode/values/object.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace hhfuzz {
namespace {

// Chunks double from 8 KiB to 256 KiB, so that a corpus can keep thousands of small pools.
constexpr size_t kGrowingChunks = 6;
size_t ChunkBytes(size_t index) { return size_t{8192} << std::min(index, kGrowingChunks - 1); }

}  // namespace

// Precedes a large cell, and links it to the others so that Reset() finds it.
struct alignas(16) Heap::LargeHeader {
  LargeHeader* previous;
  LargeHeader* next;
  size_t bytes;
};

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
void Heap::Poison(void* memory, size_t bytes) { ASAN_POISON_MEMORY_REGION(memory, bytes); }
void Heap::Unpoison(void* memory, size_t bytes) { ASAN_UNPOISON_MEMORY_REGION(memory, bytes); }
#endif

Heap::Heap() = default;

Heap::~Heap() { ReleaseAll(0); }

void Heap::Reset(int64_t memory_limit, int64_t step_limit) {
  ReleaseAll(kGrowingChunks);
  for (size_t i = 0; i < std::min(chunks_started_, chunks_.size()); ++i) {
    Poison(chunks_[i], ChunkBytes(i));
  }
  chunks_started_ = 0;
  next_ = chunk_end_ = nullptr;
  free_lists_.fill(nullptr);
  bytes_left_ = memory_limit;
  steps_left_ = step_limit;
  out_of_memory_ = false;
}

void Heap::ReleaseAll(size_t kept_chunks) {
  while (large_cells_ != nullptr) {
    ::operator delete(std::exchange(large_cells_, large_cells_->next));
  }
  for (; chunks_.size() > kept_chunks; chunks_.pop_back()) ::operator delete(chunks_.back());
}

void Heap::ChargeMemory(size_t bytes) {
  bytes_left_ -= static_cast<int64_t>(bytes);
  if (bytes_left_ >= 0) return;
  out_of_memory_ = true;
  steps_left_ = -1;
}

void Heap::StartChunk() {
  const size_t bytes = ChunkBytes(chunks_started_);
  if (chunks_started_ == chunks_.size()) {
    chunks_.push_back(static_cast<char*>(::operator new(bytes)));
    Poison(chunks_.back(), bytes);
  }
  next_ = chunks_[chunks_started_++];
  chunk_end_ = next_ + bytes;
  ChargeMemory(bytes);
}

void* Heap::TakeLarge(size_t bytes) {
  steps_left_ -= static_cast<int64_t>(bytes) / kBytesPerStep;
  ChargeMemory(bytes);
  auto* header =
      new (::operator new(sizeof(LargeHeader) + bytes)) LargeHeader{nullptr, large_cells_, bytes};
  if (large_cells_ != nullptr) large_cells_->previous = header;
  large_cells_ = header;
  return header + 1;
}

void Heap::Free(Cell* cell) {
  if (const size_t size_class = cell->size_class; size_class != 0) {
    free_lists_[size_class] = new (cell) FreeCell{free_lists_[size_class]};
    Poison(cell, size_class * kGranule);
    return;
  }
  LargeHeader* header = reinterpret_cast<LargeHeader*>(cell) - 1;
  (header->previous != nullptr ? header->previous->next : large_cells_) = header->next;
  if (header->next != nullptr) header->next->previous = header->previous;
  bytes_left_ += static_cast<int64_t>(header->bytes);
  ::operator delete(header);
}

void Heap::Destroy(Cell* cell) {
  if (cell->kind == Kind::kString) return Free(cell);
  constexpr uint8_t kMaxDepth = 64;
  if (destroy_depth_ == kMaxDepth) return deferred_cells_.push_back(cell);
  ++destroy_depth_;
  while (true) {
    // Parts go in the reverse of the order in which they are usually made, which leaves the free
    // lists in the order of their addresses.
    if (cell->kind >= Kind::kVec && cell->kind <= Kind::kKeyset) {
      auto* array = static_cast<Array*>(cell);
      const absl::Span<Value> slots(array->slots(), array->used_ * array->stride());
      std::destroy(slots.rbegin(), slots.rend());
    } else {
      auto* object = static_cast<Object*>(cell);
      std::destroy_at(&object->dynamic_properties());
      std::destroy(object->slots().rbegin(), object->slots().rend());
    }
    Free(cell);
    if (destroy_depth_ > 1 || deferred_cells_.empty()) break;
    cell = deferred_cells_.back();
    deferred_cells_.pop_back();
  }
  --destroy_depth_;
}

}  // namespace hhfuzz
