#pragma once

// The dialect, the semantics and the runtime options that a file names in its opening comments.

#include <optional>

#include "absl/strings/string_view.h"
#include "bytecode/source_map.h"

namespace hhfuzz::text {

// The name that --from and the dialect marker use.
absl::string_view NameOf(Dialect dialect);

// Whether the dialect has hhfuzz's additions to HHVM's syntax, such as .unit and .option.
constexpr bool IsOwnDialect(Dialect dialect) {
  return dialect == Dialect::k2024 || dialect == Dialect::kHhfuzz;
}

// Returns an error that names the file type, if `text` is of a type that is often mistaken for a
// listing.
std::optional<ReadError> DetectNonListingFile(absl::string_view text);

// Whether some line of `text` has a prefix that only the 2017 and 2014 dialects use.
bool HasOldDialectSyntax(absl::string_view text);

// Sets `dialect` if one of the opening comments is a dialect marker.
std::optional<ReadError> ReadDialectMarker(absl::string_view text, std::optional<Dialect>& dialect);

// Sets `semantics` if one of the opening comments is a semantics marker.
std::optional<ReadError> ReadSemanticsMarker(absl::string_view text, const Semantics*& semantics);

// Applies the opening comments that set a runtime option.
std::optional<ReadError> ReadOptionMarkers(absl::string_view text, RuntimeOptions& options);

}  // namespace hhfuzz::text
