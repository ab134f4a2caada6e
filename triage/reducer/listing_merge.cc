#include "triage/reducer/listing_merge.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "support/sequence_matching.h"

namespace hhfuzz::reduce {

ListingMerge::ListingMerge(absl::string_view base)
    : lines_(absl::StrSplit(base, '\n', absl::SkipEmpty())), is_removed_(lines_.size()) {}

void ListingMerge::AddVersion(absl::string_view version) {
  const std::vector<absl::string_view> lines = absl::StrSplit(version, '\n', absl::SkipEmpty());
  std::vector<uint32_t> matches = MatchLines(lines_, lines);
  matches.push_back(static_cast<uint32_t>(lines_.size()));
  // The lines of the base from `first` up to the next match are replaced by `inserted`.
  uint32_t first = 0;
  std::string inserted;
  for (size_t index = 0; index < matches.size(); ++index) {
    const uint32_t end = matches[index];
    if (end == kUnmatched) {
      absl::StrAppend(&inserted, lines[index], "\n");
      continue;
    }
    const auto replaced =
        std::ranges::subrange(is_removed_.begin() + first, is_removed_.begin() + end);
    if (inserted.empty() || !std::ranges::contains(replaced, true)) {
      std::fill(replaced.begin(), replaced.end(), true);
      if (!inserted.empty()) insertions_.try_emplace(first, inserted);
    }
    inserted.clear();
    first = end + 1;
  }
}

std::string ListingMerge::GetText() const {
  std::string text;
  for (size_t index = 0; index <= lines_.size(); ++index) {
    if (const auto found = insertions_.find(index); found != insertions_.end())
      text += found->second;
    if (index < lines_.size() && !is_removed_[index]) absl::StrAppend(&text, lines_[index], "\n");
  }
  return text;
}

}  // namespace hhfuzz::reduce
