#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/pool.h"
#include "bytecode/source_map.h"
#include "bytecode/text/spellings.h"

namespace hhfuzz::text {

// The tokens of a listing. Every read first skips white space and comments.
//
// The first failure is kept, and moves the scanner to the end of the text, where reads return
// empty values. So callers check for failure only where they loop, or index with what they read.
class Scanner {
 public:
  Scanner(absl::string_view text, Pool& pool);

  Pool& pool() { return pool_; }
  bool failed() const { return error_.has_value(); }
  const std::optional<ReadError>& error() const { return error_; }

  // Records an error at the last token.
  void Fail(absl::string_view cause) { FailAt(token_offset(), cause); }
  void FailAt(uint32_t offset, absl::string_view cause);
  // Records the error "expected `what`, found" and the last token.
  void FailExpecting(absl::string_view what);

  // While this is on, the end of a line is not white space.
  void set_within_line(bool on) { within_line_ = on; }
  uint32_t token_offset() const { return static_cast<uint32_t>(token_ - begin_); }
  int32_t CurrentLine();

  // For reading a part of the text a second time.
  struct Position {
    const char* next;
    const char* lines_counted_to;
    int32_t line;
  };
  Position position() const { return {next_, lines_counted_to_, line_}; }
  // Must not follow a failure.
  void RewindTo(Position position);

  // The next token's first character, or NUL at the end.
  char Peek() {
    if (next_ != end_ && *next_ == ' ') ++next_;
    if (next_ != end_ && *next_ <= '#') SkipSpace();
    token_ = next_;
    return next_ != end_ ? *next_ : '\0';
  }
  bool AtEnd() { return Peek() == '\0' && next_ == end_; }
  bool AtLongString();
  // Whether the next two tokens start with these characters.
  bool AtPair(char first, char second);
  // Skips a string, a word or any other character.
  void SkipToken();

  bool Accept(char c) { return Peek() == c && AcceptAdjacent(c); }
  bool AcceptAdjacent(char c) {
    if (next_ == end_ || *next_ != c) return false;
    ++next_;
    return true;
  }
  bool AcceptPrefix(absl::string_view prefix);
  bool AcceptWord(absl::string_view word);
  void Expect(char c);
  // The condition of a loop over a list: false after reading `close`, or after an error.
  bool ContinueUntil(char close) { return !Accept(close) && !failed(); }

  // Empty if there is none.
  absl::string_view Token(Chars chars) {
    Peek();
    while (next_ != end_ && IsAmong(*next_, chars)) ++next_;
    return {token_, static_cast<size_t>(next_ - token_)};
  }

  // The following methods fail on any other token. A returned view is valid until the next read.
  absl::string_view Word(absl::string_view what);
  // Returns the index of the next word in `choices`.
  uint8_t Choice(absl::Span<const absl::string_view> choices, absl::string_view what);
  int64_t Integer(int64_t min = std::numeric_limits<int64_t>::min(),
                  int64_t max = std::numeric_limits<int64_t>::max());
  uint32_t Count() { return static_cast<uint32_t>(Integer(0, kMaxInt32)); }
  int32_t LineNumber() { return static_cast<int32_t>(Integer(-kMaxInt32 - 1, kMaxInt32)); }
  // Reads "line:column,line:column", and returns the last line.
  int32_t SourceSpan();
  absl::string_view Quoted();
  StringId QuotedId() { return pool_.Intern(Quoted()); }
  // A quoted string in which a backslash is an ordinary character.
  absl::string_view RawQuoted();
  // As Quoted(), but a backslash that starts no escape stands for itself.
  absl::string_view LenientQuoted();
  absl::string_view LongString();
  // A long string before a ')'. Its quotes and backslashes may be unescaped.
  absl::string_view DefaultText();
  // Everything up to the next white space. Empty if there is nothing.
  absl::string_view NonSpace();
  // Bare or quoted.
  absl::string_view NameText(Chars chars, absl::string_view what);
  StringId Name(absl::string_view what) { return pool_.Intern(NameText(Chars::kName, what)); }

 private:
  static constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();

  absl::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }
  void SkipSpace();
  absl::string_view StringUpTo(absl::string_view close);
  absl::string_view RawStringUpTo(absl::string_view close);
  absl::string_view RawDefaultText();
  absl::string_view Unescape(absl::string_view raw, bool keep_unknown);

  const char* begin_;
  const char* next_;
  const char* end_;
  const char* token_;
  Pool& pool_;
  bool within_line_ = false;
  const char* lines_counted_to_;
  int32_t line_ = 1;
  std::string unescaped_;
  std::optional<ReadError> error_;
};

// A short, printable form of a token, in single quotes.
std::string QuoteToken(absl::string_view token);

}  // namespace hhfuzz::text
