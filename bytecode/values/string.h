#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// Ignores ASCII case, so that one cached hash serves both array keys and the names of functions
// and classes. Never zero, and the same in every process.
uint32_t HashText(absl::string_view text);

// A byte string. The bytes follow the header, and a NUL follows them.
class String : public Cell {
 public:
  static constexpr uint64_t kMaxSize = 0x7fffffff - 16;

  // The size must not exceed kMaxSize. Host::NewString() checks that, and the memory budget.
  static Value New(Heap& heap, absl::string_view text);
  // The caller fills the bytes, through MutableBytes().
  static Value NewUninitialized(Heap& heap, size_t size);
  // Copies `string` first unless it is the sole owner. Append() takes amortized linear time, and
  // `text` may be a part of the string.
  static void Append(Heap& heap, Value& string, absl::string_view text);
  static char* MutableBytes(Heap& heap, Value& string);

  uint32_t size() const { return size_; }
  const char* data() const { return reinterpret_cast<const char*>(this + 1); }
  absl::string_view view() const { return {data(), size_}; }
  uint32_t hash() const { return hash_ != 0 ? hash_ : hash_ = HashText(view()); }

  bool Equals(const String& other) const { return this == &other || view() == other.view(); }
  bool EqualsIgnoringCase(const String& other) const;

 private:
  static String* Allocate(Heap& heap, size_t size, size_t capacity);
  char* bytes() { return reinterpret_cast<char*>(this + 1); }

  uint32_t size_;
  uint32_t capacity_;
  mutable uint32_t hash_;  // Always set in a static string, which is therefore never written.
};

}  // namespace hhfuzz
