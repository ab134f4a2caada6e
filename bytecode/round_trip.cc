#include "bytecode/round_trip.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/formats.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

absl::StatusOr<Program> RoundTripThrough(Dialect dialect, const Program& program) {
  HH_VALUE_OR_RETURN(listings, PrintUnitsAs(program, dialect));
  std::vector<SourceFile> files;
  const std::string name = absl::StrCat(text::NameOf(dialect), " round trip");
  for (std::string& listing : listings) files.push_back({name, std::move(listing)});
  absl::StatusOr<Program> copy = LoadProgram(files);
  if (!copy.ok()) return absl::InternalError(copy.status().message());
  return copy;
}

}  // namespace

absl::StatusOr<Program> RoundTrip(const Program& program, Form form) {
  if (form == Form::k4165) return RoundTripThrough(Dialect::k4165, program);
  if (form == Form::k2026) return RoundTripThrough(Dialect::k2026, program);
  const absl::string_view name = form == Form::kText ? "text round trip" : "binary round trip";
  const std::string text = PrintProgram(program);
  const std::string bytes = EncodeProgram(program);
  absl::StatusOr<Program> copy = LoadProgram(name, form == Form::kText ? text : bytes);
  if (!copy.ok()) return absl::InternalError(copy.status().message());

  if (const std::string again = PrintProgram(*copy); again != text) {
    const size_t offset = CountCommonPrefixBytes(text, again);
    return absl::InternalError(absl::StrCat(name, ": line ", GetLineNumberAt(text, offset), " was ",
                                            QuoteLineAt(text, offset), " and became ",
                                            QuoteLineAt(again, offset)));
  }
  if (EncodeProgram(*copy) != bytes) {
    return absl::InternalError(absl::StrCat(name, ": the text is the same, but not the encoding"));
  }
  return copy;
}

}  // namespace hhfuzz
