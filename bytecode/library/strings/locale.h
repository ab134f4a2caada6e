#pragma once

// The locales of the Hack Standard Library: that of bytes, and en_US in ISO 8859-1 and in UTF-8.
// HHVM takes Unicode's tables from ICU. Here case mapping and normalization know ISO 8859-1, its
// combining accents and emoji, and other text is unsupported.

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "bytecode/values/host.h"

namespace hhfuzz {

enum class Encoding : uint8_t { kBytes, kLatin1, kUtf8 };
enum class LetterCase : uint8_t { kLower, kUpper };

// `locale` is null or a Locale.
Encoding GetEncoding(const Value& locale);

// These two require valid text.
int64_t CountCharacters(Encoding encoding, absl::string_view text);
// The size in bytes of the first `count` characters, or of all if there are fewer.
size_t MeasureCharacters(Encoding encoding, absl::string_view text, int64_t count);

// Keeps the size of `text`.
Value MapCase(Host& host, Encoding encoding, absl::string_view text, LetterCase letter_case);
// Unicode's normalization form C for UTF-8, and otherwise `string` itself.
Value Normalize(Host& host, Encoding encoding, const Value& string);

}  // namespace hhfuzz
