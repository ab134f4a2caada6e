#include "support/shell.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "support/process/subprocess.h"
#include "support/random.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

TEST(ShellTest, AQuotedWordIsOnePrintableLineThatBothSplittersReadBack) {
  constexpr absl::string_view kPieces[] = {" ",  "'",    "\"",   "\\", "$", "$'", "`", ";", "\n",
                                           "\t", "\x1b", "\xff", "é",  "a", "7",  "*", "!", "{in}"};
  Random random(1);
  std::vector<std::string> words = {""};
  while (words.size() < 300) {
    std::string& word = words.emplace_back();
    while (random.Below(5) != 0) word += std::string(kPieces[random.Below(std::size(kPieces))]);
  }
  const std::string quoted = QuoteShellWords(words);
  EXPECT_EQ(EscapeLine(quoted, quoted.size()), quoted);
  EXPECT_EQ(SplitShellWords(quoted), words);
  const SubprocessResult printed =
      RunSubprocess({.arguments = {"bash", "-c", "printf '%s|'" + quoted}}).value();
  EXPECT_EQ(printed.output, absl::StrJoin(words, "|") + "|");
}

TEST(ShellTest, SplitsUnterminatedText) {
  EXPECT_THAT(SplitShellWords("a 'b c"), testing::ElementsAre("a", "b c"));
  EXPECT_THAT(SplitShellWords("a\\"), testing::ElementsAre("a\\"));
}

}  // namespace
}  // namespace hhfuzz
