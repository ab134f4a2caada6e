#include "bytecode/ir/pool.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hhfuzz {
namespace {

bool IsNamed(const Value& value) {
  return value.is_string() || value.is_lazy_class() || value.kind() == Kind::kEnumClassLabel;
}

// The elements of a static array are interned, so their bit patterns identify them.
uint32_t HashStaticArray(const Array& array) {
  auto state = static_cast<uint64_t>(array.kind);
  const auto mix = [&state](const Value& part) {
    state = (state ^ static_cast<uint64_t>(part.as_int())) * 0x9e3779b97f4a7c15;
    state = (state ^ (state >> 32)) + static_cast<uint64_t>(part.kind());
  };
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (array.kind == Kind::kDict) mix(array.key_at(at));
    mix(array.value_at(at));
  }
  return static_cast<uint32_t>(state) | 0x80000000;
}

bool IsLiteralWithin(const Value& value, int depth, int64_t& elements_left) {
  if (!value.is_array()) {
    return value.is_null() || value.is_bool() || value.is_int() || value.is_double() ||
           IsNamed(value);
  }
  const Array& array = value.as_array();
  elements_left -= array.size();
  if (depth == kMaxLiteralDepth || elements_left < 0 || array.has_stale_next_key()) return false;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!IsLiteralWithin(array.value_at(at), depth + 1, elements_left)) return false;
  }
  return true;
}

}  // namespace

template <typename Matches>
uint32_t Pool::Table::Find(uint32_t hash, Matches matches) const {
  if (size_ == 0) return kAbsent;
  const size_t mask = entries_.size() - 1;
  for (size_t at = hash & mask; entries_[at].hash != 0; at = (at + 1) & mask) {
    if (entries_[at].hash == hash && matches(entries_[at].id)) return entries_[at].id;
  }
  return kAbsent;
}

void Pool::Table::StoreEntry(Entry entry) {
  const size_t mask = entries_.size() - 1;
  size_t at = entry.hash & mask;
  while (entries_[at].hash != 0) at = (at + 1) & mask;
  entries_[at] = entry;
}

void Pool::Table::Add(uint32_t hash, uint32_t id) {
  if (2 * ++size_ > entries_.size()) {
    std::vector<Entry> old(std::max<size_t>(64, 2 * entries_.size()));
    old.swap(entries_);
    for (const Entry entry : old) {
      if (entry.hash != 0) StoreEntry(entry);
    }
  }
  StoreEntry({hash, id});
}

void Pool::Table::Clear() {
  // One huge program must not make every later Clear() slow.
  constexpr size_t kMaxKept = 1024;
  if (size_ != 0) entries_.assign(std::min(entries_.size(), kMaxKept), Entry{});
  size_ = 0;
}

Pool::Pool(const Pool* base) : base_(base) {
  if (base != nullptr) {
    base_strings_ = base->string_count();
    base_arrays_ = base->array_count();
  }
  Reset();
}

void Pool::Reset() {
  heap_.Reset();
  strings_.clear();
  arrays_.clear();
  string_table_.Clear();
  array_table_.Clear();
  if (base_ != nullptr) return;
  AddString("");  // kNone, which no search finds.
  Intern("");
}

StringId Pool::AddString(absl::string_view text) {
  const Value value = String::New(heap_, text);
  static_cast<void>(value.as_string().hash());
  ++value.cell()->references;
  value.cell()->is_static = true;
  strings_.push_back(&value.as_string());
  return static_cast<StringId>(string_count() - 1);
}

StringId Pool::Find(absl::string_view text) const { return Find(text, HashText(text)); }

StringId Pool::Find(absl::string_view text, uint32_t hash) const {
  for (const Pool* pool = this; pool != nullptr; pool = pool->base_) {
    const uint32_t id = pool->string_table_.Find(hash, [pool, text](uint32_t candidate) {
      return pool->strings_[candidate - pool->base_strings_]->view() == text;
    });
    if (id != Table::kAbsent) return static_cast<StringId>(id);
  }
  return StringId::kNone;
}

StringId Pool::Intern(absl::string_view text) { return Intern(text, HashText(text)); }

StringId Pool::Intern(absl::string_view text, uint32_t hash) {
  StringId id = Find(text, hash);
  if (id != StringId::kNone) return id;
  id = AddString(text);
  string_table_.Add(hash, static_cast<uint32_t>(id));
  return id;
}

bool Pool::Owns(const Cell& cell) const {
  return cell.is_static && (cell.heap == &heap_ || (base_ != nullptr && base_->Owns(cell)));
}

const String& Pool::StaticString(const String& text) {
  return Owns(text) && text.size() != 0 ? text : string(Intern(text.view(), text.hash()));
}

uint32_t Pool::FindArray(const Array& contents, uint32_t hash) const {
  for (const Pool* pool = this; pool != nullptr; pool = pool->base_) {
    const uint32_t id = pool->array_table_.Find(hash, [pool, &contents](uint32_t candidate) {
      return Identical(Value::Of(pool->array(static_cast<ArrayId>(candidate))),
                       Value::Of(contents));
    });
    if (id != Table::kAbsent) return id;
  }
  return Table::kAbsent;
}

ArrayId Pool::InternArray(const Value& array) {
  const Array& source = array.as_array();
  if (Owns(source)) return static_cast<ArrayId>(FindArray(source, HashStaticArray(source)));

  Value static_copy = Array::New(heap_, source.kind, source.size());
  Array::SetLegacyMark(heap_, static_copy, source.has_legacy_mark());
  for (uint32_t at = source.first(); at != source.end(); at = source.next(at)) {
    Value element = MakeStatic(source.value_at(at));
    if (static_copy.is_dict()) {
      Array::Set(heap_, static_copy, MakeStatic(source.key_at(at)), std::move(element));
    } else {
      Array::Append(heap_, static_copy, std::move(element));
    }
  }
  const uint32_t hash = HashStaticArray(static_copy.as_array());
  uint32_t id = FindArray(static_copy.as_array(), hash);
  if (id == Table::kAbsent) {
    ++static_copy.cell()->references;
    static_copy.cell()->is_static = true;
    id = array_count();
    arrays_.push_back(&static_copy.as_array());
    array_table_.Add(hash, id);
  }
  return static_cast<ArrayId>(id);
}

Value Pool::MakeStatic(const Value& value) {
  if (value.is_array()) {
    return Value::Of(Owns(*value.cell()) ? value.as_array() : array(InternArray(value)));
  }
  if (value.is_double() && std::isnan(value.as_double())) {
    return Value::Double(std::numeric_limits<double>::quiet_NaN());
  }
  if (!IsNamed(value)) return value;
  const String& name = StaticString(value.as_string());
  if (value.is_string()) return Value::Of(name);
  return value.is_lazy_class() ? Value::LazyClass(name) : Value::EnumClassLabel(name);
}

bool IsLiteral(const Value& value) {
  int64_t elements_left = kMaxLiteralElements;
  return IsLiteralWithin(value, 0, elements_left);
}

}  // namespace hhfuzz
