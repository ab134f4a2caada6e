// The part of BodyReader that reads one instruction, by the kinds of its immediates.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/opcode_forms.h"
#include "bytecode/ir/array_specialization.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/text/body_reader.h"
#include "bytecode/text/literals.h"

namespace hhfuzz::text {
namespace {

std::string DescribeUnknownOpcode(Dialect dialect, absl::string_view opcode) {
  if (dialect == Dialect::k4165 && FindOpcodeForm(Dialect::k2024, opcode) != nullptr) {
    return absl::StrCat(opcode, " is not a 4.165 opcode; 2024 text starts with the line '",
                        kDialectMarker, "2024'");
  }
  for (const Dialect other : {Dialect::k4165, Dialect::k2024, Dialect::k2026, Dialect::kHhfuzz}) {
    if (FindOpcodeForm(other, opcode) == nullptr) continue;
    return absl::StrCat(opcode, " is a ", NameOf(other), " opcode, and this file is read as ",
                        NameOf(dialect), " text");
  }
  return absl::StrCat("unknown opcode ", QuoteToken(opcode));
}

template <typename T>
uint32_t Store(std::vector<T>& table, T entry) {
  table.push_back(std::move(entry));
  return static_cast<uint32_t>(table.size() - 1);
}

}  // namespace

void BodyReader::ReadInstr(absl::string_view opcode) {
  const OpcodeForm* form = FindOpcodeForm(dialect_, opcode);
  if (form == nullptr) return in_.Fail(DescribeUnknownOpcode(dialect_, opcode));
  source_->instrs.push_back(in_.token_offset());
  Instr instr = form->start;
  in_.set_within_line(true);
  for (const Imm imm : form->immediates) ReadImmediate(imm, instr);
  if (form->ends_with_unused_local) ReadLocal();
  if (in_.Peek() != '\n' && in_.Peek() != '}' && !in_.AtEnd()) {
    in_.FailExpecting(absl::StrCat("no further operand for ", opcode));
  }
  in_.set_within_line(false);
  func().code.push_back(instr.set_line(builder_.line()));
}

void BodyReader::ReadImmediate(Imm imm, Instr& instr) {
  switch (imm) {
    case Imm::kCount:
      instr.set_count(in_.Count());
      return;
    case Imm::kElementSize:
      instr.set_element_size(in_.Count());
      return;
    case Imm::kStackSlot:
      instr.set_stack_slot(in_.Count());
      return;
    case Imm::kSecondStackSlot:
      instr.set_second_stack_slot(in_.Count());
      return;
    case Imm::kInt:
      instr.set_integer(in_.Integer());
      return;
    case Imm::kDouble:
      instr.set_real(ReadDouble());
      return;
    case Imm::kString:
    case Imm::kFuncName:
    case Imm::kMethodName:
    case Imm::kConstantName:
    case Imm::kPropName:
      instr.set_name(in_.QuotedId());
      return;
    case Imm::kClassName:
    case Imm::kClassHint:
      instr.set_class_name(in_.QuotedId());
      return;
    case Imm::kArray:
      instr.set_array(ReadArrayName());
      return;
    case Imm::kStrings:
      instr.set_array(ReadStrings());
      return;
    case Imm::kLocal:
      instr.set_local(ReadLocal());
      return;
    case Imm::kNamedLocal:
      instr.set_named_local(ReadNamedLocal());
      return;
    case Imm::kLocalRange:
      instr.set_local_range(ReadLocalRange());
      return;
    case Imm::kLabel:
      instr.set_label(ReadLabel());
      return;
    case Imm::kSecondLabel:
      instr.set_second_label(ReadLabel());
      return;
    case Imm::kLabels:
    case Imm::kCases:
      instr.set_switch_index(ReadSwitch(imm == Imm::kCases));
      return;
    case Imm::kCall:
      instr.set_call_index(ReadCall());
      return;
    case Imm::kLoop:
      instr.set_loop_index(ReadLoop());
      return;
    case Imm::kIterArgs:
      instr.set_iter_args(ReadIterArgs());
      return;
    case Imm::kIterator:
      instr.set_iterator(in_.Count());
      return;
    case Imm::kAssertedType:
      instr.set_asserted_type(ReadAssertedType());
      return;
    case Imm::kKey:
      instr.set_key(ReadKey());
      return;
    default:
      instr.set_subop_number(imm, ReadSubop(imm));
  }
}

uint8_t BodyReader::ReadSubop(Imm imm) {
  const absl::Span<const absl::string_view> names = GetSubopNames(dialect_, imm);
  if (imm == Imm::kVerifyRetKind && dialect_ == Dialect::kHhfuzz &&
      !IsAmong(in_.Peek(), Chars::kWord)) {
    return static_cast<uint8_t>(VerifyRetKind::kNone);
  }
  if (dialect_ == Dialect::k4165 && (imm == Imm::kSetOpOp || imm == Imm::kIncDecOp)) {
    // The forms that end in O check for overflow only under an option that hhfuzz lacks.
    const auto* name = std::ranges::find(names, absl::StripSuffix(in_.Token(Chars::kWord), "O"));
    if (name != names.end()) return static_cast<uint8_t>(name - names.begin());
    in_.FailExpecting(absl::StrCat("an operation such as ", names[0]));
    return 0;
  }
  return in_.Choice(names, "a sub-operation");
}

LocalId BodyReader::ReadLocal() {
  constexpr absl::string_view kWhat = "a local, such as $x or _1";
  const absl::string_view token = in_.NameText(Chars::kWord, kWhat);
  if (absl::StartsWith(token, "$")) {
    if (const auto found = locals_.find(token.substr(1)); found != locals_.end()) {
      return found->second;
    }
    in_.Fail(
        absl::StrCat("the local ", QuoteToken(token), " is not a parameter, nor in .declvars"));
    return 0;
  }
  LocalId local = 0;
  if (!absl::StartsWith(token, "_") || !absl::SimpleAtoi(token.substr(1), &local)) {
    in_.FailExpecting(kWhat);
  } else if (is_assembler_ && !allow_aliased_locals_ && local >= func().params.size()) {
    unnamed_locals_.push_back(local);
  } else if (local < func().local_names.size() && !allow_aliased_locals_) {
    in_.Fail(absl::StrCat("the local ", token, " has a name, which must be used; unnamed locals ",
                          "start at _", func().local_names.size()));
  }
  UseUnnamed(local, 1);
  return local;
}

void BodyReader::UseUnnamed(LocalId first, uint32_t count) {
  if (uint64_t{first} + count > kMaxLocals) {
    return in_.Fail(absl::StrCat("a function has at most ", kMaxLocals, " locals"));
  }
  func().local_count = std::max(func().local_count, first + count);
}

NamedLocal BodyReader::ReadNamedLocal() {
  const LocalId local = ReadLocal();
  if (!in_.AcceptAdjacent(';')) return func().named(local);
  if (in_.AcceptAdjacent('_')) return {local, StringId::kNone};
  const absl::string_view name = in_.Quoted();
  if ((is_assembler_ || !IsOwnDialect(dialect_)) && !locals_.contains(name)) {
    in_.Fail(absl::StrCat("no local has the name ", QuoteToken(name)));
  }
  return {local, in_.pool().Intern(name)};
}

LocalRange BodyReader::ReadLocalRange() {
  // hackc starts an empty range at the largest number.
  const LocalId first =
      in_.AcceptPrefix("L:") ? static_cast<LocalId>(in_.Integer(0, kNoLocal)) : ReadLocal();
  in_.Expect('+');
  const auto count = static_cast<uint32_t>(in_.Integer(0, LocalRange::kMaxCount));
  if (count == 0) return {0, 0};
  UseUnnamed(first, count);
  return {first, count};
}

double BodyReader::ReadDouble() {
  const std::optional<double> value = ParseDouble(in_.Token(Chars::kAtom));
  if (!value) in_.FailExpecting("a floating-point number");
  return value.value_or(0);
}

ArrayId BodyReader::ReadArrayName() {
  constexpr absl::string_view kWhat = "an array, such as @A_0";
  if (!in_.Accept('@')) in_.FailExpecting(kWhat);
  const absl::string_view name = in_.Word(kWhat);
  if (const auto found = arrays_.find(name); found != arrays_.end()) return found->second;
  in_.Fail(absl::StrCat("no earlier .adata defines ", QuoteToken(name)));
  return {};
}

// Between its angle brackets, a list may span lines.
template <typename ReadItem>
void BodyReader::ReadList(ReadItem read_item) {
  in_.Expect('<');
  in_.set_within_line(false);
  while (in_.ContinueUntil('>')) read_item();
  in_.set_within_line(true);
}

ArrayId BodyReader::ReadStrings() {
  Value strings = Array::New(scratch_, Kind::kVec);
  ReadList([&] {
    Array::Append(scratch_, strings, Value::Of(in_.pool().string(in_.QuotedId())));
    if (strings.as_array().size() > kMaxElementsOnStack) {
      in_.Fail(absl::StrCat("the list has more than ", kMaxElementsOnStack, " keys"));
    }
  });
  return in_.pool().InternArray(strings);
}

uint32_t BodyReader::ReadSwitch(bool has_names) {
  std::vector<SwitchCase> cases;
  ReadList([&] {
    StringId name = StringId::kNone;
    if (has_names) {
      if (!in_.Accept('-')) name = in_.QuotedId();
      in_.Expect(':');
    }
    cases.push_back({name, ReadLabel()});
  });
  return Store(func().switches, std::move(cases));
}

uint32_t BodyReader::ReadCall() {
  CallArgs call;
  ReadList([&] { call.flags.set(CallFlag{in_.Choice(kCallFlagNames, "'>' or a call flag")}); });
  call.argument_count = in_.Count();
  call.result_count = in_.Count();
  call.inout = in_.QuotedId();
  call.readonly = in_.QuotedId();
  call.argument_names = ReadArgumentNames();
  if (!in_.Accept('-')) call.eager_target = ReadLabel();
  // HHVM's tools neither write nor read escapes here.
  const bool is_raw = dialect_ == Dialect::k2026 || is_assembler_;
  call.context = in_.pool().Intern(is_raw                       ? in_.RawQuoted()
                                   : dialect_ == Dialect::k4165 ? in_.LenientQuoted()
                                                                : in_.Quoted());
  return Store(func().calls, call);
}

ArrayId BodyReader::ReadArgumentNames() {
  if (dialect_ != Dialect::k2026 && dialect_ != Dialect::kHhfuzz) return kNoArray;
  if (in_.Peek() != '@') {
    if (!in_.AcceptWord("$") && dialect_ == Dialect::k2026) {
      in_.FailExpecting("$, or an array of argument names");
    }
    return kNoArray;
  }
  // HHVM's printers write one '@', and its assembler requires two.
  if (in_.AtPair('@', '@')) in_.Expect('@');
  return ReadArrayName();
}

IterArgs BodyReader::ReadIterArgs() {
  static constexpr absl::string_view kFlags[] = {"BaseConst", "WithKeys"};
  IterArgs args;
  ReadList([&] {
    (in_.Choice(kFlags, "'>' or a loop flag") == 0 ? args.base_const : args.with_keys) = true;
  });
  args.iterator = in_.Count();
  return args;
}

uint32_t BodyReader::ReadLoop() {
  static constexpr absl::string_view kFlags[] = {"BaseConst"};
  LoopArgs loop;
  if (dialect_ != Dialect::k4165 && in_.Peek() == '<') {
    ReadList([&] { loop.base_const = in_.Choice(kFlags, "'>' or a loop flag") == 0; });
  }
  loop.iterator = in_.Count();
  if (in_.AcceptPrefix("K:")) {
    loop.key = ReadLocal();
  } else if (!in_.AcceptWord("NK")) {
    in_.FailExpecting("NK, or K: and a local");
  }
  if (!in_.AcceptPrefix("V:")) in_.FailExpecting("V: and a local");
  loop.value = ReadLocal();
  return Store(func().loops, loop);
}

AssertedType BodyReader::ReadAssertedType() {
  const Scanner::Position start = in_.position();
  const absl::string_view token = in_.NonSpace();
  if (in_.failed()) return {};
  const uint32_t offset = in_.token_offset();
  absl::string_view detail = token;
  const uint32_t bits = ConsumeTypeName(detail);
  if ((bits & AssertedType::kSpecialized) != 0) {
    const bool is_truncated = in_.AcceptPrefix("<truncated>");
    const std::string specialization =
        is_truncated ? CloseTruncatedSpecialization(detail) : std::string(detail);
    if (is_truncated && specialization.empty()) return {bits & ~AssertedType::kSpecialized};
    if (IsValidAssertedType(bits, specialization)) return {bits, in_.pool().Intern(specialization)};
  } else if (is_assembler_ && NamesClass(bits) && absl::StrContains(detail, ';')) {
    return {bits, in_.pool().Intern(detail)};  // See closure_names.h.
  } else if (bits != 0) {
    // A quoted class name may extend beyond the token, and a comment or a brace may be a part of
    // it.
    in_.RewindTo(start);
    in_.AcceptPrefix(NameOfAssertedBits(bits));
    if (!NamesClass(bits)) return {bits};
    return {bits, in_.Name("a class name")};
  }
  in_.FailAt(offset, absl::StrCat("unknown asserted type ", QuoteToken(token)));
  return {};
}

MemberKey BodyReader::ReadKey() {
  MemberKey key{.kind = KeyKind{in_.Choice(kKeyKindNames, "a member key")}};
  if (key.kind == KeyKind::kW) return key;
  in_.Expect(':');
  if (key.has_slot()) {
    key = MemberKey::OfSlot(key.kind, in_.Count());
  } else if (key.has_local()) {
    key = MemberKey::OfLocal(key.kind, ReadNamedLocal());
  } else if (key.has_name()) {
    key = MemberKey::OfName(key.kind, in_.QuotedId());
  } else {
    key = MemberKey::OfInt(in_.Integer());
  }
  // HHVM's disassembler has this second spelling.
  key.readonly = is_assembler_ && in_.AcceptWord("ReadOnly")
                     ? ReadonlyOp::kReadonly
                     : ReadonlyOp{ReadSubop(Imm::kReadonlyOp)};
  return key;
}

}  // namespace hhfuzz::text
