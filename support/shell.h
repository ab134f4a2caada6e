#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hhfuzz {

// One word for a POSIX shell, quoted if it needs to be. The result is one printable line: any other
// byte is written as an escape in $'...'.
std::string QuoteShellWord(absl::string_view word);
// Each word quoted, and preceded by a space.
std::string QuoteShellWords(absl::Span<const std::string> words);
// The inverse of QuoteShellWords(). It expands nothing, so it is safe on any text.
std::vector<std::string> SplitShellWords(absl::string_view text);

// `path`, spelled so that a command does not take it for a flag.
std::string QuotePathOperand(absl::string_view path);

}  // namespace hhfuzz
