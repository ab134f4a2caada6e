#include "bytecode/dialects/dialect.h"

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/text/scanner.h"

namespace hhfuzz::text {
namespace {

// Without a byte order mark, ASCII in UTF-16 has a NUL in every second byte.
bool IsUtf16(absl::string_view text) {
  if (absl::StartsWith(text, "\xff\xfe") || absl::StartsWith(text, "\xfe\xff")) return true;
  return text.size() >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) &&
         (text[1] == 0) == (text[3] == 0);
}

bool IsHackSource(absl::string_view start) {
  for (const char* opening : {"<?", "<<", "#!/", "function ", "namespace ", "use ", "class "}) {
    if (absl::StartsWith(start, opening)) return true;
  }
  return false;
}

// Returns the text after `marker` in each leading comment that has it.
std::vector<absl::string_view> MarkedValues(absl::string_view text, absl::string_view marker) {
  const absl::string_view key = absl::StripAsciiWhitespace(marker.substr(1));
  std::vector<absl::string_view> values;
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, "#")) break;
    line = absl::StripLeadingAsciiWhitespace(line);
    if (absl::StartsWithIgnoreCase(line, key)) {
      values.push_back(absl::StripAsciiWhitespace(line.substr(key.size())));
    }
  }
  return values;
}

ReadError ErrorAt(absl::string_view text, absl::string_view part, absl::string_view cause) {
  return {static_cast<uint32_t>(part.data() - text.data()), std::string(cause)};
}

}  // namespace

absl::string_view NameOf(Dialect dialect) {
  constexpr absl::string_view kNames[] = {"4.165", "2024", "2017", "2014", "2026", "hhfuzz"};
  return kNames[static_cast<size_t>(dialect)];
}

std::optional<ReadError> DetectNonListingFile(absl::string_view text) {
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(text);
  if (start.empty()) return ReadError{0, "the file is empty"};
  if (IsUtf16(text)) return ReadError{0, "the file is UTF-16 or UTF-32; save it as UTF-8"};
  if (IsHackSource(start)) {
    return ReadError{0, "this is Hack or PHP source; compile it to HHAS with 'hackc compile'"};
  }
  if (start[0] != '.' && start[0] != '#' && absl::StrContains(text.substr(0, 64), '\0')) {
    return ReadError{0, "the file is neither an HHAS listing nor a binary program of hhfuzz"};
  }
  // With CR line endings, the first comment would extend over the whole file.
  if (!absl::StrContains(text, '\n') && absl::StrContains(absl::StripAsciiWhitespace(text), '\r')) {
    return ReadError{0, "the file's lines end with CR alone; save it with LF or CRLF"};
  }
  return std::nullopt;
}

bool HasOldDialectSyntax(absl::string_view text) {
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripLeadingAsciiWhitespace(line);
    for (const char* start : {".main", ".strict", ".hh_file", ".try_fault", "FPush"}) {
      if (absl::StartsWith(line, start)) return true;
    }
  }
  return false;
}

std::optional<ReadError> ReadDialectMarker(absl::string_view text,
                                           std::optional<Dialect>& dialect) {
  const std::vector<absl::string_view> names = MarkedValues(text, kDialectMarker);
  if (names.empty()) return std::nullopt;
  for (const Dialect known : {Dialect::kHhfuzz, Dialect::k2026, Dialect::k2024, Dialect::k4165,
                              Dialect::k2017, Dialect::k2014}) {
    if (names.front() != NameOf(known)) continue;
    dialect = known;
    return std::nullopt;
  }
  return ErrorAt(text, names.front(),
                 absl::StrCat("unknown dialect ", QuoteToken(names.front()),
                              "; expected hhfuzz, 2026, 2024, 4.165, 2017 or 2014"));
}

std::optional<ReadError> ReadSemanticsMarker(absl::string_view text, const Semantics*& semantics) {
  const std::vector<absl::string_view> names = MarkedValues(text, kSemanticsMarker);
  if (names.empty()) return std::nullopt;
  semantics = FindSemantics(names.front());
  if (semantics != nullptr) return std::nullopt;
  return ErrorAt(text, names.front(),
                 absl::StrCat("unknown semantics ", QuoteToken(names.front()),
                              "; expected 2026, 2024 or 4.165"));
}

std::optional<ReadError> ReadOptionMarkers(absl::string_view text, RuntimeOptions& options) {
  for (const absl::string_view setting : MarkedValues(text, kOptionMarker)) {
    const absl::Status status = options.Set(setting);
    if (!status.ok()) return ErrorAt(text, setting, status.message());
  }
  return std::nullopt;
}

}  // namespace hhfuzz::text
