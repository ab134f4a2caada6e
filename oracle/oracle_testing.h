#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "oracle/check.h"

namespace hhfuzz {

// A program whose entry point has `code`, with a bar between instructions or directives.
inline Program MakeProgram(std::string code, absl::string_view declarations = "") {
  std::ranges::replace(code, '|', '\n');
  return LoadProgram("test", absl::StrCat("# hhas-dialect: 2024\n.filepath \"/main.php\";\n",
                                          R"(.function ["__EntryPoint"("""v:0:{}""")] main() {)",
                                          "\n.declvars $x $y;\n", code, "\n}\n", declarations))
      .value();
}

inline Outcome Evaluate(const Program& program, Observer* observer = nullptr) {
  Outcome outcome;
  Evaluator().Run(
      program, {.budgets = kFuzzingBudgets, .mask_unstable = true, .observer = observer}, outcome);
  return outcome;
}

}  // namespace hhfuzz
