#include "bytecode/dialects/old/code_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/library/php.h"

namespace hhfuzz::text::old {

void CodeText::SetOrigin(uint32_t offset, int32_t line) {
  origins_.emplace_back(text_.size(), offset);
  if (std::exchange(line_, line) != line) {
    AddLine(absl::StrCat(".srcloc ", line, ":1,", line, ":1;"));
  }
}

uint32_t CodeText::GetOriginOffset(uint32_t offset) const {
  const auto after = std::ranges::upper_bound(origins_, std::pair(offset, kNone));
  return after == origins_.begin() ? 0 : after[-1].second;
}

void CodeText::SetHandler(const std::string& label) {
  if (label == handler_) return;
  if (!handler_.empty()) AddLine("}");
  if (!label.empty()) AddLine(absl::StrCat(".try_catch ", label, " {"));
  handler_ = label;
}

void CodeText::AddLine(absl::string_view line) { absl::StrAppend(&text_, line, "\n"); }

std::string CodeText::Local(Temporary family, int64_t number) {
  const auto [entry, is_new] = temporaries_.try_emplace({family, number}, next_local_);
  if (is_new) ++next_local_;
  return absl::StrCat("_", entry->second);
}

// An operand is never searched for the notation, so a string in it stays as it is.
void CodeText::Add(absl::string_view code, absl::Span<const std::string> operands) {
  const std::string lines = absl::StrReplaceAll(code, {{"; ", "\n"}});
  const uint32_t label = next_label_++;
  std::string filled;
  for (size_t at = 0; at < lines.size(); ++at) {
    if (lines[at] != '%') {
      filled += lines[at];
    } else if (const char letter = lines[++at]; absl::ascii_isdigit(letter)) {
      filled += operands[static_cast<size_t>(letter - '0')];
    } else if (letter == 'x') {
      absl::StrAppend(&filled, "X", label);
    } else {
      const auto bound = bound_.find(letter);
      filled += bound != bound_.end() ? bound->second : Local(Temporary::kScratch, letter);
    }
  }
  for (const absl::string_view line : absl::StrSplit(filled, '\n', absl::SkipWhitespace())) {
    AddInstruction(absl::StripAsciiWhitespace(line));
  }
}

std::vector<std::string> CodeText::Spill(absl::string_view count) {
  uint32_t cells = 0;
  if (!absl::SimpleAtoi(count, &cells) || cells > kMaxStackDepth) {
    AddLine(absl::StrCat("NewVec ", count));  // The reader or the verifier rejects this count.
    return {};
  }
  std::vector<std::string> pushes(cells);
  while (cells-- > 0) {
    const std::string local = Local(Temporary::kArgument, cells);
    AddLine("PopL " + local);
    pushes[cells] = "PushL " + local;
  }
  return pushes;
}

void CodeText::AddInstruction(absl::string_view line) {
  const absl::string_view count = line.substr(line.rfind(' ') + 1);
  const bool is_method = absl::ConsumePrefix(&line, "php ");
  if (is_method || absl::ConsumePrefix(&line, "call ")) {
    const std::vector<std::string> pushes = Spill(count);
    AddLine("NullUninit\nNullUninit");
    for (const std::string& push : pushes) AddLine(push);
    const absl::string_view name = line.substr(0, line.rfind(' '));
    const std::string call = absl::StrCat(" <> ", count, R"( 1 "" "" - "" )");
    AddLine(is_method ? absl::StrCat("FCallClsMethodD", call, "\"", absl::CEscape(kPhpClass),
                                     "\" \"", name, "\"")
                      : absl::StrCat("FCallFuncD", call, name));
  } else if (uint32_t cells = 0; !absl::ConsumePrefix(&line, "vec ")) {
    AddLine(line);
  } else if (absl::SimpleAtoi(count, &cells) && cells > 0 && cells <= kMaxElementsOnStack) {
    AddLine(absl::StrCat("NewVec ", cells));
  } else {
    const std::vector<std::string> pushes = Spill(count);
    AddLine("NewDictArray 0\nCastVec");
    for (const std::string& push : pushes) AddLine(push + "\nAddNewElemC");
  }
}

}  // namespace hhfuzz::text::old
