#include "bytecode/library/strings/bytes.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace hhfuzz {
namespace {

absl::string_view RangeError(absl::string_view list, size_t dots) {
  if (dots == 0) return "Invalid '..'-range, missing left of '..'";
  if (dots + 2 >= list.size()) return "Invalid '..'-range, missing right of '..'";
  const bool falls = static_cast<uint8_t>(list[dots - 1]) > static_cast<uint8_t>(list[dots + 2]);
  return falls ? "'..'-range needs to be incrementing" : "Invalid '..'-range";
}

}  // namespace

Value WarnAndGiveFalse(Host& host, absl::string_view message) {
  HH_DO(host.Raise(Severity::kWarning, message));
  return Value::Bool(false);
}

size_t Search(absl::string_view text, absl::string_view search_string, size_t from) {
  const void* found =
      memmem(text.data() + from, text.size() - from, search_string.data(), search_string.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : kNowhere;
}

size_t SearchBackwards(absl::string_view text, absl::string_view search_string, int64_t offset) {
  if (offset < 0) text.remove_suffix(-std::min<int64_t>(offset + std::ssize(search_string), 0));
  const absl::string_view tail = text.substr(std::max<int64_t>(offset, 0));
  const size_t distance = Search(std::string(tail.rbegin(), tail.rend()),
                                 std::string(search_string.rbegin(), search_string.rend()), 0);
  return distance == kNowhere ? kNowhere : text.size() - distance - search_string.size();
}

bool AppendSubstring(Host& host, Value& vec, absl::string_view substring) {
  HH_TRY(string, host.NewString(substring));
  Array::Append(host.heap(), vec, std::move(string));
  return host.Charge(1);
}

bool AppendText(Host& host, Value& string, absl::string_view text) {
  HH_DO(host.ReserveString(string.as_string().size() + text.size()));
  String::Append(host.heap(), string, text);
  return true;
}

void Fill(char* bytes, size_t count, absl::string_view pattern) {
  for (size_t at = 0; at < count; at += pattern.size()) pattern.copy(bytes + at, count - at);
}

Value CompareBytes(Host& host, absl::string_view left, absl::string_view right) {
  const size_t common = std::min(left.size(), right.size());
  HH_DO(host.ChargeBytes(common));
  const int order = left.substr(0, common).compare(right.substr(0, common));
  if (order == 0) return Value::Int(std::ssize(left) - std::ssize(right));
  return Value::Int(order < 0 ? -1 : 1);
}

Value CompareBytesIgnoringCase(Host& host, absl::string_view left, absl::string_view right) {
  const size_t common = std::min(left.size(), right.size());
  HH_DO(host.ChargeBytes(common));
  const auto lower = [](char byte) {
    return static_cast<unsigned char>(absl::ascii_tolower(byte));
  };
  for (size_t i = 0; i < common; ++i) {
    if (lower(left[i]) != lower(right[i])) return Value::Int(lower(left[i]) - lower(right[i]));
  }
  return Value::Int(std::clamp<int64_t>(std::ssize(left) - std::ssize(right), -1, 1));
}

Result<std::bitset<256>> ParseByteList(Host& host, absl::string_view list) {
  std::bitset<256> bytes;
  const auto byte_at = [list](size_t at) -> size_t { return static_cast<uint8_t>(list[at]); };
  for (size_t at = 0; at < list.size(); ++at) {
    if (at + 3 < list.size() && list.substr(at + 1, 2) == ".." && byte_at(at + 3) >= byte_at(at)) {
      for (size_t byte = byte_at(at); byte <= byte_at(at + 3); ++byte) bytes.set(byte);
      at += 3;
    } else if (list.substr(at, 2) == "..") {
      HH_DO(host.Raise(Severity::kWarning,
                       absl::StrCat("Invalid argument: charlist: ", RangeError(list, at))));
    } else {
      bytes.set(byte_at(at));
    }
  }
  return bytes;
}

Value TrimBytes(Host& host, absl::string_view text, absl::string_view list, bool trims_front,
                bool trims_back) {
  HH_DO(host.ChargeBytes(text.size() + list.size()));
  HH_TRY(bytes, ParseByteList(host, list));
  const auto is_trimmed = [&bytes](char byte) { return (*bytes)[static_cast<uint8_t>(byte)]; };
  while (trims_front && !text.empty() && is_trimmed(text.front())) text.remove_prefix(1);
  while (trims_back && !text.empty() && is_trimmed(text.back())) text.remove_suffix(1);
  return host.NewString(text);
}

Value ReplaceSubstrings(Host& host, absl::string_view text, absl::string_view searched_text,
                        absl::Span<const Replacement> replacements) {
  HH_DO(host.ChargeBytes(text.size() * replacements.size()));
  // The next match of each search string, which is sought again only once it has been passed.
  std::vector<size_t> matches;
  for (const Replacement& entry : replacements) {
    matches.push_back(Search(searched_text, entry.search_string, 0));
  }
  HH_TRY(result, host.NewString(""));
  for (size_t start = 0;;) {
    const Replacement* best = nullptr;
    size_t found = kNowhere;
    for (size_t i = 0; i < replacements.size(); ++i) {
      const absl::string_view search_string = replacements[i].search_string;
      if (matches[i] < start) {
        HH_DO(host.ChargeBytes(search_string.size()));
        matches[i] = Search(searched_text, search_string, start);
      }
      if (matches[i] < found || (best != nullptr && matches[i] == found &&
                                 search_string.size() > best->search_string.size())) {
        found = matches[i];
        best = &replacements[i];
      }
    }
    HH_DO(host.Charge(std::ssize(replacements)) &&
          AppendText(host, result, text.substr(start, found - start)));
    if (best == nullptr) return result;
    HH_DO(AppendText(host, result, best->replacement));
    start = found + best->search_string.size();
  }
}

}  // namespace hhfuzz
