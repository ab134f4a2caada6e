#include "oracle/differential/difference.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

TEST(DifferenceTest, NamesTheFirstDifference) {
  const auto notice = [](absl::string_view line, absl::string_view text) {
    return absl::StrCat(".srcloc ", line, ":1,", line, ":2;|NullUninit|NullUninit|String \"", text,
                        R"("|FCallFuncD <> 1 1 "" "" - "" "trigger_error"|RetC)");
  };
  const struct {
    std::string original;
    std::string optimized;
    absl::string_view difference;
  } cases[] = {
      {"Int 1|Print|RetC", "String \"1\"|Print|RetC", "none"},
      {"Int 1|Print|RetC", "Int 2|Print|RetC", "output"},
      {"Int 1|Print|RetC", "Null|RetC", "output"},
      {"Int 1|Print|RetC", "top:|Int 1|Print|PopC|Jmp top", "output"},
      {notice("3", "a"), notice("3", "a"), "none"},
      {notice("3", "a"), notice("3", "b"), "diagnostic"},
      {notice("3", "a"), "Null|RetC", "diagnostic"},
      {notice("3", "a"), notice("31", "a"), "line"},
      {"CGetL $x|RetC", "CGetL $y|RetC", "exception"},
      {"Null|RetC", "String \"no\"|Fatal Runtime", "exception"},
      {"Int 1|Exit|RetC", "Int 2|Exit|RetC", "exit-status"},
      {"Null|RetC", "Null|AssertRATStk 0 Int|RetC", "broken-promise"},
      {"Null|RetC", "top:|Jmp top", "runaway"},
  };
  for (const auto& c : cases) {
    const auto difference =
        CompareOutcomes(Evaluate(MakeProgram(c.original)), Evaluate(MakeProgram(c.optimized)));
    EXPECT_EQ(difference ? NameOf(*difference) : "none", c.difference) << c.optimized;
  }
}

TEST(DifferenceTest, ComparesOnlyTheKindOfALinkError) {
  const auto unlinked = [](const std::string& output) {
    return Outcome{.termination = TerminationReason::kFatalError,
                   .output = output,
                   .diagnostics = {{Severity::kError, 1, 1, 2}},
                   .is_link_error = true};
  };
  EXPECT_EQ(CompareOutcomes(unlinked("aA"), unlinked("aB")), std::nullopt);
  EXPECT_EQ(CompareOutcomes(unlinked("aA"), unlinked("bA")), Difference::kOutput);
}

}  // namespace
}  // namespace hhfuzz
