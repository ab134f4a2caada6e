#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "reports/excerpts.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;

std::string Numbered(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) absl::StrAppend(&text, i, "\n");
  return text;
}

std::string DiffOf(const RunRecord& original, const RunRecord& optimized) {
  const std::string diff = PrintDiff(OutcomeDiff({.original = original, .optimized = optimized}));
  return diff.substr(PrintDiff({}).size());
}

TEST(ExcerptsTest, ADiffShowsChangesWithTheirContext) {
  EXPECT_EQ(DiffOf({"returned", 0, "a\n"}, {"returned", 0, "a\n"}), "");
  EXPECT_EQ(
      DiffOf({"returned", 0, Numbered(9) + "x\nend\n"}, {"returned", 0, Numbered(9) + "end\ny\n"}),
      " … 6 lines\n 7\n 8\n 9\n-x\n end\n+y\n [returned; exit status 0]\n");
  EXPECT_EQ(
      DiffOf({"returned", 0, "a\n"}, {"fatal", 255, "a"}),
      " a\n+[no line feed at the end]\n-[returned; exit status 0]\n+[fatal; exit status 255]\n");
}

TEST(ExcerptsTest, ADiffReachesADifferenceHoweverLate) {
  const std::string start = Numbered(100'000) + std::string(100'000, '.');
  const std::string diff = DiffOf({"returned", 0, start + "old"}, {"returned", 0, start + "new"});
  EXPECT_THAT(diff, HasSubstr("..old\n+…"));
  EXPECT_THAT(diff, HasSubstr("..new\n"));
  EXPECT_LT(diff.size(), 1000U);
}

TEST(ExcerptsTest, ALongListingIsCutAroundItsBlamedLines) {
  std::string text;
  for (const ExcerptLine& line : ListingExcerpt(Numbered(1000), {0, 500, 1001}, 7)) {
    absl::StrAppend(&text, line.text, line.kind == ExcerptLine::kBlamed ? "!" : "", " ");
  }
  EXPECT_EQ(text, "… 496 lines 497 498 499 500! 501 502 503 … 497 lines ");
}

TEST(ReproductionTest, AStoredSettingIsOneWordToTheShell) {
  EXPECT_EQ(
      FormatFileReproCommand({.settings = {.faults = {"plain", "a;b'c"}}, .steps = 7}, "x.hhas"),
      R"(hhfuzz repro x.hhas --fault plain --fault 'a;b'\''c' --steps 7)");
}

TEST(ReproductionTest, AStoredCommandKeepsItsWordsAndCannotAddAnother) {
  EXPECT_EQ(FormatFileReproCommand({.command = "--optimizer 'my opt {in}' --to 4.165"}, "-x.hhas"),
            "hhfuzz repro ./-x.hhas --optimizer 'my opt {in}' --to 4.165");
  EXPECT_EQ(FormatFileReproCommand({.command = "--engine a; $(b)\nc"}, "x"),
            R"(hhfuzz repro x --engine 'a;' $'$(b)\nc')");
}

TEST(HtmlTest, TheRatePlotIncludesCasesOfAShortFinalInterval) {
  CampaignRecord campaign;
  campaign.timeline = {{.milliseconds = 900}, {.milliseconds = 950, .cases = 40}};
  EXPECT_THAT(HtmlReport({.campaigns = {campaign}}), HasSubstr("Programs per second"));
}

TEST(MarkdownTest, StaysWithinGitHubsLimit) {
  const std::string huge(1 << 14, '\xff');
  const StoredFinding finding = {{.signature = Signature::Parse(huge)},
                                 {.explanation = huge, .program = huge, .sanitizer_report = huge}};
  Report report = {.campaigns = std::vector<CampaignRecord>(30, {.options = huge})};
  report.findings.assign(200, finding);
  report.detailed.assign(200, finding);
  report.totals.rules.assign(500, {huge, 0});
  const std::string text = MarkdownReport(report);
  EXPECT_LT(text.size(), size_t{1} << 20);
  EXPECT_TRUE(text.find("Not shown in full") != std::string::npos);
}

}  // namespace
}  // namespace hhfuzz
