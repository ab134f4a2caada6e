#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/name_map.h"
#include "optimizer/types/class_info.h"

namespace hhfuzz::opt {

// The methods, properties or constants of one hierarchy, grouped by name. Each group is in the
// preorder of its classes, so the overrides below a class are adjacent, and a lookup takes a
// binary search however deep the hierarchy is.
template <typename Member, NameCase kCase>
class MemberTable {
 public:
  static constexpr uint32_t kNone = ~uint32_t{0};
  struct Entry {
    const ClassInfo* cls;
    Member* member;  // Null if nothing is known but that the class has it.
    uint32_t group;
    uint32_t inherited;  // The index in its group of the entry that it overrides.
    bool imported;       // From a trait.
  };
  using Group = absl::Span<const Entry>;

  void Clear() {
    groups_.Clear();
    added_.clear();
    ranges_.clear();
  }

  // Classes must come in preorder, and a class's own members before those of its traits. Of
  // two from traits nothing is known, unless `may_be_hidden` says that the earlier one wins.
  void Add(const String& name, const ClassInfo& cls, Member* member, bool imported,
           bool may_be_hidden = false) {
    uint32_t& number = groups_[name];
    if (number == 0) {
      ranges_.emplace_back();
      number = static_cast<uint32_t>(ranges_.size());
    }
    Range& range = ranges_[number - 1];
    if (range.size != 0 && added_[range.last_added].cls == &cls) {
      Entry& earlier = added_[range.last_added];
      if (earlier.imported && !may_be_hidden) earlier.member = nullptr;
      return;
    }
    range.last_added = static_cast<uint32_t>(added_.size());
    ++range.size;
    added_.push_back({&cls, member, number - 1, kNone, imported});
  }

  void Finish() {
    uint32_t begin = 0;
    for (Range& range : ranges_) {
      range.begin = begin;
      begin += std::exchange(range.size, 0);
    }
    entries_.resize(added_.size());
    for (Entry entry : added_) {
      Range& range = ranges_[entry.group];
      const Group earlier(entries_.data() + range.begin, range.size);
      entry.inherited = Enclosing(earlier, range.size - 1, *entry.cls);
      entries_[range.begin + range.size++] = entry;
    }
  }

  Group Named(const String& name) const {
    const uint32_t* number = groups_.Find(name);
    if (number == nullptr) return {};
    return {entries_.data() + ranges_[*number - 1].begin, ranges_[*number - 1].size};
  }

  // The entry that `cls` declares or inherits from a parent of this hierarchy, or null.
  static const Entry* Visible(Group group, const ClassInfo& cls) {
    const uint32_t index = Enclosing(group, CountBefore(group, cls.first + 1) - 1, cls);
    return index == kNone ? nullptr : &group[index];
  }
  // The entries of the descendants of `cls`.
  static Group Below(Group group, const ClassInfo& cls) {
    const uint32_t begin = CountBefore(group, cls.first + 1);
    return group.subspan(begin, CountBefore(group, cls.last) - begin);
  }

 private:
  struct Range {
    uint32_t begin = 0;
    uint32_t size = 0;
    uint32_t last_added = 0;
  };

  static uint32_t CountBefore(Group group, uint32_t number) {
    const auto* end = std::partition_point(
        group.begin(), group.end(), [number](const Entry& e) { return e.cls->first < number; });
    return static_cast<uint32_t>(end - group.begin());
  }
  static uint32_t Enclosing(Group group, uint32_t index, const ClassInfo& cls) {
    while (index != kNone && !cls.Extends(*group[index].cls)) index = group[index].inherited;
    return index;
  }

  NameMap<uint32_t, kCase> groups_;  // Each group's index in `ranges_`, plus one.
  std::vector<Entry> added_;
  std::vector<Entry> entries_;
  std::vector<Range> ranges_;
};

}  // namespace hhfuzz::opt
