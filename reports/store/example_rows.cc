#include "reports/store/example_rows.h"

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace hhfuzz {
namespace {

SqlValue TextOrNull(const std::string& text) { return text.empty() ? SqlValue() : text; }

void AppendRun(const std::optional<RunRecord>& run, std::vector<SqlValue>& values) {
  if (run) {
    values.insert(values.end(), {run->termination, int64_t{run->exit_status}, run->output});
  } else {
    values.resize(values.size() + 3);
  }
}

std::optional<RunRecord> ReadRun(SqlRow& row) {
  RunRecord run{row.NextText(), static_cast<int>(row.NextInteger()), row.NextText()};
  if (run.termination.empty()) return std::nullopt;
  return run;
}

std::vector<std::string> ReadWords(SqlRow& row) {
  return absl::StrSplit(row.NextText(), ' ', absl::SkipEmpty());
}

std::vector<uint64_t> ReadNumbers(SqlRow& row) {
  std::vector<uint64_t> numbers;
  for (const std::string& word : ReadWords(row)) {
    if (uint64_t number = 0; absl::SimpleAtoi(word, &number)) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::vector<SqlValue> MakeExampleRow(const Finding& finding, const std::string& key,
                                     bool is_reduced, const std::string& time) {
  const OptimizerSettings& settings = finding.settings;
  std::vector<SqlValue> values = {
      key,
      int64_t{is_reduced},
      int64_t{0},
      time,
      finding.signature.ToString(),
      SqlCount(finding.instructions),
      finding.program,
      finding.culprit,
      finding.origin,
      absl::StrJoin(settings.faults, " "),
      absl::StrJoin(settings.disabled_rules, " "),
      settings.max_rewrites ? SqlCount(*settings.max_rewrites) : SqlValue(),
      finding.steps != 0 ? SqlCount(finding.steps) : SqlValue(),
      TextOrNull(finding.command),
      finding.explanation,
      absl::StrJoin(finding.blamed_lines, " "),
      absl::StrJoin(finding.optimized_program.marked_lines, " "),
      finding.optimized_program.text,
      TextOrNull(finding.sanitizer_report),
      finding.build,
      finding.timeout
          ? SqlValue(absl::ToInt64Milliseconds(absl::Ceil(*finding.timeout, absl::Milliseconds(1))))
          : SqlValue(),
      finding.symptom,
      settings.mode,
      int64_t{finding.is_partly_reduced}};
  AppendRun(finding.original, values);
  AppendRun(finding.optimized, values);
  return values;
}

StoredExample ReadExample(SqlRow& row) {
  StoredExample example = {.key = row.NextText(),
                           .is_reduced = row.NextInteger() != 0,
                           .is_fixed = row.NextInteger() != 0};
  row.NextText();  // When it was recorded.
  Finding& finding = example.finding;
  finding.signature = Signature::Parse(row.NextText());
  finding.instructions = row.NextCount();
  finding.program = row.NextText();
  finding.culprit = row.NextText();
  finding.origin = row.NextText();
  finding.settings.faults = ReadWords(row);
  finding.settings.disabled_rules = ReadWords(row);
  finding.settings.max_rewrites = row.NextOptionalInteger();
  finding.steps = row.NextCount();
  finding.command = row.NextText();
  finding.explanation = row.NextText();
  finding.blamed_lines = ReadNumbers(row);
  finding.optimized_program.marked_lines = ReadNumbers(row);
  finding.optimized_program.text = row.NextText();
  finding.sanitizer_report = row.NextText();
  finding.build = row.NextText();
  if (const auto milliseconds = row.NextOptionalInteger()) {
    finding.timeout = absl::Milliseconds(*milliseconds);
  }
  finding.symptom = row.NextText();
  finding.settings.mode = row.NextText();
  finding.is_partly_reduced = row.NextInteger() != 0;
  finding.original = ReadRun(row);
  finding.optimized = ReadRun(row);
  return example;
}

}  // namespace hhfuzz
