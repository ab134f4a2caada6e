// The part of OldBodyReader that gathers a member operation: a sequence of instructions in 2017,
// and one instruction with a vector in 2014.
//
// A base is L for a local, C or R for a stack cell, H for $this, G for a global or S for a static
// property.

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "bytecode/dialects/old/body_reader.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz::text::old {
namespace {

// In the order of MemberPath::Access. QueryM names one of the first four.
constexpr absl::string_view kAccesses[] = {"CGet", "CGetQuiet", "Isset",  "Empty",
                                           "Set",  "SetOp",     "IncDec", "Unset"};

MemberPath::Base ParseBase(char letter) {
  if (letter == 'H') return MemberPath::Base::kThis;
  if (letter == 'G') return MemberPath::Base::kGlobal;
  return letter == 'S' ? MemberPath::Base::kStatic : MemberPath::Base::kValue;
}

}  // namespace

bool OldBodyReader::ReadMember(Instruction& instr) {
  const Opcode& opcode = *instr.opcode;
  std::vector<Operand>& operands = instr.operands;
  const bool starts = opcode.rule == Rule::kMemberBase || opcode.rule == Rule::kMemberVector;
  if (starts != (open_member_ == nullptr)) {
    in_.FailAt(instr.offset, "a member operation has one base, and it comes first");
    return false;
  }
  if (starts) open_member_ = std::make_unique<MemberPath>();
  MemberPath& path = *open_member_;
  if (opcode.rule == Rule::kMemberBase) {
    path.base = ParseBase(opcode.text[0]);
    if (!operands.empty()) path.name = operands[0];
    if (path.base == MemberPath::Base::kStatic) path.cls = operands[1];
    return false;
  }
  if (opcode.rule != Rule::kMemberVector) ReadKey(path);
  if (opcode.rule == Rule::kMemberStep) return false;

  const absl::string_view access = opcode.text.empty() ? operands[1].text : opcode.text;
  const auto* const end = opcode.text.empty() ? kAccesses + 4 : std::end(kAccesses);
  const auto* const found = std::find(kAccesses, end, access);
  if (found == end) in_.FailAt(instr.offset, absl::StrCat("unknown query ", QuoteToken(access)));
  path.access = static_cast<MemberPath::Access>(found == end ? 0 : found - kAccesses);
  if (opcode.rule == Rule::kMemberVector) {
    ReadVector(path);
  } else {
    path.popped =
        std::clamp<int64_t>(operands[0].number, 0, kMaxStackDepth) + (path.stores_value() ? 1 : 0);
    operands.erase(operands.begin());
  }
  instr.member = std::move(open_member_);
  return true;
}

// The stack cells are in textual order, followed by the class and the value to store.
void OldBodyReader::ReadVector(MemberPath& path) {
  static constexpr absl::string_view kBases[] = {"L",  "C",  "R",  "H",  "GL",
                                                 "GC", "SL", "SC", "NL", "NC"};
  in_.Expect('<');
  const absl::string_view base = kBases[in_.Choice(kBases, "a base")];
  if (base[0] == 'N') return in_.Fail(FormatUnsupportedFeature(base, "variable variables"));
  path.base = ParseBase(base[0]);
  if (base.back() == 'L') {
    in_.Expect(':');
    path.name = ReadLocal();
  } else if (base != "H") {
    path.name = Operand::Number(0);
  }
  while (in_.ContinueUntil('>')) ReadKey(path);
  if (path.keys.empty()) return in_.Fail("the vector has no member");

  path.popped = path.stores_value() ? 1 : 0;
  if (path.base == MemberPath::Base::kStatic) path.cls = Operand::Number(path.popped++);
  const auto number = [&path](Operand& operand) {
    if (operand.kind == Operand::Kind::kNumber) operand = Operand::Number(path.popped++);
  };
  for (auto& key : std::views::reverse(path.keys)) number(key.operand);
  number(path.name);
}

void OldBodyReader::ReadKey(MemberPath& path) {
  using Kind = MemberPath::Key::Kind;
  if (path.keys.size() == kMaxMemberKeys) {
    return in_.Fail(absl::StrCat("a member operation has at most ", kMaxMemberKeys, " keys"));
  }
  const absl::string_view code = kKeyKindNames[in_.Choice(kKeyKindNames, "a member key")];
  if (code == "W") return path.keys.push_back({Kind::kAppend, code, {}});
  MemberPath::Key& key = path.keys.emplace_back(MemberPath::Key{
      code[0] == 'E' ? Kind::kElement : (code[0] == 'P' ? Kind::kProperty : Kind::kNullSafe), code,
      Operand::Number(0), code == "EC" || code == "EL"});
  if (code[1] == 'C' && dialect_ == Dialect::k2014) return;
  in_.Expect(':');
  if (code[1] == 'C') {
    key.operand = Operand::Number(in_.Count());
  } else if (code[1] == 'L') {
    key.operand = ReadLocal();
  } else if (code[1] == 'I') {
    key.operand = Operand::Text(absl::StrCat(in_.Integer()));
  } else {
    const absl::string_view name = in_.Quoted();
    key.may_be_coerced = code == "ET" && ParseCanonicalInt(name).has_value();
    key.operand = Operand::Text(absl::StrCat("\"", absl::CEscape(name), "\""));
  }
}

}  // namespace hhfuzz::text::old
