#include "oracle/findings/known_findings.h"

#include "absl/strings/ascii.h"
#include "bytecode/program_files.h"
#include "support/status_macros.h"

namespace hhfuzz {

absl::StatusOr<KnownFindings> KnownFindings::Read(const std::string& path) {
  HH_VALUE_OR_RETURN(lines, ReadLines(path));
  KnownFindings known;
  for (const absl::string_view line : lines) {
    known.entries_.emplace(absl::StripAsciiWhitespace(line.substr(0, line.find('#'))));
  }
  return known;
}

}  // namespace hhfuzz
