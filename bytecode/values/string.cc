#include "bytecode/values/string.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/match.h"

namespace hhfuzz {
namespace {

template <typename Word>
uint64_t Load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// All of a text of at most eight bytes, in one word.
uint64_t LoadShort(const char* bytes, size_t size) {
  if (size >= 4) return Load<uint32_t>(bytes) << 32 | Load<uint32_t>(bytes + size - 4);
  if (size == 0) return 0;
  return Load<uint8_t>(bytes) << 16 | Load<uint8_t>(bytes + size / 2) << 8 |
         Load<uint8_t>(bytes + size - 1);
}

uint64_t Mix(uint64_t state, uint64_t word) {
  // Bit 6 is set in every letter. Copying it onto bit 5 turns upper case into lower.
  word |= (word & 0x4040404040404040) >> 1;
  state = (state ^ word) * 0x9e3779b97f4a7c15;
  return state ^ (state >> 32);
}

}  // namespace

uint32_t HashText(absl::string_view text) {
  uint64_t state = text.size() * 0xff51afd7ed558ccd;
  for (; text.size() > 8; text.remove_prefix(8)) state = Mix(state, Load<uint64_t>(text.data()));
  state = Mix(state, LoadShort(text.data(), text.size()));
  const auto hash = static_cast<uint32_t>((state * 0xc4ceb9fe1a85ec53) >> 32);
  return hash != 0 ? hash : 1;
}

String* String::Allocate(Heap& heap, size_t size, size_t capacity) {
  capacity |= 15;  // With the NUL, this fills the cell's last granule.
  auto* string = static_cast<String*>(heap.Allocate(Kind::kString, sizeof(String) + capacity + 1));
  string->size_ = static_cast<uint32_t>(size);
  string->capacity_ = static_cast<uint32_t>(capacity);
  string->hash_ = 0;
  string->bytes()[size] = '\0';
  return string;
}

Value String::New(Heap& heap, absl::string_view text) {
  String* string = Allocate(heap, text.size(), text.size());
  std::ranges::copy(text, string->bytes());
  return Value::Adopt(string);
}

Value String::NewUninitialized(Heap& heap, size_t size) {
  return Value::Adopt(Allocate(heap, size, size));
}

void String::Append(Heap& heap, Value& string, absl::string_view text) {
  auto* old = static_cast<String*>(string.cell());
  const size_t size = old->size_ + text.size();
  if (string.is_sole_owner() && size <= old->capacity_) {
    std::ranges::copy(text, old->bytes() + old->size_);
    old->bytes()[size] = '\0';
    old->size_ = static_cast<uint32_t>(size);
    old->hash_ = 0;
    return;
  }
  String* grown = Allocate(heap, size, string.is_sole_owner() ? size + size / 2 : size);
  std::ranges::copy(text, std::copy_n(old->data(), old->size_, grown->bytes()));
  string = Value::Adopt(grown);
}

char* String::MutableBytes(Heap& heap, Value& string) {
  if (!string.is_sole_owner()) string = New(heap, string.as_string().view());
  auto* owned = static_cast<String*>(string.cell());
  owned->hash_ = 0;
  return owned->bytes();
}

bool String::EqualsIgnoringCase(const String& other) const {
  return this == &other || (hash() == other.hash() && absl::EqualsIgnoreCase(view(), other.view()));
}

}  // namespace hhfuzz
