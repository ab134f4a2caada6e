#pragma once

// Reads the golden cases in optimizer/testdata, whose format docs/passes.md describes. It is all in
// this header so that the oracle's tests can run the same cases.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/formats.h"
#include "optimizer/optimizer.h"

namespace hhfuzz::golden {

inline constexpr absl::string_view kCaseMark = "=== ";
inline constexpr absl::string_view kOutputMark = "--- optimized";

// A seeded fault, and the signature of the finding that a case gives with that fault enabled.
struct ExpectedFinding {
  FaultSet fault;
  std::string fault_name;
  std::string signature;
};

struct Case {
  std::string name;    // FILE/CASE.
  std::string source;  // As written, up to the expected output.
  std::string rationale;
  std::string listing;  // With the file's prelude.
  std::string expected;
  RuleSet fires;
  RuleSet must_not;
  OptimizerOptions options;  // Only the rules that the case names are on.
  std::vector<ExpectedFinding> catches;
  bool has_undefined_behavior = false;  // For some sample arguments.
  // Of the header's syntax. Cases are parsed before any test runs, so a test reports these.
  std::vector<std::string> errors;
};

inline void PrintTo(const Case& c, std::ostream* stream) { *stream << c.name; }

struct File {
  std::string path;
  std::string prelude;
  std::vector<Case> cases;
};

// Sets the bit of each of `names` in `table`. A name that ends in '*' is a prefix.
template <typename Set>
void AddNamed(absl::Span<const NamedEntry> table, absl::string_view names, Set& set,
              std::vector<std::string>& errors) {
  for (absl::string_view name : absl::StrSplit(names, ' ', absl::SkipEmpty())) {
    const bool is_prefix = absl::ConsumeSuffix(&name, "*");
    bool known = false;
    for (size_t i = 0; i < table.size(); ++i) {
      if (is_prefix ? !absl::StartsWith(table[i].name, name) : table[i].name != name) continue;
      set.set(i);
      known = true;
    }
    if (!known) errors.push_back(absl::StrCat("no rule or fault is named ", name));
  }
}

inline void ParseCatches(absl::string_view text, Case& c) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.size() != 2) {
    c.errors.push_back(absl::StrCat("expected `catches: FAULT SIGNATURE`, found:", text));
    return;
  }
  c.catches.push_back({.fault_name = words[0], .signature = words[1]});
  AddNamed(AllFaults(), words[0], c.catches.back().fault, c.errors);
}

inline Case ParseCase(const std::string& stem, const std::string& prelude, absl::string_view text) {
  Case c;
  const size_t output = text.find(absl::StrCat("\n", kOutputMark, "\n"));
  c.source = std::string(absl::StripTrailingAsciiWhitespace(text.substr(0, output)));
  if (output != absl::string_view::npos) {
    c.expected =
        std::string(absl::StripAsciiWhitespace(text.substr(output + kOutputMark.size() + 1)));
  }
  RuleSet with;
  RuleSet without;
  std::string code;
  for (absl::string_view line : absl::StrSplit(c.source, '\n')) {
    if (c.name.empty()) {
      c.name = absl::StrCat(stem, "/", line);
    } else if (!code.empty() || !absl::ConsumePrefix(&line, "# ")) {
      absl::StrAppend(&code, line, "\n");
    } else if (absl::ConsumePrefix(&line, "fires:")) {
      AddNamed(AllRules(), line, c.fires, c.errors);
    } else if (absl::ConsumePrefix(&line, "must-not:")) {
      AddNamed(AllRules(), line, c.must_not, c.errors);
    } else if (absl::ConsumePrefix(&line, "with:")) {
      AddNamed(AllRules(), line, with, c.errors);
    } else if (absl::ConsumePrefix(&line, "without:")) {
      AddNamed(AllRules(), line, without, c.errors);
    } else if (absl::ConsumePrefix(&line, "catches:")) {
      ParseCatches(line, c);
    } else if (line == "undefined-behavior") {
      c.has_undefined_behavior = true;
    } else {
      absl::StrAppend(&c.rationale, line, "\n");
    }
  }
  c.options.disabled_rules = ~(c.fires | c.must_not | (with & ~without));
  const bool names_dialect = absl::StrContains(prelude, "# hhas-dialect:");
  c.listing = absl::StrCat(names_dialect ? "" : "# hhas-dialect: 2024\n", prelude, code);
  return c;
}

inline std::vector<File> ReadFiles() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(HHFUZZ_SOURCE_DIR "/optimizer/testdata")) {
    if (entry.path().extension() == ".golden") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<File> files;
  for (const std::filesystem::path& path : paths) {
    const std::string text = ReadSourceFile(path).value().bytes;
    const std::vector<absl::string_view> parts =
        absl::StrSplit(text, absl::StrCat("\n", kCaseMark));
    File& file = files.emplace_back(File{.path = path, .prelude = std::string(parts[0])});
    for (size_t i = 1; i < parts.size(); ++i) {
      file.cases.push_back(ParseCase(path.stem(), file.prelude, parts[i]));
    }
  }
  return files;
}

inline std::vector<Case> ReadCases() {
  std::vector<Case> cases;
  for (const File& file : ReadFiles()) cases.append_range(file.cases);
  return cases;
}

// FILE_CASE, with underscores for hyphens. GoogleTest rejects two cases with one name.
inline std::string GetTestName(const testing::TestParamInfo<Case>& info) {
  std::string name = info.param.name;
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name;
}

// Calls visit(options) for ways in which the controller can refuse some of `rewrites`, which were
// made under `options`: each rule off alone, and a stop after each rewrite.
template <typename Visit>
void ForEachRefusal(const OptimizerOptions& options, std::vector<Rewrite> rewrites, Visit visit) {
  RuleSet tried;
  for (size_t i = 0; i < rewrites.size(); ++i) {
    OptimizerOptions stopped = options;
    stopped.max_rewrites = i;
    SCOPED_TRACE(absl::StrCat("refusing rewrite ", i, ", ", AllRules()[rewrites[i].rule].name));
    visit(stopped);
    if (tried[rewrites[i].rule]) continue;
    tried.set(rewrites[i].rule);
    OptimizerOptions disabled = options;
    disabled.disabled_rules.set(rewrites[i].rule);
    visit(disabled);
  }
}

}  // namespace hhfuzz::golden
