#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "bytecode/dialects/old/lowering.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/library/library.h"
#include "bytecode/library/php.h"

namespace hhfuzz::text::old {
namespace {

// A static method that is called on an object runs on the object's class.
constexpr absl::string_view kStaticMethodCall =
    R"(php Object 1; ClassGetC Normal; PopL %f; NullUninit; NullUninit | )"
    R"(PushL %f; FCallClsMethodM %A "" DontLogAsDynamicCall %1)";

std::string Quote(absl::string_view text) { return absl::StrCat("\"", absl::CEscape(text), "\""); }

}  // namespace

void InstrLowering::Fail(std::string cause) {
  if (!error_) error_ = ReadError{offset_, std::move(cause)};
}

std::string InstrLowering::ClassName(const std::string& name, uint32_t offset) {
  offset_ = offset;
  if (!facts_.classes.contains(absl::AsciiStrToLower(name)) &&
      Library::Get(kSemantics4165).FindClass(facts_.pool.string(facts_.pool.Intern(name))) ==
          nullptr) {
    Fail(FormatUnsupportedFeature(absl::StrCat("the class ", QuoteToken(name)), "PHP's library"));
  }
  return Quote(name);
}

std::string InstrLowering::FuncName(const std::string& name) {
  if (facts_.functions.contains(absl::AsciiStrToLower(name))) return Quote(name);
  const std::optional<absl::string_view> replacement = FindPhpFunctionReplacement(name);
  if (!replacement)
    Fail(
        FormatUnsupportedFeature(absl::StrCat("the function ", QuoteToken(name)), "PHP's library"));
  return Quote(replacement.value_or(""));
}

std::string InstrLowering::FormatOperand(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::kText:
    case Operand::Kind::kNumber:
      break;
    case Operand::Kind::kLocal: {
      // A closure's first local after the parameters was the closure itself.
      const int64_t own = func_.flags.has(FuncFlag::kClosureBody) ? std::ssize(func_.params) : -1;
      if (operand.number == own)
        Fail(FormatUnsupportedFeature("the closure's own local", "static locals"));
      return absl::StrCat("_",
                          own >= 0 && operand.number > own ? operand.number - 1 : operand.number);
    }
    case Operand::Kind::kTemporary:
      return out_.Local(operand.family, operand.number);
    case Operand::Kind::kClassIndex:
      if (operand.number < std::ssize(facts_.unit.classes)) {
        return Quote(facts_.pool.text(facts_.unit.classes[operand.number].name));
      }
      Fail(absl::StrCat("the unit has no class ", operand.number));
      break;
    case Operand::Kind::kClassName:
      return ClassName(operand.text, offset_);
    case Operand::Kind::kFuncName:
      return FuncName(operand.text);
  }
  return operand.text;
}

std::vector<std::string> InstrLowering::FormatOperands(const Instruction& instr) {
  const Rule rule = instr.opcode->rule;
  if (rule == Rule::kPushFallback) {
    std::string name;
    const absl::string_view quoted = instr.operands[1].text;
    absl::CUnescape(quoted.substr(1, quoted.size() - 2), &name);
    const bool is_defined = facts_.functions.contains(absl::AsciiStrToLower(name));
    return {"", "", is_defined ? Quote(name) : FormatOperand(instr.operands[2])};
  }
  std::vector<std::string> operands;
  operands.reserve(instr.operands.size());
  for (const Operand& operand : instr.operands) operands.push_back(FormatOperand(operand));
  if (rule == Rule::kFallback && !facts_.constants.contains(operands[0])) operands[0] = operands[1];
  return operands;
}

const Instruction* InstrLowering::FindPredecessor(uint32_t index) const {
  return index == 0 || body_.code[index].is_target ? nullptr : &body_.code[index - 1];
}

void InstrLowering::Lower(uint32_t index, const std::vector<std::string>& labels) {
  const Instruction& instr = body_.code[index];
  const Opcode& opcode = *instr.opcode;
  offset_ = instr.offset;
  if (opcode.starts_call()) return LowerPush(index, /*at_call=*/false);
  if (opcode.ends_call()) return LowerCall(instr);
  std::vector<std::string> operands = FormatOperands(instr);
  out_.Bind('L', absl::StrJoin(labels, " "));
  if (instr.member != nullptr) {
    const auto format_operand = [this](const Operand& operand) { return FormatOperand(operand); };
    return LowerMember(*instr.member, operands, format_operand, out_);
  }
  switch (opcode.rule) {
    case Rule::kSame:
      return out_.Add("%0 %1 %L", {std::string(opcode.name), absl::StrJoin(operands, " ")});
    case Rule::kStringSwitch:
      out_.Add("PopL %a");
      for (size_t at = 0; at < operands.size(); ++at) {
        out_.Add("CGetL %a; String %0; php Eq 2; JmpNZ %1", {operands[at], labels[at]});
      }
      return out_.Add("Jmp %0", {labels.back()});
    case Rule::kCallBuiltin:
      return LowerBuiltinCall(instr);
    case Rule::kExit:
      if (facts_.dialect == Dialect::k2014 && facts_.has_funclets) {
        out_.Add(R"(String "PHP's fault funclets that run on exit"; php Stop 1; PopC)");
      }
      break;
    case Rule::kIsUninit:
      if (const Instruction* read = FindPredecessor(index);
          read && read->opcode->name == "CUGetL") {
        operands = FormatOperands(*read);
        break;
      }
      return Fail(FormatUnsupportedFeature("an IsUninit that does not follow CUGetL",
                                           "memo caches in members"));
    case Rule::kHintCheck:
      operands.push_back(ArrayCheck(instr));
      break;
    default:
      break;
  }
  out_.Add(opcode.text, operands);
}

// The 2024 check accepts both a dict and a PHP array for either hint.
std::string InstrLowering::ArrayCheck(const Instruction& instr) const {
  if (!instr.operands.empty() && instr.operands[0].number >= std::ssize(func_.params)) return "";
  const TypeHint& hint =
      instr.operands.empty() ? func_.return_hint : func_.params[instr.operands[0].number].hint;
  const absl::string_view name = facts_.pool.text(hint.name);
  if (absl::EqualsIgnoreCase(name, "array")) return "php ArrayHint 1";
  return absl::EqualsIgnoreCase(name, "HH\\dict") ? "php DictHint 1" : "";
}

void InstrLowering::LowerPush(uint32_t index, bool at_call) {
  const Instruction& push = body_.code[index];
  std::vector<std::string> operands = FormatOperands(push);
  absl::string_view code = push.opcode->text;
  if (push.opcode->rule == Rule::kPushMethod) {
    const std::string method = absl::AsciiStrToLower(operands[1]);
    if (facts_.static_methods.contains(method)) code = kStaticMethodCall;
    if (method == R"("gettrace")" && !facts_.methods.contains(method)) {
      Fail(FormatUnsupportedFeature("getTrace", "PHP's library"));
    }
    // In the old dialects, these methods first ran a new generator to its first yield.
    const bool resumes = method == R"("next")" || method == R"("send")" || method == R"("raise")";
    if (resumes && facts_.has_generators) Fail(FormatUnsupportedFeature(method, "generator state"));
  } else if (push.opcode->rule == Rule::kPushForwarding) {
    const Instruction* source = FindPredecessor(index);
    const absl::string_view name = source != nullptr ? source->opcode->name : "";
    if (name != "Self" && name != "Parent" && name != "LateBoundCls") {
      Fail(FormatUnsupportedFeature("FPushClsMethodF", "forwarding calls to a computed class"));
    }
    operands[0] = name == "LateBoundCls" ? std::string(name) : absl::StrCat(name, "Cls");
  }
  const std::pair<absl::string_view, absl::string_view> halves = absl::StrSplit(code, '|');
  if (absl::StrContains(code, "%f")) {
    out_.Bind('f', out_.Local(Temporary::kCallee, 2 * int64_t{push.call_depth}));
    out_.Bind('g', out_.Local(Temporary::kCallee, 2 * int64_t{push.call_depth} + 1));
  }
  out_.Add(at_call ? halves.second : halves.first, operands);
}

void InstrLowering::LowerCall(const Instruction& instr) {
  const int64_t count = instr.operands.empty() ? 1 : instr.operands[0].number;
  const bool unpacks = instr.opcode->rule == Rule::kCallUnpack;
  if (count != body_.code[instr.push].operands[0].number || count < (unpacks ? 1 : 0)) {
    return Fail("the call and its FPush count different arguments");
  }
  out_.Bind('A', absl::StrCat(unpacks ? "<Unpack> " : "<> ", unpacks ? count - 1 : count,
                              R"( 1 "" "" - "")"));
  LowerPush(instr.push, /*at_call=*/true);
  out_.Add(instr.opcode->text);
}

// The stack holds the defaults of the arguments that the source left out.
void InstrLowering::LowerBuiltinCall(const Instruction& instr) {
  const int64_t cells = instr.operands[0].number;
  const int64_t given = instr.operands[1].number;
  if (given < 0 || given > cells || cells > kMaxStackDepth) {
    return Fail("the numbers of arguments are out of range");
  }
  for (int64_t cell = given; cell < cells; ++cell) out_.Add("PopC");
  out_.Add("call %0 %1", {FormatOperand(instr.operands[2]), instr.operands[1].text});
}

}  // namespace hhfuzz::text::old
