#include "bytecode/text/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace hhfuzz::text {
namespace {

constexpr absl::string_view kLongQuote = R"(""")";

// Reads up to `most` digits in `base` as one byte.
bool ConsumeByte(absl::string_view& text, size_t most, int base, std::string& out) {
  uint8_t byte = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + std::min(most, text.size()), byte, base);
  if (error != std::errc()) return false;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  out.push_back(static_cast<char>(byte));
  return true;
}

// `text` starts after the backslash, and is unchanged on failure.
bool ConsumeEscape(absl::string_view& text, std::string& out) {
  constexpr absl::string_view kLetters = "\"\\nabfrtv'?";
  constexpr absl::string_view kMeanings = "\"\\\n\a\b\f\r\t\v'?";
  if (text.empty()) return false;
  if (const size_t index = kLetters.find(text[0]); index != absl::string_view::npos) {
    out.push_back(kMeanings[index]);
    text.remove_prefix(1);
    return true;
  }
  if (absl::ConsumePrefix(&text, "\r\n") || absl::ConsumePrefix(&text, "\n")) return true;
  if (text[0] != 'x' && text[0] != 'X') return ConsumeByte(text, 3, 8, out);
  absl::string_view digits = text.substr(1);
  if (!ConsumeByte(digits, 2, 16, out)) return false;
  text = digits;
  return true;
}

}  // namespace

std::string QuoteToken(absl::string_view token) {
  constexpr size_t kLongest = 60;
  const absl::string_view shown = token.substr(0, kLongest);
  const bool printable = std::ranges::all_of(shown, absl::ascii_isprint);
  return absl::StrCat("'", printable ? std::string(shown) : absl::CEscape(shown),
                      token.size() > kLongest ? "...'" : "'");
}

Scanner::Scanner(absl::string_view text, Pool& pool)
    : begin_(text.data()),
      next_(begin_),
      end_(begin_ + text.size()),
      token_(begin_),
      pool_(pool),
      lines_counted_to_(begin_) {}

void Scanner::FailAt(uint32_t offset, absl::string_view cause) {
  if (!error_) error_ = ReadError{offset, std::string(cause)};
  next_ = end_;
}

void Scanner::FailExpecting(absl::string_view what) {
  if (failed()) return;
  std::string found = "the end of the file";
  if (token_ != end_) {
    const char* end = token_ + 1;
    if (IsAmong(*token_, Chars::kName)) {
      while (end != end_ && IsAmong(*end, Chars::kWord)) ++end;
    }
    found = *token_ == '\n' ? "the end of the line"
                            : QuoteToken({token_, static_cast<size_t>(end - token_)});
  }
  Fail(absl::StrCat("expected ", what, ", found ", found));
}

int32_t Scanner::CurrentLine() {
  line_ += static_cast<int32_t>(std::count(lines_counted_to_, next_, '\n'));
  lines_counted_to_ = next_;
  return line_;
}

void Scanner::RewindTo(Position position) {
  next_ = position.next;
  lines_counted_to_ = position.lines_counted_to;
  line_ = position.line;
}

void Scanner::SkipSpace() {
  while (next_ != end_) {
    const char c = *next_;
    if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && !within_line_)) {
      ++next_;
    } else if (c == '#') {
      next_ = std::find(next_, end_, '\n');
    } else {
      return;
    }
  }
}

bool Scanner::AtLongString() { return Peek() == '"' && absl::StartsWith(rest(), kLongQuote); }

bool Scanner::AtPair(char first, char second) {
  if (Peek() != first) return false;
  const char* start = next_++;
  const bool matches = Peek() == second;
  next_ = token_ = start;
  return matches;
}

void Scanner::SkipToken() {
  if (AcceptPrefix(R"((""")")) {
    RawDefaultText();
    Accept(')');
  } else if (AcceptPrefix(kLongQuote)) {
    RawStringUpTo(kLongQuote);
  } else if (Accept('"')) {
    RawStringUpTo("\"");
  } else if (Token(Chars::kWord).empty() && next_ != end_) {
    ++next_;
  }
}

bool Scanner::AcceptPrefix(absl::string_view prefix) {
  if (Peek() != prefix[0] || !absl::StartsWith(rest(), prefix)) return false;
  next_ += prefix.size();
  return true;
}

bool Scanner::AcceptWord(absl::string_view word) {
  if (Token(Chars::kWord) == word) return true;
  next_ = token_;
  return false;
}

void Scanner::Expect(char c) {
  if (!Accept(c)) FailExpecting(QuoteToken({&c, 1}));
}

absl::string_view Scanner::Word(absl::string_view what) {
  const absl::string_view word = Token(Chars::kWord);
  if (word.empty()) FailExpecting(what);
  return word;
}

uint8_t Scanner::Choice(absl::Span<const absl::string_view> choices, absl::string_view what) {
  constexpr size_t kMostListed = 16;
  const auto* found = std::ranges::find(choices, Token(Chars::kWord));
  if (found != choices.end()) return static_cast<uint8_t>(found - choices.begin());
  FailExpecting(choices.size() > kMostListed
                    ? std::string(what)
                    : absl::StrCat(what, " (", absl::StrJoin(choices, ", "), ")"));
  return 0;
}

int64_t Scanner::Integer(int64_t min, int64_t max) {
  if (Peek() == '+') ++next_;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(next_, end_, value);
  if (end == next_ || (end != end_ && IsAmong(*end, Chars::kWord))) {
    FailExpecting("an integer");
    return 0;
  }
  if (error != std::errc() || value < min || value > max) {
    FailExpecting(absl::StrCat("an integer from ", min, " to ", max));
    return 0;
  }
  next_ = end;
  return value;
}

int32_t Scanner::SourceSpan() {
  LineNumber();
  Expect(':');
  LineNumber();
  Expect(',');
  const int32_t last = LineNumber();
  Expect(':');
  LineNumber();
  return last;
}

absl::string_view Scanner::Quoted() {
  if (Accept('"')) return StringUpTo("\"");
  FailExpecting("a quoted string");
  return {};
}

absl::string_view Scanner::RawQuoted() {
  if (!Accept('"')) return Quoted();
  const absl::string_view text = rest().substr(0, rest().find_first_of("\"\n"));
  next_ += text.size();
  if (!AcceptAdjacent('"')) Fail("the string has no end");
  return text;
}

absl::string_view Scanner::LenientQuoted() { return Unescape(RawQuoted(), /*keep_unknown=*/true); }

absl::string_view Scanner::NonSpace() {
  Peek();
  next_ = std::find_if(next_, end_, [](char c) { return static_cast<uint8_t>(c) <= ' '; });
  return {token_, static_cast<size_t>(next_ - token_)};
}

absl::string_view Scanner::LongString() {
  if (AcceptPrefix(kLongQuote)) return StringUpTo(kLongQuote);
  FailExpecting(R"(a """long string""")");
  return {};
}

absl::string_view Scanner::DefaultText() {
  if (!AcceptPrefix(kLongQuote)) return LongString();
  return Unescape(RawDefaultText(), /*keep_unknown=*/true);
}

absl::string_view Scanner::RawDefaultText() {
  const absl::string_view text = rest();
  for (size_t at = text.find(kLongQuote); at != absl::string_view::npos;
       at = text.find(kLongQuote, at + 1)) {
    const absl::string_view after = text.substr(at + kLongQuote.size());
    if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(after), ")")) {
      next_ = after.data();
      return text.substr(0, at);
    }
  }
  Fail("the string has no end");
  return {};
}

absl::string_view Scanner::NameText(Chars chars, absl::string_view what) {
  if (Peek() == '"') return Quoted();
  const absl::string_view name = Token(chars);
  if (name.empty()) FailExpecting(what);
  return name;
}

absl::string_view Scanner::StringUpTo(absl::string_view close) {
  const absl::string_view raw = RawStringUpTo(close);
  return absl::StrContains(raw, '\\') ? Unescape(raw, /*keep_unknown=*/false) : raw;
}

absl::string_view Scanner::RawStringUpTo(absl::string_view close) {
  const absl::string_view text = rest();
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"' && absl::StartsWith(text.substr(at), close)) {
      next_ += at + close.size();
      return text.substr(0, at);
    }
  }
  Fail("the string has no end");
  return {};
}

absl::string_view Scanner::Unescape(absl::string_view raw, bool keep_unknown) {
  unescaped_.clear();
  for (size_t at = raw.find('\\'); at != absl::string_view::npos; at = raw.find('\\')) {
    unescaped_.append(raw.data(), at);
    raw.remove_prefix(at + 1);
    if (ConsumeEscape(raw, unescaped_)) continue;
    if (!keep_unknown) {
      FailAt(static_cast<uint32_t>(raw.data() - 1 - begin_),
             absl::StrCat("bad escape ", QuoteToken(absl::StrCat("\\", raw.substr(0, 1)))));
      return {};
    }
    unescaped_.push_back('\\');
  }
  absl::StrAppend(&unescaped_, raw);
  return unescaped_;
}

}  // namespace hhfuzz::text
