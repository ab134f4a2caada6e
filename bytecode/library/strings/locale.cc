#include "bytecode/library/strings/locale.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "bytecode/library/strings/bytes.h"
#include "bytecode/library/strings/utf8.h"

namespace hhfuzz {
namespace {

constexpr size_t kEncodingSlot = 0;
constexpr char32_t kCaseBit = 0x20;

// A combining accent, the lowercase letters that it composes with in ISO 8859-1, and the results.
struct Accent {
  char32_t mark;
  std::u32string_view letters;
  std::u32string_view composites;
};
constexpr auto kAccents = std::to_array<Accent>({
    {0x300, U"aeiou", U"\xe0\xe8\xec\xf2\xf9"},
    {0x301, U"aeiouy", U"\xe1\xe9\xed\xf3\xfa\xfd"},
    {0x302, U"aeiou", U"\xe2\xea\xee\xf4\xfb"},
    {0x303, U"ano", U"\xe3\xf1\xf5"},
    {0x308, U"aeiou", U"\xe4\xeb\xef\xf6\xfc"},
    {0x30a, U"a", U"\xe5"},
    {0x327, U"c", U"\xe7"},
});

const Accent* FindAccent(char32_t mark) {
  const auto* accent = std::ranges::find(kAccents, mark, &Accent::mark);
  return accent != kAccents.end() ? accent : nullptr;
}

// Such a character has no case, and takes no part in normalization.
bool IsEmoji(char32_t character) {
  constexpr char32_t kVariationSelector = 0xfe0f;
  return (character >= 0x2600 && character <= 0x27bf) ||
         (character >= 0x1f300 && character <= 0x1faff) || character == kVariationSelector;
}

char32_t MapLetter(char32_t character, LetterCase letter_case, bool maps_latin1) {
  const char32_t lower = character | kCaseBit;
  const bool is_letter = (lower >= 'a' && lower <= 'z') ||
                         (maps_latin1 && lower >= 0xe0 && lower <= 0xfe && lower != 0xf7);
  if (!is_letter) return character;
  return letter_case == LetterCase::kLower ? lower : lower & ~kCaseBit;
}

Failure RefuseCharacter(Host& host, char32_t character) {
  return host.Unsupported(absl::StrCat(
      "Unicode properties of U+", absl::Hex(static_cast<uint32_t>(character), absl::kZeroPad4)));
}

Value CreateLocale(Host& host, Encoding encoding) {
  HH_TRY(locale, host.NewObject("HH\\Lib\\_Private\\_Locale\\Locale"));
  locale.as_object().slots()[kEncodingSlot] = Value::Int(static_cast<int64_t>(encoding));
  return locale;
}

Value GetByteLocale(Host& host, const NativeCall& /*call*/) {
  return CreateLocale(host, Encoding::kBytes);
}

Value FindLocale(Host& host, const NativeCall& call) {
  const absl::string_view name = Text(call, 0);
  if (name == "en_US.UTF-8") return CreateLocale(host, Encoding::kUtf8);
  if (name == "en_US" || name == "en_US.ISO8859-1") return CreateLocale(host, Encoding::kLatin1);
  return host.Unsupported(absl::StrCat("locale ", name));
}

Value DescribeLocale(Host& host, const NativeCall& /*call*/) {
  return host.Unsupported("printing a Locale");
}

constexpr NativeDecl kLocaleRows[] = {
    {R"(HH\Lib\_Private\_Locale\get_c_locale()[]: HH\Lib\_Private\_Locale\Locale)", Effects::kAny,
     GetByteLocale},
    {R"(HH\Lib\_Private\_Locale\newlocale_all(string $name)[]: HH\Lib\_Private\_Locale\Locale)",
     Effects::kAny, FindLocale},
    {R"(HH\Lib\_Private\_Locale\Locale::__debugInfo(): dict)", Effects::kAny, DescribeLocale},
};

}  // namespace

absl::Span<const NativeDecl> LocaleRows() { return kLocaleRows; }

Encoding GetEncoding(const Value& locale) {
  if (locale.is_null()) return Encoding::kBytes;
  return static_cast<Encoding>(locale.as_object().slots()[kEncodingSlot].as_int());
}

int64_t CountCharacters(Encoding encoding, absl::string_view text) {
  if (encoding != Encoding::kUtf8) return std::ssize(text);
  return std::ssize(text) - std::ranges::count_if(text, IsContinuationByte);
}

size_t MeasureCharacters(Encoding encoding, absl::string_view text, int64_t count) {
  if (encoding != Encoding::kUtf8) return std::min(count, std::ssize(text));
  size_t size = 0;
  while (size < text.size() && (IsContinuationByte(text[size]) || count-- > 0)) ++size;
  return size;
}

Value MapCase(Host& host, Encoding encoding, absl::string_view text, LetterCase letter_case) {
  std::string mapped;
  if (encoding != Encoding::kUtf8) {
    for (const char byte : text) {
      mapped += static_cast<char>(
          MapLetter(static_cast<uint8_t>(byte), letter_case, encoding == Encoding::kLatin1));
    }
    return host.NewString(mapped);
  }
  while (const auto character = text.empty() ? std::nullopt : ConsumeCodePoint(text)) {
    // The micro sign, the sharp s and y with diaeresis map to letters outside ISO 8859-1.
    const bool is_known = *character <= 0xff
                              ? !std::u32string_view(U"\xb5\xdf\xff").contains(*character)
                              : IsEmoji(*character) || FindAccent(*character) != nullptr;
    if (!is_known) return RefuseCharacter(host, *character);
    AppendCodePoint(mapped, MapLetter(*character, letter_case, /*maps_latin1=*/true));
  }
  return host.NewString(mapped);
}

Value Normalize(Host& host, Encoding encoding, const Value& string) {
  if (encoding != Encoding::kUtf8) return string;
  std::string normalized;
  absl::string_view text = string.as_string().view();
  char32_t previous = 0;
  while (auto character = text.empty() ? std::nullopt : ConsumeCodePoint(text)) {
    const Accent* accent = FindAccent(*character);
    if (accent != nullptr && !normalized.empty()) {
      const size_t index = previous < 'A' ? kNowhere : accent->letters.find(previous | kCaseBit);
      if (index == kNowhere) return RefuseCharacter(host, *character);
      normalized.pop_back();
      character = (accent->composites[index] & ~kCaseBit) | (previous & kCaseBit);
    } else if (accent == nullptr && *character > 0xff && !IsEmoji(*character)) {
      return RefuseCharacter(host, *character);
    }
    AppendCodePoint(normalized, *character);
    previous = *character;
  }
  return host.NewString(normalized);
}

}  // namespace hhfuzz
