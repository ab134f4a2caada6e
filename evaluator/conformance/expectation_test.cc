#include "evaluator/conformance/expectation.h"

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"

namespace hhfuzz {
namespace {

TEST(ExpectationTest, EachPlaceholderMatchesJustItsKind) {
  const struct {
    const char* pattern;
    const char* match;
    const char* mismatch;
  } cases[] = {
      {"<%s>", "<a b>", "<>"},
      {"<%s>", "<\xff>", "<a\nb>"},
      {"<%S>", "<>", "<\n>"},
      {"<%a>", "<a\nb>", "<>"},
      {"<%A>", "<>", "<"},
      {"%d", "12", "-1"},
      {"%i", "-1", "1.5"},
      {"%x", "fF0", "g"},
      {"%f", "-1.5E+25", "1e"},
      {"<%c>", "<\xe9>", "<\xc3\xa9>"},
      {"a%wb", "a \n b", "a.b"},
      {"a%eb", "a/b", "a\\b"},
      {"%rvec|dict%r!", "vec!", "vec"},
      {"1%%", "1%", "1"},
      {"5 % 2 %r", "5 % 2 %r", "5 2"},
      {"a.*(b)", "a.*(b)", "aab"},
      {"\n a\n\n", "a ", "b"},
      {"a\nb", "a\r\nb", "a\n\nb"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(CompareWithPattern(c.pattern, c.match), std::nullopt) << c.pattern;
    EXPECT_NE(CompareWithPattern(c.pattern, c.mismatch), std::nullopt) << c.pattern;
  }
}

TEST(ExpectationTest, PlainTextHasNoPlaceholders) {
  EXPECT_EQ(CompareWithText(" %d\n", "%d"), std::nullopt);
  EXPECT_EQ(CompareWithText("%d", "1"), "line 1: expected `%d`, got `1`");
}

TEST(ExpectationTest, NamesTheFirstLineThatDiffers) {
  for (const auto compare : {CompareWithText, CompareWithPattern}) {
    EXPECT_EQ(compare("a\nb\nc", "a\nb\x01\nd"), "line 2: expected `b`, got `b\\x01`");
    EXPECT_EQ(compare("a\nb", "a"), "line 2: expected `b`, got the end");
    EXPECT_EQ(compare("a", "a\nb"), "line 2: expected the end, got `b`");
  }
  EXPECT_EQ(CompareWithPattern("%a\nend\n%d", "1\n2\nend\nx"), "line 4: expected `%d`, got `x`");
  EXPECT_EQ(CompareWithPattern("%r(%r", "(").value().substr(0, 15), "bad expectation");
}

TEST(ExpectationTest, TakesALargePattern) {
  std::string pattern;
  std::string output;
  for (int i = 0; i < 2000; ++i) {
    absl::StrAppend(&pattern, "Notice ", i, " in %s on line %d\n");
    absl::StrAppend(&output, "Notice ", i, " in a.php on line 7\n");
  }
  EXPECT_EQ(CompareWithPattern(pattern, output), std::nullopt);
}

}  // namespace
}  // namespace hhfuzz
