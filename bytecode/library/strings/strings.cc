// String functions. All work on bytes, and know only ASCII's cases.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/library.h"
#include "bytecode/library/strings/bytes.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

Value Strlen(Host& /*host*/, const NativeCall& call) {
  return Value::Int(std::ssize(Text(call, 0)));
}

Value Ord(Host& /*host*/, const NativeCall& call) {
  return Value::Int(static_cast<unsigned char>(*StringOf(call.args[0]).data()));
}

Value Chr(Host& host, const NativeCall& call) {
  const Value& code = call.args[0];
  char byte = '\0';
  if (code.is_bool() || IsNumber(code) || code.is_string()) {
    HH_TRY(number, ToInt(host, code));
    if (!code.is_string() || !ParseNumeric(Text(call, 0)).number.is_uninit()) {
      byte = static_cast<char>(*number);
    }
  }
  return host.NewString({&byte, 1});
}

template <char (*kMap)(unsigned char), size_t kMaxBytes = kNowhere>
Value MapBytes(Host& host, const NativeCall& call) {
  const absl::string_view changed = Text(call, 0).substr(0, kMaxBytes);
  HH_TRY(result, host.NewString(Text(call, 0)));
  std::ranges::transform(changed, String::MutableBytes(host.heap(), result), kMap);
  return result;
}

Value Strrev(Host& host, const NativeCall& call) {
  return host.NewString(std::string(Text(call, 0).rbegin(), Text(call, 0).rend()));
}

Value Bin2Hex(Host& host, const NativeCall& call) {
  HH_DO(host.ReserveString(2 * Text(call, 0).size()));
  return host.NewString(absl::BytesToHexString(Text(call, 0)));
}

Value Strcmp(Host& host, const NativeCall& call) {
  return CompareBytes(host, Text(call, 0), Text(call, 1));
}

Value Strcasecmp(Host& host, const NativeCall& call) {
  return CompareBytesIgnoringCase(host, Text(call, 0), Text(call, 1));
}

Value Substr(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  const int64_t size = std::ssize(text);
  int64_t start = call.args[1].as_int();
  int64_t length = call.args[2].as_int();
  if (start < -size) start = 0;
  if (start >= size || length < -size || (length < 0 && length + size < start)) {
    return Value::Bool(false);
  }
  if (start < 0) start += size;
  if (length < 0) length = std::max<int64_t>(size - start + length, 0);
  return host.NewString(text.substr(start, length));
}

Value StrRepeat(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  const int64_t times = text.empty() ? 0 : call.args[1].as_int();
  if (times < 0) {
    return host.Throw("RuntimeException", "Second argument has to be greater than or equal to 0");
  }
  uint64_t size = 0;
  // An overflowed size exceeds the maximum string size too.
  if (__builtin_mul_overflow(text.size(), times, &size)) size = times;
  HH_DO(host.ReserveString(size));
  Value result = String::NewUninitialized(host.heap(), size);
  Fill(String::MutableBytes(host.heap(), result), size, text);
  return result;
}

Value StrPad(Host& host, const NativeCall& call) {
  enum : uint8_t { kLeft, kRight, kBoth };
  const absl::string_view text = Text(call, 0);
  const int64_t size = call.args[1].as_int();
  const absl::string_view pattern = Text(call, 2);
  const int64_t side = call.args[3].as_int();
  if (size < std::ssize(text)) return host.NewString(text);
  if (pattern.empty())
    return host.Throw("RuntimeException", "Invalid argument: pad_string: (empty)");
  if (side < kLeft || side > kBoth) {
    return host.Throw("RuntimeException", absl::StrCat("Invalid argument: pad_type: ", side));
  }
  HH_DO(host.ReserveString(size));
  const size_t missing = size - text.size();
  const size_t before = side == kRight ? 0 : (side == kLeft ? missing : missing / 2);
  Value result = String::NewUninitialized(host.heap(), size);
  char* bytes = String::MutableBytes(host.heap(), result);
  Fill(bytes, before, pattern);
  Fill(std::ranges::copy(text, bytes + before).out, missing - before, pattern);
  return result;
}

template <bool kFront, bool kBack>
Value Trim(Host& host, const NativeCall& call) {
  return TrimBytes(host, Text(call, 0), Text(call, 1), kFront, kBack);
}

Value CapitalizeWords(Host& host, const NativeCall& call) {
  if (Text(call, 0).empty()) return host.NewString("");
  HH_DO(host.ChargeBytes(Text(call, 1).size()));
  HH_TRY(delimiters, ParseByteList(host, Text(call, 1)));
  std::string text(Text(call, 0));
  bool starts_word = true;
  for (char& byte : text) {
    const bool is_delimiter = (*delimiters)[static_cast<uint8_t>(byte)];
    if (std::exchange(starts_word, is_delimiter)) byte = absl::ascii_toupper(byte);
  }
  return host.NewString(text);
}

// A positive limit is the maximum number of substrings. A negative one is the number to drop from
// the end.
Value Explode(Host& host, const NativeCall& call) {
  const absl::string_view delimiter = Text(call, 0);
  const absl::string_view text = Text(call, 1);
  const int64_t limit = call.args[2].as_int();
  if (delimiter.empty()) return WarnAndGiveFalse(host, "Invalid argument: delimiter: (empty)");
  HH_DO(host.ChargeBytes(text.size()));
  Value substrings = Array::New(host.heap(), Kind::kVec);
  size_t start = 0;
  while (limit < 0 || substrings.as_array().size() + 1 < limit) {
    const size_t end = Search(text, delimiter, start);
    if (end == kNowhere) break;
    HH_DO(AppendSubstring(host, substrings, text.substr(start, end - start)));
    start = end + delimiter.size();
  }
  HH_DO(AppendSubstring(host, substrings, text.substr(start)));
  for (int64_t drop = limit; drop < 0 && !substrings.as_array().empty(); ++drop) {
    Array::Remove(host.heap(), substrings, Value::Int(substrings.as_array().size() - 1));
  }
  return substrings;
}

Value StrSplit(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  const int64_t length = call.args[1].as_int();
  if (length <= 0) {
    return WarnAndGiveFalse(
        host, "Invalid argument: The length of each segment must be greater than zero");
  }
  Value substrings = Array::New(host.heap(), Kind::kVec);
  for (size_t at = 0; at == 0 || at < text.size(); at += length) {
    HH_DO(AppendSubstring(host, substrings, text.substr(at, length)));
  }
  return substrings;
}

// The arguments may come in either order.
Value Implode(Host& host, const NativeCall& call) {
  const size_t container = ContainerElements(call.args[0]) != nullptr ? 0 : 1;
  if (ContainerElements(call.args[container]) == nullptr) {
    HH_DO(host.Raise(Severity::kWarning,
                     "Invalid operand type was used: implode() expects a container as one of the "
                     "arguments"));
    return Value::Null();
  }
  HH_TRY(separator, ToString(host, call.args[1 - container]));
  const Value held = *ContainerElements(call.args[container]);
  const Array& elements = held.as_array();
  HH_DO(host.Charge(elements.size()));
  HH_TRY(result, host.NewString(""));
  for (uint32_t at = elements.first(); at != elements.end(); at = elements.next(at)) {
    HH_TRY(substring, ToString(host, elements.value_at(at)));
    if (at != elements.first()) HH_DO(AppendText(host, result, separator.as_string().view()));
    HH_DO(AppendText(host, result, substring.as_string().view()));
  }
  return result;
}

using enum Effects;
constexpr NativeDecl kStringRows[] = {
    {"strlen(string $vstr)[]: int", kPure, Strlen},
    {"ord(string $str)[]: int", kPure, Ord},
    {"chr(mixed $ascii)[]: string", kPure, Chr},
    {"strtolower(string $str)[]: string", kPure, MapBytes<absl::ascii_tolower>},
    {"strtoupper(string $str)[]: string", kPure, MapBytes<absl::ascii_toupper>},
    {"lcfirst(string $str): string", kPure, MapBytes<absl::ascii_tolower, 1>},
    {"ucfirst(string $str): string", kPure, MapBytes<absl::ascii_toupper, 1>},
    {R"(ucwords(string $str, string $delimiters = " \t\r\n\f\v"): string)", kPure, CapitalizeWords},
    {"strrev(string $str)[]: string", kPure, Strrev},
    {"bin2hex(string $str)[]: string", kPure, Bin2Hex},
    {"strcmp(string $str1, string $str2)[]: int", kPure, Strcmp},
    {"strcasecmp(string $str1, string $str2)[]: int", kPure, Strcasecmp},
    {"substr(string $str, int $start, int $length = 2147483647)[]: mixed", kPure, Substr},
    {"str_repeat(string $input, int $multiplier)[]: string", kPure, StrRepeat},
    {"str_pad(string $input, int $pad_length, string $pad_string = ' ', int $pad_type = 1)[]: "
     "string",
     kPure, StrPad},
    {R"(trim(string $str, string $charlist = "\n\r\t\v\0 ")[]: string)", kPure, Trim<true, true>},
    {R"(ltrim(string $str, string $charlist = "\n\r\t\v\0 ")[]: string)", kPure, Trim<true, false>},
    {R"(rtrim(string $str, string $charlist = "\n\r\t\v\0 ")[]: string)", kPure, Trim<false, true>},
    {"explode(string $delimiter, string $str, int $limit = 2147483647)[]: mixed", kPure, Explode},
    {"str_split(string $str, int $split_length = 1)[]: mixed", kPure, StrSplit},
    // HHVM declares `string`, but gives null after its warning.
    {"implode(readonly mixed $arg1, readonly mixed $arg2 = null)[]: ?string", kPure, Implode},
    {"join(mixed $arg1, mixed $arg2 = null)[]: ?string", kPure, Implode},
};

}  // namespace

absl::Span<const NativeDecl> StringRows() { return kStringRows; }

}  // namespace hhfuzz
