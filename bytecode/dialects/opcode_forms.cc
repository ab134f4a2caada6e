#include "bytecode/dialects/opcode_forms.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "bytecode/text/spellings.h"

namespace hhfuzz::text {
namespace {

struct FormRow {
  constexpr FormRow(absl::string_view row_name, Op row_op, std::initializer_list<Imm> operands)
      : name(row_name), op(row_op), immediate_count(operands.size()) {
    std::ranges::copy(operands, immediates.begin());
  }

  absl::string_view name;
  Op op;
  std::array<Imm, 4> immediates{};
  size_t immediate_count;
};

// Op and Imm have enumerators of the same name, so only one can be unqualified.
struct FormRows {
  using enum Imm;
#define HH_FORM(name, op, ...) {#name, Op::op, {__VA_ARGS__}},
  static constexpr FormRow k4165[] = {
#include "bytecode/dialects/tables/opcodes_4165.def"
  };
  static constexpr FormRow k2024[] = {
#include "bytecode/dialects/tables/opcodes_2024.def"
  };
  static constexpr FormRow k2026[] = {
#include "bytecode/dialects/tables/opcodes_2026.def"
  };
#undef HH_FORM
};

class FormTable {
 public:
  explicit FormTable(absl::Span<const FormRow> rows) {
    for (const FormRow& row : rows) {
      Add({row.name, Instr(row.op), {row.immediates.data(), row.immediate_count}});
    }
  }

  void Add(const OpcodeForm& form) {
    indexes_by_name_[form.name] = forms_.size();
    forms_.push_back(form);
    indexes_by_op_[static_cast<size_t>(form.start.op())] = forms_.size();
  }
  OpcodeForm& operator[](absl::string_view name) { return forms_[indexes_by_name_.at(name)]; }

  absl::Span<const OpcodeForm> forms() const { return forms_; }
  const OpcodeForm* FindByName(absl::string_view name) const {
    const auto found = indexes_by_name_.find(name);
    return found != indexes_by_name_.end() ? &forms_[found->second] : nullptr;
  }
  const OpcodeForm* FindByOp(Op op) const {
    const size_t index = indexes_by_op_[static_cast<size_t>(op)];
    return index != 0 ? &forms_[index - 1] : nullptr;
  }

 private:
  std::vector<OpcodeForm> forms_;
  absl::flat_hash_map<absl::string_view, size_t> indexes_by_name_;
  std::array<size_t, kOpCount> indexes_by_op_{};  // One more than the index, or 0.
};

FormTable MakeTable4165() {
  FormTable table(FormRows::k4165);
  table["IterInit"].start.set_local(kNoLocal);
  table["IterNext"].start.set_local(kNoLocal);
  table["LIterFree"].ends_with_unused_local = true;
  table["NewObjR"].start.set_count(1);
  table["NewObjRD"].start.set_count(1);
  table["ClassGetC"].start.set_subop(ClassGetCMode::kNormal);
  table["IsTypeStructC"].start.set_enforce_kind(TypeStructEnforceKind::kDeep);
  table["ThrowAsTypeStructException"].start.set_subop(AsTypeStructExceptionKind::kTypehint);
  return table;
}

FormTable MakeTable2026() {
  FormTable table(FormRows::k2026);
  table["FCallClsMethodM"].start.set_subop(IsLogAsDynamicCallOp::kDontLogAsDynamicCall);
  return table;
}

FormTable MakeTableOfAllOpcodes() {
  FormTable table(absl::Span<const FormRow>{});
  for (size_t number = 0; number < kOpCount; ++number) {
    const auto op = static_cast<Op>(number);
    table.Add({NameOf(op), Instr(op), InfoOf(op).immediates()});
  }
  return table;
}

// Each table is built on first use, since most runs need only one or two.
const FormTable& GetTable(Dialect dialect) {
  switch (dialect) {
    case Dialect::k4165: {
      static const FormTable kTable = MakeTable4165();
      return kTable;
    }
    case Dialect::k2024: {
      static const FormTable kTable(FormRows::k2024);
      return kTable;
    }
    case Dialect::k2026: {
      static const FormTable kTable = MakeTable2026();
      return kTable;
    }
    default: {
      static const FormTable kTable = MakeTableOfAllOpcodes();
      return kTable;
    }
  }
}

}  // namespace

absl::Span<const OpcodeForm> GetOpcodeForms(Dialect dialect) { return GetTable(dialect).forms(); }

const OpcodeForm* FindOpcodeForm(Dialect dialect, absl::string_view name) {
  return GetTable(dialect).FindByName(name);
}

const OpcodeForm* FindOpcodeForm(Dialect dialect, const Instr& instr) {
  if (dialect != Dialect::k4165) return GetTable(dialect).FindByOp(instr.op());
  const OpcodeForm* form = FindOpcodeForm(dialect, NameIn4165(instr));
  return form != nullptr && form->start.op() == instr.op() ? form : nullptr;
}

absl::Span<const absl::string_view> GetSubopNames(Dialect dialect, Imm imm) {
  if (imm == Imm::kClassGetCMode && dialect == Dialect::k2024) {
    return SubopNames(imm).first(static_cast<size_t>(ClassGetCMode::kUnsafeBackdoor));
  }
  return SubopNames(imm);
}

absl::string_view NameIn4165(const Instr& instr) {
  switch (instr.op()) {
    case Op::kLIterInit:
      return "IterInit";
    case Op::kLIterNext:
      return "IterNext";
    case Op::kLIterFree:
      return "IterFree";
    case Op::kNewObj:
      return instr.count() != 0 ? "NewObjR" : "NewObj";
    case Op::kNewObjD:
      return instr.count() != 0 ? "NewObjRD" : "NewObjD";
    case Op::kRaiseClassStringConversionNotice:
      return "RaiseClassStringConversionWarning";
    default:
      return instr.info().name;
  }
}

bool IsWordIn4165(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return IsAmong(c, Chars::kWord) && absl::ascii_isprint(c);
  });
}

bool IsNameIn4165(absl::string_view text) {
  return !text.empty() && IsAmong(text[0], Chars::kWord) &&
         std::ranges::all_of(text, [](char c) { return IsAmong(c, Chars::kName) && c != '-'; });
}

}  // namespace hhfuzz::text
