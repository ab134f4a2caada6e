#include "bytecode/library/arrays/sorter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"

namespace hhfuzz {
namespace {

// Quicksort around a median, with insertion for short runs. All ranges are half-open.
class Sorter {
 public:
  Sorter(absl::Span<uint32_t> items, IsAfter is_after) : items_(items), is_after_(is_after) {}

  bool failed() const { return failed_; }

  // Recurses only into the smaller part, so the depth is logarithmic.
  void Sort(size_t begin, size_t end) {
    while (end - begin > kMaxInserted && !failed_) {
      const size_t split = Partition(begin, end);
      if (split - begin < end - split - 1) {
        Sort(std::exchange(begin, split + 1), split);
      } else {
        Sort(split + 1, std::exchange(end, split));
      }
    }
    for (size_t item = begin + 1; item < end && !failed_; ++item) Insert(begin, item);
  }

 private:
  static constexpr size_t kMaxInserted = 16;
  static constexpr size_t kMinForDoubleSteps = 6;
  static constexpr size_t kMinForFiveSamples = 1000;

  bool After(size_t first, size_t second) {
    if (failed_) return false;
    const Result<bool> after = is_after_(items_[first], items_[second]);
    failed_ = after.failed();
    return *after;
  }
  bool SwapIfAfter(size_t first, size_t second) {
    if (!After(first, second)) return false;
    std::swap(items_[first], items_[second]);
    return true;
  }

  // Moves `item` into the sorted run before it.
  void Insert(size_t begin, size_t item) {
    if (!After(item - 1, item)) return;
    size_t position = item - 1;
    if (item - begin >= kMinForDoubleSteps) {
      while (position >= begin + 2 && After(position - 2, item)) position -= 2;
      if (position > begin && After(position - 1, item)) --position;
    } else {
      while (position > begin && After(position - 1, item)) --position;
    }
    std::rotate(items_.begin() + position, items_.begin() + item, items_.begin() + item + 1);
  }

  // Sorts three or more scattered items among themselves.
  void SortSamples(absl::Span<const size_t> at) {
    if (!After(at[0], at[1])) {
      if (SwapIfAfter(at[1], at[2])) SwapIfAfter(at[0], at[1]);
    } else if (After(at[1], at[2])) {
      std::swap(items_[at[0]], items_[at[2]]);
    } else {
      std::swap(items_[at[0]], items_[at[1]]);
      SwapIfAfter(at[1], at[2]);
    }
    for (size_t next = 3; next < at.size(); ++next) {
      for (size_t i = next; i > 0 && SwapIfAfter(at[i - 1], at[i]);) --i;
    }
  }

  // Returns the final index of the pivot.
  size_t Partition(size_t begin, size_t end) {
    const size_t half = (end - begin) / 2;
    const size_t middle = begin + half;
    if (end - begin >= kMinForFiveSamples) {
      SortSamples({begin, begin + half / 2, middle, middle + half / 2, end - 1});
    } else {
      SortSamples({begin, middle, end - 1});
    }
    const size_t pivot = begin + 1;
    std::swap(items_[pivot], items_[middle]);

    // Items before `low` and from `high` on are already partitioned.
    size_t low = begin + 2;
    size_t high = end - 1;
    while (low < high) {
      if (After(pivot, low)) {
        ++low;
        continue;
      }
      do {
        --high;
      } while (high > low && After(high, pivot));
      if (high > low) std::swap(items_[low++], items_[high]);
    }
    std::swap(items_[pivot], items_[low - 1]);
    return low - 1;
  }

  absl::Span<uint32_t> items_;
  IsAfter is_after_;
  bool failed_ = false;
};

absl::string_view TakeDigits(absl::string_view& text) {
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// A leading zero makes both runs of digits fractions.
int CompareDigits(absl::string_view left, absl::string_view right) {
  const bool fractional = left.front() == '0' || right.front() == '0';
  if (fractional || left.size() == right.size()) return left.compare(right);
  return left.size() < right.size() ? -1 : 1;
}

// As a signed byte, and 0 at the end.
int TakeCharacter(absl::string_view& text, bool ignore_case) {
  if (text.empty()) return 0;
  const char c = ignore_case ? absl::ascii_toupper(text.front()) : text.front();
  text.remove_prefix(1);
  return static_cast<signed char>(c);
}

}  // namespace

bool SortLikeHhvm(absl::Span<uint32_t> items, IsAfter is_after) {
  Sorter sorter(items, is_after);
  sorter.Sort(0, items.size());
  return !sorter.failed();
}

bool SortLikePhp(absl::Span<uint32_t> items, ThreeWayOrder order) {
  // Both ends of a range are inclusive. The smaller part of a partition is sorted first.
  std::vector<std::pair<int64_t, int64_t>> pending = {{0, std::ssize(items) - 1}};
  while (!pending.empty()) {
    const auto [begin, end] = pending.back();
    pending.pop_back();
    if (begin >= end) continue;
    std::swap(items[begin], items[begin + (end - begin) / 2]);
    int64_t low = begin + 1;
    int64_t high = end;
    while (true) {
      for (; low < high; ++low) {
        HH_TRY(pivot_order, order(items[begin], items[low]));
        if (*pivot_order <= 0) break;
      }
      for (; high >= low; --high) {
        HH_TRY(item_order, order(items[high], items[begin]));
        if (*item_order <= 0) break;
      }
      if (low >= high) break;
      std::swap(items[low++], items[high--]);
    }
    std::swap(items[begin], items[high]);
    const std::pair left(begin, high - 1);
    const std::pair right(high + 1, end);
    const bool is_left_smaller = high - begin <= end - high;
    pending.push_back(is_left_smaller ? right : left);
    pending.push_back(is_left_smaller ? left : right);
  }
  return true;
}

std::vector<uint32_t> ListPositions(const Array& array) {
  std::vector<uint32_t> positions;
  positions.reserve(array.size());
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) positions.push_back(at);
  return positions;
}

int CompareNaturally(absl::string_view left, absl::string_view right, bool ignore_case) {
  const auto at_digit = [](absl::string_view text) {
    return !text.empty() && absl::ascii_isdigit(text.front());
  };
  while (!left.empty() && !right.empty()) {
    left = absl::StripLeadingAsciiWhitespace(left);
    right = absl::StripLeadingAsciiWhitespace(right);
    if (at_digit(left) && at_digit(right)) {
      if (const int order = CompareDigits(TakeDigits(left), TakeDigits(right)); order != 0) {
        return order;
      }
    }
    const int order = TakeCharacter(left, ignore_case) - TakeCharacter(right, ignore_case);
    if (order != 0) return order;
  }
  return static_cast<int>(!left.empty()) - static_cast<int>(!right.empty());
}

}  // namespace hhfuzz
