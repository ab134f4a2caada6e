#include "oracle/blame/blame.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace hhfuzz {
namespace {

// Each digit of `rules` is a rewrite by that rule, and `is_wrong` sees the digits of those made.
Blame BlameAmong(const std::string& rules, bool (*is_wrong)(const std::string& made)) {
  const auto fails = [&](const OptimizeOptions& options, std::vector<Rewrite>& rewrites) {
    std::string made;
    std::vector<Rewrite> list;
    for (uint32_t i = 0; i < rules.size() && made.size() < options.max_rewrites; ++i) {
      const auto rule = static_cast<uint16_t>(rules[i] - '0');
      if (options.disabled_rules[rule]) continue;
      made += rules[i];
      list.push_back({.rule = rule, .origin = i});
    }
    if (is_wrong(made)) rewrites = list;
    return is_wrong(made);
  };
  std::vector<Rewrite> rewrites;
  EXPECT_TRUE(fails({}, rewrites));
  return FindBlame({}, rewrites, /*assertion_rules=*/{}, fails);
}

TEST(BlameTest, FindsTheFirstRewriteThatFails) {
  const Blame blame =
      BlameAmong("1123131", [](const std::string& made) { return made.find('3') != made.npos; });
  EXPECT_EQ(blame.rewrite.value().origin, 3U);
  EXPECT_TRUE(blame.confirmed);
}

TEST(BlameTest, BlamesNoRuleIfItFailsWithNone) {
  EXPECT_FALSE(BlameAmong("12", [](const std::string&) { return true; }).rewrite.has_value());
}

TEST(BlameTest, LooksPastARuleThatOnlyExposesTheMistake) {
  // Rule 3 is wrong, which shows once it has fired twice, or once if rule 2 follows.
  const Blame blame = BlameAmong("1323", [](const std::string& made) {
    return made.find("32") != made.npos || made.find("33") != made.npos;
  });
  EXPECT_EQ(blame.rewrite.value().rule, 3);
  EXPECT_TRUE(blame.confirmed);
}

TEST(BlameTest, DoesNotConfirmOneOfTwoCulprits) {
  const Blame blame = BlameAmong(
      "123", [](const std::string& made) { return made.find_first_of("23") != made.npos; });
  EXPECT_EQ(blame.rewrite.value().rule, 2);
  EXPECT_FALSE(blame.confirmed);
}

}  // namespace
}  // namespace hhfuzz
