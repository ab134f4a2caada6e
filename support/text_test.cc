#include "support/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace hhfuzz {
namespace {

TEST(TextTest, ShowsEveryByte) {
  const std::pair<std::string, const char*> cases[] = {
      {"é€😀\t\n", "é€😀\t\n"},
      {std::string("\0\r\x1b\x7f", 4), R"(\x00\x0d\x1b\x7f)"},
      {"\xff\x80", R"(\xff\x80)"},
      {"\xe2\x82", R"(\xe2\x82)"},                  // Cut short.
      {"\xc0\xaf", R"(\xc0\xaf)"},                  // Overlong.
      {"\xed\xa0\x80", R"(\xed\xa0\x80)"},          // A surrogate.
      {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)"},  // Past the last code point.
      {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"},          // XML forbids it.
      {"\xe2\x80\x8f", R"(\xe2\x80\x8f)"},          // The right-to-left mark.
  };
  for (const auto& [bytes, text] : cases) EXPECT_EQ(EscapeNonPrintable(bytes), text);
  EXPECT_EQ(EscapeLine("a\n€€", 7), R"(a\x0a€…)");
}

}  // namespace
}  // namespace hhfuzz
