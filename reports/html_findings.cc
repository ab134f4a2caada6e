#include "reports/html_findings.h"

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "reports/excerpts.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// These keep a page quick to open, whatever the store holds.
constexpr size_t kMaxRows = 2000;
constexpr size_t kMaxHtmlListingLines = 120;
constexpr size_t kMaxTextBytes = 16 << 10;
constexpr size_t kMaxDownloadBytes = 64 << 10;

std::string Line(absl::string_view bytes) { return EscapeXml(EscapeLine(bytes)); }

// "rule" for "rule:fold-add:output".
std::string KindOf(const FindingSummary& finding) { return Line(finding.signature.GetKindName()); }

// 2024-01-31T23:59:59Z as 2024-01-31 23:59:59 UTC.
std::string TimeText(absl::string_view time) {
  return Line(absl::StrReplaceAll(time, {{"T", " "}, {"Z", " UTC"}}));
}

// The elements say what a line is to those who do not see its colour.
absl::string_view ElementFor(ExcerptLine::Kind kind) {
  constexpr absl::string_view kElements[] = {"span", "mark", "del", "ins", "i"};
  return kElements[kind];
}

std::string Pane(absl::string_view label, absl::string_view css_class, const Excerpt& excerpt) {
  std::string html = absl::StrFormat(
      R"(<pre class="%s" tabindex="0" role="group" aria-label="%s"><code>)", css_class, label);
  for (const ExcerptLine& line : excerpt) {
    const absl::string_view element = ElementFor(line.kind);
    const std::string number =
        line.number > 0 ? absl::StrCat(" data-line=\"", line.number, "\"") : "";
    absl::StrAppend(&html, "<", element, number, ">", EscapeXml(line.text), "\n</", element, ">");
  }
  return html + "</code></pre>";
}

std::string Listing(absl::string_view title, absl::string_view note, absl::string_view listing,
                    const std::vector<uint64_t>& blamed_lines) {
  if (listing.empty()) return "";
  return absl::StrCat(
      "<div><h3>", title, " <small>", note, "</small></h3>",
      Pane(title, "listing", ListingExcerpt(listing, blamed_lines, kMaxHtmlListingLines)),
      "</div>");
}

std::string Listings(const StoredFinding& finding) {
  const Finding& example = finding.smallest();
  if (example.program.empty()) return R"(<p class="note">No program could be made.</p>)";
  const bool is_reduced = &example != &finding.example;
  std::string note = FormatCount(example.instructions, "instruction");
  if (is_reduced) absl::StrAppend(&note, ", from ", FormatNumber(finding.example.instructions));
  const MarkedListing& optimized = example.optimized_program;
  return absl::StrCat(R"(<div class="listings">)",
                      Listing(is_reduced ? "Reduced program" : "Program", note, example.program,
                              example.blamed_lines),
                      Listing("After optimizing", "", optimized.text, optimized.marked_lines),
                      "</div>");
}

std::string Outcomes(const Finding& example) {
  const Excerpt diff = OutcomeDiff(example);
  if (diff.empty()) {
    return absl::StrCat("<h3>Outcomes</h3><p>", EscapeXml(DescribeOutcomes(example)), "</p>");
  }
  return absl::StrCat(R"(<h3>Outcomes <small>− original, + optimized</small></h3>)",
                      Pane("Outcomes", "diff", diff));
}

std::string CommandRow(absl::string_view label, absl::string_view command) {
  return absl::StrCat(R"(<div class="command"><span>)", label, "</span>", HtmlCommand(command),
                      R"(<button type="button" hidden>Copy</button></div>)");
}

std::string Commands(const StoredFinding& finding, const ReportOptions& options) {
  const Finding& example = finding.smallest();
  if (example.program.empty()) return "";
  std::string html = "<h3>To see it again</h3>" +
                     CommandRow("With the store",
                                FormatStoreReproCommand(finding, options.database_flag, &example));
  if (example.program.size() > kMaxDownloadBytes) return html;
  const std::string file = GetListingName(finding);
  const std::string link =
      absl::StrFormat(R"(With <a download="%s" href="data:text/plain;base64,%s">%s</a>)", file,
                      absl::Base64Escape(FormatListing(finding, file)), file);
  return html + CommandRow(link, FormatFileReproCommand(example, file));
}

std::string FormatFactsAsHtml(const StoredFinding& finding) {
  const Finding& example = finding.smallest();
  std::string html = "<dl>";
  const auto add = [&html](absl::string_view term, absl::string_view markup) {
    if (!markup.empty())
      absl::StrAppend(&html, "<div><dt>", term, "</dt><dd>", markup, "</dd></div>");
  };
  add("Blamed", Line(example.culprit));
  add("First seen", TimeText(finding.first_seen));
  add("Last seen", TimeText(finding.last_seen));
  add("Origin", Line(example.origin));
  std::vector<std::string> links;
  for (const Signature& other : finding.similar) {
    links.push_back(
        absl::StrFormat(R"(<a href="#%s">%s</a>)", other.GetId(), Line(other.ToString())));
  }
  add("Similar findings", absl::StrJoin(links, ", "));
  add("External command", Line(example.command));
  add("Link", absl::StrFormat(R"(<a href="#%1$s">#%1$s</a>)", Line(finding.id)));
  return html + "</dl>";
}

std::string Details(const StoredFinding& finding, const ReportOptions& options) {
  const Finding& example = finding.smallest();
  std::string html = absl::StrCat(R"(<p class="explanation">)",
                                  EscapeXml(TruncateText(example.explanation, kMaxTextBytes)),
                                  "</p>", Listings(finding), Outcomes(example));
  if (!example.sanitizer_report.empty()) {
    absl::StrAppend(&html, R"(<h3>Sanitizer report</h3><pre class="plain" tabindex="0">)",
                    EscapeXml(TruncateText(example.sanitizer_report, kMaxTextBytes)), "</pre>");
  }
  return absl::StrCat(html, Commands(finding, options), FormatFactsAsHtml(finding));
}

std::string Row(const Report& report, size_t index) {
  const FindingSummary& finding = report.findings[index];
  const std::string body =
      index < report.detailed.size()
          ? Details(report.detailed[index], report.options)
          : CommandRow("Only in the store",
                       FormatStoreReproCommand(finding, report.options.database_flag));
  return absl::StrFormat(
      R"(<details class="finding" id="%1$s" data-status="%2$s" data-kind="%3$s"%4$s><summary>)"
      R"(<span class="status %2$s">%2$s</span> <code class="signature">%5$s</code> )"
      R"(<span class="size">%6$s</span> <span class="count">seen %7$s</span> )"
      R"(<code class="id">%1$s</code></summary><div class="body">%8$s</div></details>)"
      "\n",
      Line(finding.id), NameOf(finding.status), KindOf(finding), index == 0 ? " open" : "",
      Line(finding.signature.ToString()), FormatCount(finding.fewest_instructions(), "instruction"),
      FormatCount(finding.count, "time"), body);
}

// The script shows it: without one it could do nothing.
std::string Filter(const Report& report, size_t rows) {
  std::string html =
      R"(<form id="filter" role="search" hidden><input type="search" name="words" )"
      R"(aria-label="Filter the findings" placeholder="Filter by signature, ID or any text">)"
      R"(<select name="kind" aria-label="Kind of finding"><option value="">All kinds</option>)";
  std::set<std::string> kinds;
  for (size_t i = 0; i < rows; ++i) kinds.insert(KindOf(report.findings[i]));
  for (const std::string& kind : kinds) {
    absl::StrAppendFormat(&html, R"(<option value="%1$s">%1$s</option>)", kind);
  }
  html += "</select>";
  for (const FindingStatus status : kFindingStatuses) {
    if (const uint64_t count = report.CountWithStatus(status); count > 0) {
      absl::StrAppendFormat(&html,
                            R"(<label><input type="checkbox" name="status" value="%1$s" checked> )"
                            R"(%1$s <small>%2$s</small></label>)",
                            NameOf(status), FormatNumber(count));
    }
  }
  return html + R"(<button type="button" name="expand">Expand all</button>)"
                R"(<output name="shown"></output></form>)";
}

}  // namespace

std::string HtmlCommand(absl::string_view command) {
  return absl::StrCat(
      R"(<code><span class="word">)",
      absl::StrReplaceAll(EscapeXml(command), {{" ", R"(</span> <span class="word">)"}}),
      "</span></code>");
}

std::string HtmlFindings(const Report& report) {
  if (report.findings.empty()) return R"(<p class="note">There are none.</p>)";
  const size_t rows = std::min(report.findings.size(), std::max(kMaxRows, report.detailed.size()));
  std::string html = Filter(report, rows);
  for (size_t i = 0; i < rows; ++i) html += Row(report, i);
  if (rows < report.findings.size()) {
    absl::StrAppend(&html, R"(<p class="note">And )",
                    FormatCount(report.findings.size() - rows, "more finding"),
                    ". <code>hhfuzz findings list</code> has them all.</p>");
  }
  return html;
}

}  // namespace hhfuzz
