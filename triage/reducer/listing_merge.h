#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace hhfuzz::reduce {

// Combines several edited versions of one text, line by line. A removed line stays removed, and of
// two replacements of a line the first is kept. The result need not be a valid listing.
class ListingMerge {
 public:
  // `base` must outlive this.
  explicit ListingMerge(absl::string_view base);

  void AddVersion(absl::string_view version);
  std::string GetText() const;

 private:
  std::vector<absl::string_view> lines_;
  std::vector<bool> is_removed_;
  std::map<size_t, std::string> insertions_;  // By the line that each precedes.
};

}  // namespace hhfuzz::reduce
