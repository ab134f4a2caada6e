#include "bytecode/text/printing/writer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "bytecode/text/literals.h"
#include "bytecode/text/scanner.h"

namespace hhfuzz::text {
namespace {

bool IsBare(absl::string_view text, Chars chars) {
  return std::ranges::all_of(
      text, [chars](char c) { return IsAmong(c, chars) && absl::ascii_isprint(c); });
}

bool HoldsLabel(const Value& literal) {
  if (!literal.is_array()) return literal.kind() == Kind::kEnumClassLabel;
  const Array& array = literal.as_array();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (HoldsLabel(array.value_at(at))) return true;
  }
  return false;
}

// The operands of one instruction.
class OperandWriter {
 public:
  OperandWriter(Writer& out, const Pool& pool, const Func& func, absl::Span<const uint32_t> labels,
                ArrayNumbers* arrays)
      : out_(out), pool_(pool), func_(func), labels_(labels), arrays_(arrays) {}

  void Write(Imm imm, const Instr& instr) {
    switch (imm) {
      case Imm::kCount:
        return out_.Put(instr.count());
      case Imm::kElementSize:
        return out_.Put(instr.element_size());
      case Imm::kStackSlot:
        return out_.Put(instr.stack_slot());
      case Imm::kSecondStackSlot:
        return out_.Put(instr.second_stack_slot());
      case Imm::kInt:
        return out_.Put(instr.integer());
      case Imm::kDouble:
        return out_.Put(DoubleText(instr.real()));
      case Imm::kString:
      case Imm::kFuncName:
      case Imm::kMethodName:
      case Imm::kConstantName:
      case Imm::kPropName:
        return out_.Quoted(instr.name());
      case Imm::kClassName:
      case Imm::kClassHint:
        return out_.Quoted(instr.class_name());
      case Imm::kArray:
        return ArrayOperand(instr.array());
      case Imm::kStrings:
        return Strings(pool_.array(instr.array()));
      case Imm::kLocal:
        return out_.Local(func_, instr.local());
      case Imm::kNamedLocal:
        return Named(instr.named_local());
      case Imm::kLocalRange: {
        const LocalRange range = instr.local_range();
        return out_.Put("L:", range.count == 0 ? 0 : range.first, "+", range.count);
      }
      case Imm::kLabel:
        return Label(instr.label());
      case Imm::kSecondLabel:
        return Label(instr.second_label());
      case Imm::kLabels:
      case Imm::kCases:
        return Switch(func_.switch_of(instr), imm == Imm::kCases);
      case Imm::kCall:
        return Call(func_.call_of(instr));
      case Imm::kLoop:
        return Loop(func_.loop_of(instr));
      case Imm::kIterArgs:
        return Iterator(instr.iter_args());
      case Imm::kIterator:
        return out_.Put(instr.iterator());
      case Imm::kAssertedType:
        return Type(instr.asserted_type());
      case Imm::kKey:
        return Key(instr.key());
      default:
        return Word(SubopNames(imm), instr.subop_number(imm));
    }
  }

 private:
  // Code that fails to verify is printed too, so a number may have no name.
  void Word(absl::Span<const absl::string_view> names, size_t number) {
    number < names.size() ? out_.Put(names[number]) : out_.Put(number);
  }

  void Label(InstrIndex target) {
    out_.Put("L", target < labels_.size() ? labels_[target] : target);
  }

  void ArrayOperand(ArrayId array) {
    if (arrays_ == nullptr) return out_.Literal(Value::Of(pool_.array(array)));
    out_.Put("@A_", arrays_->GetArrayNumber(array));
  }

  void ArgumentNames(ArrayId names) {
    if (names == kNoArray) return out_.Put(out_.is_2026() ? "$ " : "");
    out_.RecordAddedAfter2024("named arguments");
    // HHVM's assembler discards one character before it reads the array.
    if (out_.is_2026()) out_.Put("@");
    ArrayOperand(names);
    out_.Put(" ");
  }

  void Iterator(IterArgs args) {
    out_.Put("<", args.base_const ? "BaseConst" : "", args.base_const && args.with_keys ? " " : "",
             args.with_keys ? "WithKeys" : "", "> ", args.iterator);
  }

  void Strings(const Array& strings) {
    out_.Put("<");
    for (uint32_t at = strings.first(); at != strings.end(); at = strings.next(at)) {
      if (at != strings.first()) out_.Put(" ");
      const Value& key = strings.value_at(at);
      key.is_string() ? out_.Quoted(key.as_string().view()) : out_.Literal(key);
    }
    out_.Put(">");
  }

  void Named(NamedLocal local) {
    out_.Local(func_, local.id);
    if (local.name == func_.named(local.id).name) return;
    const std::vector<StringId>& names = func_.local_names;
    if (out_.is_for_hhvm() && local.name != StringId::kNone &&
        !std::ranges::contains(names, local.name)) {
      out_.RecordUnsupportedByHhvm("a local that errors report by a name that no local has");
    }
    out_.Put(";");
    local.name == StringId::kNone ? out_.Put("_") : out_.Quoted(local.name);
  }

  void Switch(const std::vector<SwitchCase>& cases, bool has_names) {
    out_.Put("<");
    for (const SwitchCase& entry : cases) {
      if (&entry != cases.data()) out_.Put(" ");
      if (has_names) {
        entry.name == StringId::kNone ? out_.Put("-") : out_.Quoted(entry.name);
        out_.Put(":");
      }
      Label(entry.target);
    }
    out_.Put(">");
  }

  void Call(const CallArgs& call) {
    out_.Put("<");
    out_.Flags(call.flags.bits(), kCallFlagNames);
    out_.Put("> ", call.argument_count, " ", call.result_count, " ");
    out_.Quoted(call.inout);
    out_.Put(" ");
    out_.Quoted(call.readonly);
    out_.Put(" ");
    ArgumentNames(call.argument_names);
    call.eager_target == kNoInstr ? out_.Put("-") : Label(call.eager_target);
    out_.Put(" ");
    const absl::string_view context = pool_.text(call.context);
    if (!out_.is_for_hhvm() || context.empty()) return out_.Quoted(context);
    // HHVM's assembler reads no escapes here.
    if (!IsNameIn4165(context) || (!out_.is_2026() && absl::StrContains(context, '\\'))) {
      out_.RecordUnsupportedByHhvm(absl::StrCat("the call context ", QuoteToken(context)));
    }
    out_.Put("\"", context, "\"");
  }

  void Loop(const LoopArgs& loop) {
    if (out_.dialect() != Dialect::k4165) out_.Put(loop.base_const ? "<BaseConst> " : "<> ");
    out_.Put(loop.iterator);
    out_.Put(loop.key == kNoLocal ? " NK" : " K:");
    if (loop.key != kNoLocal) out_.Local(func_, loop.key);
    out_.Put(" V:");
    out_.Local(func_, loop.value);
  }

  void Type(AssertedType type) {
    const absl::string_view name = NameOfAssertedBits(type.bits);
    if (name.empty()) return out_.Put(type.bits);
    out_.Put(name);
    if (name.back() == '=') out_.Name(type.class_name);
    if ((type.bits & AssertedType::kSpecialized) != 0) {
      out_.RecordAddedAfter2024("an assertion about an array's elements");
      out_.Put(pool_.text(type.class_name));
    }
  }

  void Key(MemberKey key) {
    Word(kKeyKindNames, static_cast<size_t>(key.kind));
    if (key.kind == KeyKind::kW) return;
    out_.Put(":");
    if (key.has_slot()) {
      out_.Put(key.slot());
    } else if (key.has_local()) {
      if (key.local().name != func_.named(key.local().id).name) {
        out_.RecordUnsupportedByHhvm("a member key whose local errors report by another name");
      }
      Named(key.local());
    } else if (key.has_name()) {
      out_.Quoted(key.name());
    } else {
      out_.Put(key.integer());
    }
    out_.Put(" ");
    Word(SubopNames(Imm::kReadonlyOp), static_cast<size_t>(key.readonly));
  }

  Writer& out_;
  const Pool& pool_;
  const Func& func_;
  absl::Span<const uint32_t> labels_;
  ArrayNumbers* arrays_;
};

}  // namespace

void Writer::RecordUnsupportedInOwner(absl::string_view feature) {
  if (!unsupported_feature_.empty()) return;
  const bool is_method = class_name_ != StringId::kNone && func_name_ != StringId::kNone;
  const std::string owner =
      absl::StrCat(pool_.text(class_name_), is_method ? "::" : "", pool_.text(func_name_));
  RecordUnsupported(absl::StrCat(feature, owner.empty() ? "" : ", in ", owner));
}

void Writer::OpenBlock() {
  Put(" {\n");
  ++depth_;
}

void Writer::CloseBlock() {
  --depth_;
  StartLine("}\n");
}

void Writer::Quoted(absl::string_view text) { Put("\"", absl::CEscape(text), "\""); }

void Writer::LongString(absl::string_view text) { Put(R"(""")", absl::CEscape(text), R"(""")"); }

void Writer::Literal(const Value& value) {
  if (dialect_ == Dialect::k4165 && HoldsLabel(value))
    RecordUnsupportedByHhvm("an EnumClassLabel in a literal");
  std::string serialized;
  AppendLiteral(value, serialized);
  LongString(serialized);
}

void Writer::Name(StringId name, NameKind kind) {
  const absl::string_view text = pool_.text(name);
  if (is_for_hhvm()) {
    const bool fits = kind == NameKind::kWord ? IsWordIn4165(text)
                      : kind == NameKind::kDeclared
                          ? IsNameIn4165(text)
                          : !text.empty() && std::ranges::all_of(text, [](char c) {
                              return IsAmong(c, Chars::kName) && c != '#';
                            });
    if (!fits) RecordUnsupportedByHhvm(absl::StrCat("the name ", QuoteToken(text)));
    return Put(text);
  }
  const bool bare = !text.empty() && IsAmong(text[0], Chars::kWord) && IsBare(text, Chars::kName) &&
                    !absl::StartsWith(text, "isAbstract");
  bare ? Put(text) : Quoted(text);
}

void Writer::Names(absl::string_view open, const std::vector<StringId>& names,
                   absl::string_view close, NameKind kind, absl::string_view separator) {
  for (const StringId& name : names) {
    Put(&name == names.data() ? open : separator);
    Name(name, kind);
  }
  if (!names.empty()) Put(close);
}

void Writer::Doc(StringId doc) {
  if (!CanWriteLongString(doc)) return;
  StartLine(".doc ");
  LongString(pool_.text(doc));
  Put(";\n");
}

void Writer::LocalName(StringId name) {
  const absl::string_view text = pool_.text(name);
  IsBare(text, Chars::kWord) ? Put("$", text) : Quoted(absl::StrCat("$", text));
}

void Writer::Local(const Func& func, LocalId local) {
  const StringId name = func.named(local).name;
  const bool has_name = local < func.local_names.size();
  has_name && (!is_for_hhvm() || IsWordIn4165(pool_.text(name))) ? LocalName(name)
                                                                 : Put("_", local);
}

void Writer::Flags(uint64_t bits, absl::Span<const absl::string_view> names) {
  absl::string_view separator;
  for (size_t bit = 0; bit < names.size(); ++bit) {
    if ((bits >> bit & 1) == 0) continue;
    Put(separator, names[bit]);
    separator = " ";
  }
}

// Falls back to the form of kHhfuzz where the dialect cannot express `instr`.
const OpcodeForm& Writer::ChooseForm(const Instr& instr) {
  const OpInfo& info = instr.info();
  const OpcodeForm* form = FindOpcodeForm(dialect_, instr);
  const auto fall_back = [&](absl::string_view feature) -> const OpcodeForm& {
    RecordUnsupportedInOwner(feature);
    return *FindOpcodeForm(Dialect::kHhfuzz, instr);
  };
  if (form == nullptr) return fall_back(info.name);
  for (const Imm imm : {Imm::kVerifyRetKind, Imm::kClassGetCMode}) {
    if (!info.has(imm)) continue;
    const size_t value = instr.subop_number(imm);
    const bool fits = std::ranges::contains(form->immediates, imm)
                          ? value < GetSubopNames(dialect_, imm).size()
                          : value == form->start.subop_number(imm);
    if (!fits && value < SubopNames(imm).size()) {
      return fall_back(absl::StrCat(info.name, " ", SubopNames(imm)[value]));
    }
  }
  return *form;
}

void Writer::Instruction(const Func& func, const Instr& instr, absl::Span<const uint32_t> labels,
                         ArrayNumbers* arrays) {
  const OpcodeForm& form = ChooseForm(instr);
  Put(form.name);
  OperandWriter operands(*this, pool_, func, labels, arrays);
  for (const Imm imm : form.immediates) {
    if (imm == Imm::kVerifyRetKind && !is_2026() && !instr.checks_return_value()) continue;
    Put(" ");
    operands.Write(imm, instr);
  }
}

}  // namespace hhfuzz::text
