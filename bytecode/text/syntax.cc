#include "bytecode/text/syntax.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "bytecode/text/scanner.h"

namespace hhfuzz::text {
namespace {

class SyntaxDetector {
 public:
  SyntaxDetector(absl::string_view text, Pool& pool) : in_(text, pool) {}

  SyntaxEvidence Run() {
    while (!evidence_.has_2026_instructions && !in_.AtEnd()) {
      const absl::string_view word = in_.Token(Chars::kWord);
      if (!word.empty() && in_.AcceptAdjacent(':')) continue;
      if (absl::StartsWith(word, ".")) ExamineDirective(word);
      in_.set_within_line(true);
      if (is_in_code_) ExamineInstruction(word);
      SkipStatement();
      in_.set_within_line(false);
    }
    return evidence_;
  }

 private:
  // Stops after the next line end, brace or semicolon.
  void SkipStatement() {
    while (!in_.AtEnd()) {
      const char next = in_.Peek();
      in_.SkipToken();
      if (next == '\n' || next == '{' || next == '}' || next == ';') return;
    }
  }

  void SkipBracketed(char open, char close) {
    if (!in_.Accept(open)) return;
    while (!in_.AtEnd() && !in_.Accept(close)) in_.SkipToken();
  }

  void ExamineDirective(absl::string_view directive) {
    const bool is_func = directive == ".function" || directive == ".method";
    if (is_func || directive == ".property") {
      if (!evidence_.has_assembler_declarations) {
        evidence_.has_assembler_declarations = StartsWithUserType();
      }
      is_in_code_ = is_func;
    } else if (directive == ".includes" || absl::EndsWith(directive, "_refs")) {
      SkipBracketed('{', '}');
    } else if (directive == ".case_type" || (directive == ".class" && in_.Peek() == '<') ||
               (directive == ".module_use" && in_.AcceptPrefix(R"("default")")) ||
               (directive == ".class" && HasModuleLevelTraitAttribute())) {
      evidence_.has_recent_directive = true;
    }
  }

  bool HasModuleLevelTraitAttribute() {
    SkipBracketed('{', '}');
    if (!in_.Accept('[')) return false;
    for (; !in_.AtEnd() && !in_.Accept(']'); in_.SkipToken()) {
      if (in_.AcceptPrefix(R"("__ModuleLevelTrait")")) return true;
    }
    return false;
  }

  // The assembler's types start with N or a string, which is otherwise the declaration's name.
  bool StartsWithUserType() {
    SkipBracketed('[', ']');
    SkipBracketed('(', ')');
    SkipBracketed('[', ']');
    if (in_.AtLongString()) in_.SkipToken();
    if (in_.Peek() == '"') {
      in_.SkipToken();
    } else if (in_.Token(Chars::kName) != "N") {
      return false;
    }
    if (in_.Peek() == '<') return true;
    const absl::string_view name = in_.Token(Chars::kName);
    return !name.empty() && !std::ranges::contains(kFuncFlagNames, name);
  }

  void ExamineInstruction(absl::string_view opcode) {
    if (opcode == "RetC" || opcode == "RetM") {
      if (opcode == "RetM") in_.SkipToken();
      evidence_.has_2026_instructions =
          std::ranges::contains(SubopNames(Imm::kVerifyRetKind), in_.Token(Chars::kWord));
    } else if (absl::StartsWith(opcode, "FCall") && in_.Peek() == '<') {
      SkipBracketed('<', '>');
      // Two counts and two strings precede the argument names, which precede the label.
      for (int operand = 0; operand < 4; ++operand) in_.SkipToken();
      evidence_.has_2026_instructions =
          in_.Peek() == '@' || (in_.AcceptWord("$") && in_.Peek() != '"');
    }
  }

  Scanner in_;
  SyntaxEvidence evidence_;
  bool is_in_code_ = false;
};

}  // namespace

SyntaxEvidence FindSyntaxEvidence(absl::string_view text, Pool& pool) {
  return SyntaxDetector(text, pool).Run();
}

}  // namespace hhfuzz::text
