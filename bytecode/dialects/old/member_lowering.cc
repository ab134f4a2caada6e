// A member operation's stack cells move to locals, and each key of a PHP array is coerced in a
// local of its own. The operation is then one 2024 sequence, or a read and a write around an
// operator.

#include <algorithm>

#include "bytecode/dialects/old/code_text.h"
#include "bytecode/ir/program_limits.h"

namespace hhfuzz::text::old {
namespace {

using Access = MemberPath::Access;
using Base = MemberPath::Base;
using KeyKind = MemberPath::Key::Kind;

class MemberLowering {
 public:
  MemberLowering(const MemberPath& path,
                 absl::FunctionRef<std::string(const Operand&)> format_operand, CodeText& out)
      : path_(path), format_operand_(format_operand), out_(out) {}

  void Run(absl::Span<const std::string> operands) {
    const int64_t cells = CellsUsed();
    for (int64_t cell = 0; cell < cells; ++cell) out_.Add("PopL %0", {Cell(cell)});
    name_ = FormatOperand(path_.name);
    if (path_.base == Base::kGlobal) {
      const bool must_exist = path_.access == Access::kCGet;
      out_.Add("CGetL %0; php %1 1; PopC", {name_, must_exist ? "DefinedGlobal" : "Global"});
    }
    for (const MemberPath::Key& key : path_.keys) AddKey(key);
    Perform(operands);
    // The remaining cells are below the result.
    const bool has_result = path_.access != Access::kUnset;
    if (cells > path_.popped && has_result) out_.Add("PopL %a");
    for (int64_t cell = cells - 1; cell >= path_.popped; --cell) out_.Add("PushL %0", {Cell(cell)});
    if (cells > path_.popped && has_result) out_.Add("PushL %a");
  }

 private:
  int64_t CellsUsed() const {
    int64_t cells = path_.popped;
    const auto use = [&cells](const Operand& operand) {
      if (operand.kind != Operand::Kind::kNumber) return;
      cells = std::max(cells, std::min<int64_t>(operand.number, kMaxStackDepth) + 1);
    };
    use(path_.name);
    use(path_.cls);
    for (const MemberPath::Key& key : path_.keys) use(key.operand);
    return cells;
  }

  std::string Cell(int64_t cell) { return out_.Local(Temporary::kMemberCell, cell); }
  std::string FormatOperand(const Operand& operand) {
    return operand.kind == Operand::Kind::kNumber ? Cell(operand.number) : format_operand_(operand);
  }

  void AddKey(const MemberPath::Key& key) {
    if (key.kind == KeyKind::kAppend) return keys_.push_back("W");
    const bool is_literal = key.operand.kind == Operand::Kind::kText;
    std::string operand = FormatOperand(key.operand);
    std::string code =
        is_literal ? std::string(key.code) : absl::StrCat(key.code.substr(0, 1), "L");
    if (key.may_be_coerced) {
      PushBaseOfNextKey();
      const std::string local = out_.Local(Temporary::kMemberKey, std::ssize(keys_));
      out_.Add("%0 %1; php Key 2; PopL %2", {is_literal ? "String" : "CGetL", operand, local});
      operand = local;
      code = "EL";
    }
    keys_.push_back(absl::StrCat(code, ":", operand));
  }

  void PushBaseOfNextKey() {
    if (std::ranges::contains(keys_, "W")) return out_.Add("Null");
    if (!keys_.empty()) return Sequence("None", "QueryM %0 CGetQuiet %1");
    switch (path_.base) {
      case Base::kValue:
        return out_.Add("CGetQuietL %0", {name_});
      case Base::kThis:
        return out_.Add("This");
      case Base::kGlobal:
        return out_.Add("CGetL %0; CGetG", {name_});
      case Base::kStatic:
        return out_.Add("CGetL %0; CGetL %1; CGetS Any", {name_, FormatOperand(path_.cls)});
    }
  }

  void Perform(absl::Span<const std::string> operands) {
    constexpr absl::string_view kRead = "QueryM %0 CGet %1";
    constexpr absl::string_view kWrite = "SetM %0 %1";
    switch (path_.access) {
      case Access::kCGet:
        return Sequence("Warn", kRead);
      case Access::kCGetQuiet:
        return Sequence("None", "QueryM %0 CGetQuiet %1");
      case Access::kIsset:
        return Sequence("None", "QueryM %0 Isset %1");
      case Access::kEmpty:
        return Sequence("None", "QueryM %0 CGetQuiet %1; Not");
      case Access::kUnset:
        return Sequence("Unset", "UnsetM %0 %1");
      case Access::kSet:
        return Sequence("Define", kWrite, Cell(0));
      case Access::kSetOp:
        Sequence("Warn", kRead);
        out_.Add("CGetL %0; php %1 2; PopL %0", {Cell(0), operands[0]});
        return Sequence("Define", kWrite, Cell(0));
      case Access::kIncDec:
        Sequence("Warn", kRead);
        out_.Add("SetL %o; php %0 1; PopL %n", {operands[0]});
        Sequence("Define", kWrite, out_.Local(Temporary::kScratch, 'n'));
        return out_.Add("PopC; CGetL %0", {operands[1]});
    }
  }

  // Emits a member sequence over the keys so far. In `final`, %0 is the pop count and %1 the last
  // key.
  void Sequence(const std::string& mode, absl::string_view final, const std::string& value = "") {
    const size_t last = keys_.size() - 1;
    // Writing an element of a property must check the last property for being readonly.
    size_t checked = last;
    bool checks_base = false;
    if ((mode == "Define" || mode == "Unset") && path_.keys[last].kind != KeyKind::kProperty) {
      for (size_t key = 0; key < last; ++key) {
        if (path_.keys[key].kind == KeyKind::kProperty) checked = key;
      }
      checks_base = checked == last;
    }
    const auto readonly = [](bool checks) { return checks ? "CheckMutROCOW" : "Any"; };
    const auto key_text = [&](size_t key) {
      if (keys_[key] == "W") return keys_[key];
      return absl::StrCat(keys_[key], " ", readonly(key == checked && key != last));
    };
    const bool is_static = path_.base == Base::kStatic;
    if (is_static) out_.Add("CGetL %0; CGetL %1", {name_, FormatOperand(path_.cls)});
    if (!value.empty()) out_.Add("CGetL %0", {value});
    static constexpr absl::string_view kBases[] = {"BaseL %0 %1 Any", "CheckThis; BaseH",
                                                   "BaseGL %0 %1", "BaseSC %2 %1 %3"};
    out_.Add(kBases[static_cast<size_t>(path_.base)],
             {name_, mode, value.empty() ? "1 0" : "2 1", readonly(checks_base)});
    for (size_t key = 0; key < last; ++key) out_.Add("Dim %0 %1", {mode, key_text(key)});
    out_.Add(final, {is_static ? "2" : "0", key_text(last)});
  }

  const MemberPath& path_;
  absl::FunctionRef<std::string(const Operand&)> format_operand_;
  CodeText& out_;
  std::string name_;
  std::vector<std::string> keys_;  // In 2024 text.
};

}  // namespace

void LowerMember(const MemberPath& path, absl::Span<const std::string> operands,
                 absl::FunctionRef<std::string(const Operand&)> format_operand, CodeText& out) {
  MemberLowering(path, format_operand, out).Run(operands);
}

}  // namespace hhfuzz::text::old
