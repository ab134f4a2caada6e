// JUnit XML. A finding is a test: it fails if new or regressed, is skipped if known, and passes if
// fixed. A campaign is a test that passes, since CI systems take a file with none for an error.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "reports/excerpts.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr size_t kMaxSectionBytes = 16 << 10;

std::string Attribute(absl::string_view bytes) { return EscapeXml(EscapeLine(bytes)); }

std::string Details(const StoredFinding& finding) {
  const Finding& example = finding.smallest();
  const Excerpt diff = OutcomeDiff(example);
  std::string text =
      absl::StrCat(TruncateText(example.explanation, kMaxSectionBytes), "\n\n",
                   diff.empty() ? DescribeOutcomes(example) + "\n" : PrintDiff(diff));
  if (!example.program.empty()) {
    absl::StrAppend(
        &text, "\n",
        TruncateText(FormatListing(finding, GetListingName(finding)), kMaxSectionBytes));
  }
  if (!example.sanitizer_report.empty()) {
    absl::StrAppend(&text, "\n", TruncateText(example.sanitizer_report, kMaxSectionBytes));
  }
  return text;
}

void AppendFinding(const Report& report, size_t index, std::string& xml) {
  const FindingSummary& finding = report.findings[index];
  absl::StrAppend(&xml, R"(    <testcase classname="hhfuzz.findings" name=")",
                  Attribute(finding.signature.ToString()), "\">");
  const std::string message =
      Attribute(absl::StrCat(NameOf(finding.status), " finding ", finding.id, ", seen ",
                             FormatCount(finding.count, "time")));
  if (finding.needs_attention()) {
    const StoredFinding* stored =
        index < report.detailed.size() ? &report.detailed[index] : nullptr;
    std::string text = FormatStoreReproCommand(finding, report.options.database_flag,
                                               stored ? &stored->smallest() : nullptr);
    if (stored != nullptr) absl::StrAppend(&text, "\n\n", Details(*stored));
    absl::StrAppend(&xml, "<failure type=\"", NameOf(finding.status), "\" message=\"", message,
                    "\">", EscapeXml(text), "</failure>");
  } else if (finding.status == FindingStatus::kKnown) {
    absl::StrAppend(&xml, "<skipped message=\"", message, "\"/>");
  }
  xml += "</testcase>\n";
}

}  // namespace

std::string JunitReport(const Report& report) {
  const std::string counts = absl::StrFormat(
      R"(name="hhfuzz" tests="%d" failures="%d" errors="0" skipped="%d" time="%.3f")",
      report.findings.size() + report.campaigns.size(),
      report.CountWithStatus(FindingStatus::kNew) +
          report.CountWithStatus(FindingStatus::kRegressed),
      report.CountWithStatus(FindingStatus::kKnown), absl::ToDoubleSeconds(report.totals.elapsed));
  std::string xml = absl::StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites ", counts,
                                 ">\n  <testsuite ", counts, ">\n    <properties>\n");
  const auto add_property = [&xml](absl::string_view name, absl::string_view value) {
    if (value.empty()) return;
    absl::StrAppend(&xml, "      <property name=\"", name, "\" value=\"", Attribute(value),
                    "\"/>\n");
  };
  add_property("version", CampaignRecord::Version());
  add_property("commit", report.options.commit);
  xml += "    </properties>\n";
  for (size_t i = 0; i < report.findings.size(); ++i) AppendFinding(report, i, xml);
  for (const CampaignRecord& campaign : report.campaigns) {
    absl::StrAppendFormat(&xml,
                          "    <testcase classname=\"hhfuzz.campaigns\" name=\"%s\" time=\"%.3f\">"
                          "<system-out>%s checked</system-out></testcase>\n",
                          EscapeXml(FormatCampaignCommand(campaign)),
                          absl::ToDoubleSeconds(campaign.elapsed),
                          FormatCount(campaign.cases, "program"));
  }
  return absl::StrCat(xml, "  </testsuite>\n</testsuites>\n");
}

}  // namespace hhfuzz
