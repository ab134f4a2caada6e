#include "optimizer/types/arena.h"

#include <algorithm>

namespace hhfuzz::opt {
namespace {

constexpr size_t kChunkSize = size_t{64} << 10;
constexpr size_t kKeptChunks = 16;

}  // namespace

void Arena::Reset() {
  if (chunks_.size() > kKeptChunks) chunks_.resize(kKeptChunks);
  used_chunks_ = 0;
  remaining_ = 0;
}

void Arena::NextChunk(size_t bytes) {
  if (used_chunks_ == chunks_.size()) chunks_.emplace_back();
  Chunk& chunk = chunks_[used_chunks_++];
  if (chunk.size < bytes) {
    chunk.size = std::max(bytes, kChunkSize);
    // Not cleared, so that a small program touches few of its pages.
    chunk.bytes = std::make_unique_for_overwrite<std::byte[]>(chunk.size);
  }
  next_ = chunk.bytes.get();
  remaining_ = chunk.size;
}

}  // namespace hhfuzz::opt
