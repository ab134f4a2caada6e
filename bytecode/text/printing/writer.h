#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/dialects/opcode_forms.h"
#include "bytecode/formats.h"
#include "bytecode/ir/func.h"
#include "bytecode/text/spellings.h"

namespace hhfuzz::text {

// Numbers a unit's arrays in the order of their first use.
class ArrayNumbers {
 public:
  size_t GetArrayNumber(ArrayId array) {
    const auto [entry, is_new] = numbers_.try_emplace(array, in_order_.size());
    if (is_new) in_order_.push_back(array);
    return entry->second;
  }
  const std::vector<ArrayId>& in_order() const { return in_order_; }

 private:
  absl::flat_hash_map<ArrayId, size_t> numbers_;
  std::vector<ArrayId> in_order_;
};

// Appends tokens and instructions to a string, in printable ASCII but for the names in HHVM's
// dialects. What k2024 cannot express is written as in kHhfuzz.
class Writer {
 public:
  // For HHVM, the code comes from DowngradeTo4165() or ConvertTo2026().
  Writer(const Pool& pool, std::string& out, Dialect dialect)
      : pool_(pool), out_(out), dialect_(dialect) {}

  const Pool& pool() const { return pool_; }
  Dialect dialect() const { return dialect_; }
  bool is_2026() const { return dialect_ == Dialect::k2026; }
  // Whether the text is for HHVM's own assembler.
  bool is_for_hhvm() const { return dialect_ == Dialect::k4165 || is_2026(); }

  // The first feature written that the dialect cannot express, or empty.
  const std::string& unsupported_feature() const { return unsupported_feature_; }
  // The class and the function being written, which unsupported_feature() may name.
  void set_owner(StringId class_name, StringId func_name) {
    class_name_ = class_name;
    func_name_ = func_name;
  }
  void RecordUnsupported(absl::string_view feature) {
    if (unsupported_feature_.empty()) unsupported_feature_ = std::string(feature);
  }
  void RecordUnsupportedInOwner(absl::string_view feature);
  void RecordUnsupportedByHhvm(absl::string_view feature) {
    if (is_for_hhvm()) RecordUnsupported(feature);
  }
  void RecordAddedAfter2024(absl::string_view feature) {
    if (dialect_ == Dialect::k4165 || dialect_ == Dialect::k2024) RecordUnsupportedInOwner(feature);
  }

  template <typename... Parts>
  void Put(const Parts&... parts) {
    absl::StrAppend(&out_, parts...);
  }
  template <typename... Parts>
  void StartLine(const Parts&... parts) {
    Put(GetIndentation(depth_), parts...);
  }
  template <typename... Parts>
  void StartOutdentedLine(const Parts&... parts) {
    Put(GetIndentation(depth_ - 1), parts...);
  }
  void OpenBlock();
  void CloseBlock();

  void Quoted(absl::string_view text);
  void Quoted(StringId text) { Quoted(pool_.text(text)); }
  void LongString(absl::string_view text);
  void Literal(const Value& value);
  // The syntactic context of a name, which determines the characters that HHVM's assembler
  // accepts.
  enum class NameKind : uint8_t { kWord, kDeclared, kProperty };
  // Writes `name` unquoted if it would parse back unchanged, and otherwise quoted.
  void Name(StringId name, NameKind kind = NameKind::kDeclared);
  void LocalName(StringId name);
  // Writes nothing for no names.
  void Names(absl::string_view open, const std::vector<StringId>& names, absl::string_view close,
             NameKind kind = NameKind::kDeclared, absl::string_view separator = " ");
  // Whether a long string can hold `text`. HHVM's assembler takes no empty one.
  bool CanWriteLongString(StringId text) const {
    return text != StringId::kNone && (text != StringId::kEmpty || !is_for_hhvm());
  }
  // The line of a .doc directive, if there is one.
  void Doc(StringId doc);
  // For HHVM, by its number if its name needs quotes.
  void Local(const Func& func, LocalId local);
  // The names of the set bits, with spaces between.
  void Flags(uint64_t bits, absl::Span<const absl::string_view> names);

  // With no `labels`, a target shows as its index. With no `arrays`, an array shows its contents.
  void Instruction(const Func& func, const Instr& instr, absl::Span<const uint32_t> labels,
                   ArrayNumbers* arrays);

 private:
  // Indentation stops growing, so that the text stays linear in size.
  static absl::string_view GetIndentation(size_t depth) {
    return absl::string_view("                        ").substr(0, 2 * depth);
  }
  const OpcodeForm& ChooseForm(const Instr& instr);

  const Pool& pool_;
  std::string& out_;
  Dialect dialect_;
  size_t depth_ = 0;
  StringId class_name_ = StringId::kNone;
  StringId func_name_ = StringId::kNone;
  std::string unsupported_feature_;
};

}  // namespace hhfuzz::text
