#pragma once

// Calling the library from HHAS, for tests.

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "bytecode/formats.h"
#include "evaluator/evaluator.h"
#include "gtest/gtest.h"

namespace hhfuzz::library_testing {

// Code that pushes one value.
using Code = std::string;
using Codes = std::vector<Code>;

inline std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", absl::CEscape(text), "\"");
}
inline Code Join(const Codes& codes) { return absl::StrJoin(codes, ""); }
inline Code I(int64_t value) { return absl::StrCat("Int ", value, "\n"); }
inline Code D(absl::string_view value) { return absl::StrCat("Double ", value, "\n"); }
inline Code S(absl::string_view text) { return absl::StrCat("String ", Quoted(text), "\n"); }
inline Code Pointer(absl::string_view name) {
  return absl::StrCat("ResolveFunc ", Quoted(name), "\n");
}
inline Code Vec(const Codes& items) {
  return absl::StrCat(Join(items), "NewVec ", items.size(), "\n");
}
inline Code Dict(const Codes& pairs) {
  Code code = "NewDictArray 0\n";
  for (size_t i = 0; i < pairs.size(); i += 2) code += pairs[i] + pairs[i + 1] + "AddElemC\n";
  return code;
}
inline Code Col(absl::string_view type, const Code& array) {
  return absl::StrCat(array, "ColFromArray ", type, "\n");
}
inline Code CallTail(absl::string_view op, const Codes& args) {
  return absl::Substitute("NullUninit\n$0$1 <> $2 1 \"\" \"\" - \"\" ", Join(args), op,
                          args.size());
}
inline Code Fn(absl::string_view name, const Codes& args) {
  return absl::StrCat("NullUninit\n", CallTail("FCallFuncD", args), Quoted(name), "\n");
}
inline Code Static(absl::string_view cls, absl::string_view name, const Codes& args) {
  return absl::StrCat("NullUninit\n", CallTail("FCallClsMethodD", args), Quoted(cls), " ",
                      Quoted(name), "\n");
}
inline Code M(const Code& object, absl::string_view name, const Codes& args = {}) {
  return absl::StrCat(object, CallTail("FCallObjMethodD", args), "\"\" NullThrows ", Quoted(name),
                      "\n");
}
inline Code New(absl::string_view cls, const Codes& args) {
  return absl::StrCat("NewObjD ", Quoted(cls), "\nDup\n", CallTail("FCallCtor", args),
                      "\"\"\nPopC\n");
}
// The first argument after the call, which takes it inout. The result is left in $result.
inline Code InOut(absl::string_view name, const Codes& args) {
  return absl::Substitute(
      "NullUninit\nNullUninit\nNullUninit\n$0FCallFuncD <> $1 2 \"1$2\" \"\" - \"\" $3\n"
      "PopL $$result\n",
      Join(args), args.size(), std::string(args.size() - 1, '0'), Quoted(name));
}
// The object, after a method that returns something else.
inline Code After(const Code& object, absl::string_view name, const Codes& args) {
  return object + M("Dup\n", name, args) + "PopC\n";
}

inline constexpr absl::string_view kProgram = R"(# hhas-dialect: 2024
# hhas-semantics: $3
$4
.function odd($$x) { CGetL $$x
  Int 1
  BitAnd
  RetC
}
.function loud($$x) { CGetL $$x
  Print
  PopC
  CGetL $$x
  Int 10
  Mul
  RetC
}
.function minus($$x, $$y) { CGetL $$x
  CGetL $$y
  Sub
  RetC
}
.function ["__EntryPoint"("""v:0:{}""")] main() {
  .declvars $$result $$shown;
  .try {
    $0
    PopL $$shown
    Jmp Show
  } .catch {
    PopL $$shown
    $1
    PopL $$shown
  }
Show:
  $2
  RetC
}
)";

class LibraryCallsTest : public testing::Test {
 protected:
  Outcome Run(const Code& code, const Code& ending, const std::string& declarations = "") {
    const Code shown = "CGetL $shown\n";
    const Code caught = Fn("get_class", {shown}) + S(":") + M(shown, "getMessage") + "ConcatN 3\n";
    const absl::StatusOr<Program> program =
        LoadProgram("t.hhas", absl::Substitute(kProgram, code, caught, ending, version_, options_) +
                                  declarations);
    Outcome outcome;
    EXPECT_TRUE(program.ok()) << program.status() << "\n" << code;
    const Budgets budgets = {.steps = 100'000, .memory_bytes = 1 << 20};
    if (program.ok()) evaluator_.Run(*program, {.budgets = budgets}, outcome);
    return outcome;
  }

  // What the code prints, then its value or its exception as var_export() writes it, with no white
  // space and no trailing commas.
  std::string Eval(const Code& code, const std::string& declarations = "") {
    const Outcome outcome = Run(code, Fn("var_export", {"CGetL $shown\n"}), declarations);
    if (outcome.termination == TerminationReason::kUnsupported)
      return "unsupported: " + outcome.detail;
    std::string output = outcome.output;
    std::erase_if(output, absl::ascii_isspace);
    return absl::StrReplaceAll(output, {{",]", "]"}, {",}", "}"}, {"HH\\", ""}});
  }

  // Sets the semantics, and the .option lines, of the programs that follow.
  void SetVersion(absl::string_view version, absl::string_view options = "") {
    version_ = version;
    options_ = options;
  }

  const Code vec_ = Vec({I(3), I(1), I(2)});
  const Code dict_ = Dict({S("b"), I(2), I(7), I(3), S("5"), I(1)});
  const Code vector_ = Col("Vector", vec_);
  const Code map_ = Col("Map", dict_);
  const Code set_ = New("HH\\Set", {vec_});
  const Code pair_ = I(1) + I(2) + "NewPair\n";

 private:
  Evaluator evaluator_;
  absl::string_view version_ = "4.165";
  absl::string_view options_;
};

}  // namespace hhfuzz::library_testing
