// The string functions that encode, decode or classify bytes.

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "bytecode/library/strings/bytes.h"

namespace hhfuzz {
namespace {

bool AreHexDigits(absl::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isxdigit);
}

Value DecodeHex(Host& host, const NativeCall& call) {
  HH_DO(host.ChargeBytes(Text(call, 0).size()));
  if (Text(call, 0).size() % 2 != 0 || !AreHexDigits(Text(call, 0))) {
    return WarnAndGiveFalse(host, "hex2bin: malformed input");
  }
  return host.NewString(absl::HexStringToBytes(Text(call, 0)));
}

Value EncodeBase64(Host& host, const NativeCall& call) {
  HH_DO(host.ReserveString(2 * Text(call, 0).size()));
  return host.NewString(absl::Base64Escape(Text(call, 0)));
}

Value DecodeBase64(Host& host, const NativeCall& call) {
  std::string decoded;
  HH_DO(host.ChargeBytes(Text(call, 0).size()));
  if (!absl::Base64Unescape(Text(call, 0), &decoded) ||
      absl::Base64Escape(decoded) != Text(call, 0)) {
    return host.Unsupported("base64_decode of irregular input");
  }
  return host.NewString(decoded);
}

// The raw form is that of RFC 3986. The other writes a space as "+".
template <bool kRaw>
Value EncodeUrl(Host& host, const NativeCall& call) {
  HH_DO(host.ReserveString(3 * Text(call, 0).size()));
  std::string encoded;
  for (const char byte : Text(call, 0)) {
    if (absl::ascii_isalnum(byte) || absl::StrContains(kRaw ? "-_.~" : "-_.", byte)) {
      encoded += byte;
    } else if (byte == ' ' && !kRaw) {
      encoded += '+';
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return host.NewString(encoded);
}

template <bool kRaw>
Value DecodeUrl(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && at + 2 < text.size() && AreHexDigits(text.substr(at + 1, 2))) {
      decoded += absl::HexStringToBytes(text.substr(at + 1, 2));
      at += 2;
    } else {
      decoded += text[at] == '+' && !kRaw ? ' ' : text[at];
    }
  }
  return host.NewString(decoded);
}

Value AddSlashes(Host& host, const NativeCall& call) {
  HH_DO(host.ReserveString(2 * Text(call, 0).size()));
  const absl::string_view nul("\0", 1);
  return host.NewString(absl::StrReplaceAll(
      Text(call, 0), {{"'", "\\'"}, {"\"", "\\\""}, {"\\", "\\\\"}, {nul, "\\0"}}));
}

Value RotateLetters(Host& host, const NativeCall& call) {
  constexpr int kHalfAlphabet = 13;
  std::string text(Text(call, 0));
  for (char& byte : text) {
    if (!absl::ascii_isalpha(byte)) continue;
    byte = static_cast<char>(byte +
                             (absl::ascii_tolower(byte) < 'n' ? kHalfAlphabet : -kHalfAlphabet));
  }
  return host.NewString(text);
}

Value ComputeCrc32(Host& host, const NativeCall& call) {
  constexpr uint32_t kPolynomial = 0xedb88320;
  HH_DO(host.ChargeBytes(8 * Text(call, 0).size()));
  uint32_t remainder = ~uint32_t{0};
  for (const char byte : Text(call, 0)) {
    remainder ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit)
      remainder = (remainder >> 1) ^ ((remainder & 1) * kPolynomial);
  }
  return Value::Int(~remainder);
}

// An int from -128 to 255 is the code of a byte, and any other int stands for its digits.
template <bool (*kTest)(unsigned char)>
Value TestBytes(Host& host, const NativeCall& call) {
  const Value& subject = call.args[0];
  if (subject.is_int()) {
    const int64_t code = subject.as_int();
    if (code >= -128 && code <= 255) return Value::Bool(kTest(static_cast<unsigned char>(code)));
    return Value::Bool(std::ranges::all_of(absl::StrCat(code), kTest));
  }
  if (!subject.is_string()) return Value::Bool(false);
  HH_DO(host.ChargeBytes(Text(call, 0).size()));
  return Value::Bool(!Text(call, 0).empty() && std::ranges::all_of(Text(call, 0), kTest));
}

using enum Effects;
constexpr NativeDecl kEncodingRows[] = {
    {"hex2bin(string $str)[]: mixed", kPure, DecodeHex},
    {"base64_encode(string $data)[]: string", kPure, EncodeBase64},
    {"base64_decode(string $data, bool $strict = false)[]: mixed", Effects::kAny, DecodeBase64},
    {"urlencode(string $str)[]: string", kPure, EncodeUrl<false>},
    {"rawurlencode(string $str)[]: string", kPure, EncodeUrl<true>},
    {"urldecode(string $str)[]: string", kPure, DecodeUrl<false>},
    {"rawurldecode(string $str)[]: string", kPure, DecodeUrl<true>},
    {"addslashes(string $str)[]: string", kPure, AddSlashes},
    {"str_rot13(string $str)[]: string", kPure, RotateLetters},
    {"crc32(string $str)[]: int", kPure, ComputeCrc32},
    {"ctype_alnum(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isalnum>},
    {"ctype_alpha(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isalpha>},
    {"ctype_digit(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isdigit>},
    {"ctype_lower(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_islower>},
    {"ctype_punct(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_ispunct>},
    {"ctype_space(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isspace>},
    {"ctype_upper(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isupper>},
    {"ctype_xdigit(mixed $text)[]: bool", kPure, TestBytes<absl::ascii_isxdigit>},
};

}  // namespace

absl::Span<const NativeDecl> EncodingRows() { return kEncodingRows; }

}  // namespace hhfuzz
