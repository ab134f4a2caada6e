#pragma once

// The 2024 text that one old body is lowered to, and where each of its lines came from.
//
// Code is written as instructions and labels with "; " between them, and in it:
//
//   %0 to %9        the operands given
//   %x              a label of its own
//   %a to %z        otherwise a scratch local, unless bound to something else
//   call "f" N      calls a function on the N cells at the top of the stack
//   php NAME N      the same for a method of library/php.h
//   vec N           makes a vec of any number of cells

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/dialects/old/code.h"

namespace hhfuzz::text::old {

class CodeText {
 public:
  explicit CodeText(uint32_t first_temporary) : next_local_(first_temporary) {}

  // These setters apply to the code that follows. An empty handler means no handler.
  void SetOrigin(uint32_t offset, int32_t line);
  void SetHandler(const std::string& label);
  void Bind(char letter, std::string text) { bound_[letter] = std::move(text); }

  void Add(absl::string_view code, absl::Span<const std::string> operands = {});
  // Appends a line that is not an instruction.
  void AddLine(absl::string_view line);
  std::string Local(Temporary family, int64_t number);

  const std::string& text() const { return text_; }
  // Maps `offset` in text() to an offset in the old listing.
  uint32_t GetOriginOffset(uint32_t offset) const;

 private:
  void AddInstruction(absl::string_view line);
  // Moves the top cells to locals, and returns an instruction to push each again.
  std::vector<std::string> Spill(absl::string_view count);

  std::string text_;
  std::vector<std::pair<uint32_t, uint32_t>> origins_;
  int32_t line_ = -1;
  std::string handler_;
  std::map<char, std::string> bound_;
  std::map<std::pair<Temporary, int64_t>, uint32_t> temporaries_;
  uint32_t next_local_;
  uint32_t next_label_ = 0;
};

// `operands` are those of the final instruction, and `format_operand` gives the 2024 text of any
// operand.
void LowerMember(const MemberPath& path, absl::Span<const std::string> operands,
                 absl::FunctionRef<std::string(const Operand&)> format_operand, CodeText& out);

}  // namespace hhfuzz::text::old
