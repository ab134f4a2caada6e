#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/ids.h"
#include "bytecode/values/array.h"
#include "bytecode/values/heap.h"
#include "bytecode/values/string.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// The names and literals of a program, each stored once as a static value. A pool only grows, so
// a program shares it with its optimized form. It is layered over a base, usually the library's,
// whose ids are valid here too; the base must outlive it and must no longer grow.
//
// Ids follow the order of insertion, so nothing printed or encoded may depend on them.
class Pool {
 public:
  explicit Pool(const Pool* base = nullptr);

  // Removes all entries but those of the base, and keeps the memory for reuse.
  void Reset();

  StringId Intern(absl::string_view text);
  // kNone if the text has not been interned.
  StringId Find(absl::string_view text) const;
  // `array` must satisfy IsLiteral(). Identical() arrays get one id.
  ArrayId InternArray(const Value& array);
  // Returns the static copy of `value`, which must satisfy IsLiteral() or be Uninit.
  Value MakeStatic(const Value& value);

  // kNone reads as the empty string.
  const String& string(StringId id) const {
    const auto index = static_cast<uint32_t>(id);
    return index < base_strings_ ? base_->string(id) : *strings_[index - base_strings_];
  }
  absl::string_view text(StringId id) const { return string(id).view(); }
  const Array& array(ArrayId id) const {
    const auto index = static_cast<uint32_t>(id);
    return index < base_arrays_ ? base_->array(id) : *arrays_[index - base_arrays_];
  }
  // Ids are dense, and less than these counts.
  uint32_t string_count() const { return base_strings_ + static_cast<uint32_t>(strings_.size()); }
  uint32_t array_count() const { return base_arrays_ + static_cast<uint32_t>(arrays_.size()); }

 private:
  // An open-addressed table of this pool's own ids. An empty entry has hash 0.
  class Table {
   public:
    static constexpr uint32_t kAbsent = ~uint32_t{0};

    template <typename Matches>
    uint32_t Find(uint32_t hash, Matches matches) const;
    void Add(uint32_t hash, uint32_t id);
    void Clear();

   private:
    struct Entry {
      uint32_t hash;
      uint32_t id;
    };
    void StoreEntry(Entry entry);

    std::vector<Entry> entries_;
    size_t size_ = 0;
  };

  StringId Find(absl::string_view text, uint32_t hash) const;
  StringId Intern(absl::string_view text, uint32_t hash);
  StringId AddString(absl::string_view text);
  const String& StaticString(const String& text);
  // `contents` holds only this pool's static values.
  uint32_t FindArray(const Array& contents, uint32_t hash) const;
  bool Owns(const Cell& cell) const;

  const Pool* base_;
  uint32_t base_strings_ = 0;
  uint32_t base_arrays_ = 0;
  Heap heap_;
  std::vector<const String*> strings_;
  std::vector<const Array*> arrays_;
  Table string_table_;
  Table array_table_;
};

inline constexpr int kMaxLiteralDepth = 2048;
inline constexpr int kMaxLiteralElements = 1 << 22;

// Whether a listing can spell the value: null, a bool, number, string, lazy class or label, or an
// array of those that is nested at most kMaxLiteralDepth deep and has at most kMaxLiteralElements
// in all. A dict whose next_key() shows that a key was removed has no spelling.
bool IsLiteral(const Value& value);

}  // namespace hhfuzz
