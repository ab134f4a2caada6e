// The part of OldBodyReader that reads operands, by the letters of opcodes.def:
//
//   n  an integer     s  a string      w  a word       a  an array      l  a local
//   p  a parameter    k  a class's index               C  the name of a class that must exist
//   f  a function's name               r  a class-reference slot        B  0 or 1, for a Switch
//   b  a label        L  labels        X  cases        S  strings       I  iterators to free
//   t  a type test    o  an assignment's operator      #  an ignored number
//   *  the rest of the line, ignored
//
// These give two operands each:
//
//   i  an iterator, then the local for its base        c  a collection, then its cast
//   d  the function for ++ or --, then the local that holds the result
//
// Labels are kept apart, and take no operand's number.

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "bytecode/dialects/old/body_reader.h"
#include "bytecode/ir/program_limits.h"

namespace hhfuzz::text::old {

void OldBodyReader::ReadOperand(char letter, Instruction& instr) {
  using enum Operand::Kind;
  std::vector<Operand>& operands = instr.operands;
  switch (letter) {
    case 'n':
      return operands.push_back(Operand::Number(in_.Integer()));
    case 's':
      return operands.push_back(ReadString());
    case 'w':
    case 'a':
      operands.push_back(Operand::Text(in_.Token(Chars::kAtom)));
      if (operands.back().text.empty()) in_.FailExpecting("an operand");
      return;
    case 'p':
      if (in_.Peek() == '$') return operands.push_back(ReadLocal());
      return operands.push_back({.kind = kLocal, .number = in_.Integer(0, kMaxLocals)});
    case 'l':
      return operands.push_back(ReadLocal());
    case 'k':
      return operands.push_back({.kind = kClassIndex, .number = in_.Count()});
    case 'C':
    case 'f':
      return operands.push_back(
          {letter == 'C' ? kClassName : kFuncName, std::string(in_.Quoted())});
    case 'r':
      return operands.push_back(Operand::Of(Temporary::kClassSlot, in_.Count()));
    case 'B':
      return operands.push_back(Operand::Text(in_.Integer(0, 1) != 0 ? "Bounded" : "Unbounded"));
    case 'b':
      return instr.labels.push_back(ReadLabel());
    case 'i':
      operands.push_back(Operand::Number(in_.Integer(0, kMaxOldIterators - 1)));
      return operands.push_back(Operand::Of(Temporary::kLoopBase, operands.back().number));
    case '#':
      in_.Count();
      return;
    case '*':
      while (in_.Peek() != '\n' && in_.Peek() != '}' && !in_.AtEnd()) {
        if (!in_.Accept(';') && !in_.Accept('>')) in_.NameText(Chars::kAtom, "an operand");
      }
      return;
    case 'L':
    case 'X':
    case 'S':
    case 'I':
      return ReadListOperand(letter, instr);
    default:
      return ReadSubop(letter, operands);
  }
}

// A local is declared by its first use.
LocalId OldBodyReader::LocalNamed(absl::string_view name) {
  const StringId id = in_.pool().Intern(name);
  const auto [entry, is_new] = locals_.try_emplace(id, func_->local_names.size());
  if (is_new) func_->local_names.push_back(id);
  func_->local_count = std::max(func_->local_count, entry->second + 1);
  return entry->second;
}

Operand OldBodyReader::ReadLocal() {
  constexpr absl::string_view kWhat = "a local, such as $x or _1";
  absl::string_view token = in_.Word(kWhat);
  LocalId local = 0;
  if (absl::ConsumePrefix(&token, "$")) {
    local = LocalNamed(token);
  } else if (!absl::ConsumePrefix(&token, "_") || !absl::SimpleAtoi(token, &local) ||
             local >= kMaxLocals) {
    in_.FailExpecting(kWhat);
  } else {
    func_->local_count = std::max(func_->local_count, local + 1);
  }
  return {.kind = Operand::Kind::kLocal, .number = local};
}

Operand OldBodyReader::ReadString() {
  return Operand::Text(absl::StrCat("\"", absl::CEscape(in_.Quoted()), "\""));
}

void OldBodyReader::ReadListOperand(char letter, Instruction& instr) {
  in_.Expect('<');
  in_.set_within_line(false);
  std::string text;
  while (in_.ContinueUntil('>')) {
    if (letter == 'S') {
      absl::StrAppend(&text, ReadString().text, " ");
    } else if (letter == 'I') {
      in_.Expect('(');
      if (in_.AcceptWord("MIter")) in_.Fail(FormatUnsupportedFeature("MIter", "PHP references"));
      if (in_.AcceptWord("CIter")) in_.Fail(FormatUnsupportedFeature("CIter", "callback decoding"));
      if (!in_.AcceptWord("Iter")) in_.FailExpecting("Iter");
      in_.Expect(')');
      absl::StrAppend(&text, "LIterFree ", in_.Integer(0, kMaxOldIterators - 1), "\n");
      in_.Accept(',');
    } else {
      if (letter == 'X' && !in_.Accept('-')) instr.operands.push_back(ReadString());
      if (letter == 'X') in_.Expect(':');
      instr.labels.push_back(ReadLabel());
    }
  }
  in_.set_within_line(true);
  if (letter == 'S') instr.operands.push_back(Operand::Text(absl::StrCat("<", text, ">")));
  if (letter == 'I') instr.operands.push_back(Operand::Text(text));
  if (letter == 'X' && instr.labels.size() != instr.operands.size() + 1) {
    in_.Fail("the cases must end with the one default");
  }
}

void OldBodyReader::ReadSubop(char letter, std::vector<Operand>& operands) {
  // clang-format off
  static constexpr absl::string_view kAssignments[] = {
      "PlusEqual", "MinusEqual", "MulEqual", "ConcatEqual", "DivEqual", "PowEqual", "ModEqual",
      "AndEqual", "OrEqual", "XorEqual", "SlEqual", "SrEqual", "PlusEqualO", "MinusEqualO",
      "MulEqualO"};
  static constexpr absl::string_view kOperators[] = {
      "Add", "Sub", "Mul", "Concat", "Div", "Pow", "Mod", "BitAnd", "BitOr", "BitXor", "Shl", "Shr",
      "AddO", "SubO", "MulO"};
  static constexpr absl::string_view kSteps[] = {
      "PreInc", "PostInc", "PreDec", "PostDec", "PreIncO", "PostIncO", "PreDecO", "PostDecO"};
  static constexpr absl::string_view kTypes[] = {
      "Null", "Bool", "Int", "Dbl", "Str", "Obj", "Scalar", "Vec", "Keyset", "Dict", "Arr"};
  // clang-format on
  if (letter == 'o') {
    operands.push_back(Operand::Text(kOperators[in_.Choice(kAssignments, "an operator")]));
  } else if (letter == 'd') {
    absl::string_view step = kSteps[in_.Choice(kSteps, "an operator")];
    const bool returns_old_value = absl::ConsumePrefix(&step, "Post");
    operands.push_back(Operand::Text(absl::StripPrefix(step, "Pre")));
    operands.push_back(Operand::Of(Temporary::kScratch, returns_old_value ? 'o' : 'n'));
  } else if (letter == 't') {
    const absl::string_view type = kTypes[in_.Choice(kTypes, "a type")];
    operands.push_back(Operand::Text(
        type == "Dict" ? "php IsDict 1"
                       : absl::StrCat("IsTypeC ", type == "Arr" ? "LegacyArrLike" : type)));
  } else {
    constexpr int64_t kVector = 17;
    const absl::Span<const absl::string_view> names = SubopNames(Imm::kCollectionType);
    const int64_t number = std::max(in_.Integer(kVector, kVector + 6), kVector);
    const absl::string_view name = names[static_cast<size_t>(number - kVector)];
    operands.push_back(Operand::Text(name));
    operands.push_back(Operand::Text(absl::EndsWith(name, "Vector") ? "CastVec" : "CastDict"));
  }
}

}  // namespace hhfuzz::text::old
