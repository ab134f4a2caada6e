// The entry points of printing: the opening comments and options, and the choice of dialect.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "bytecode/dialects/convert_2026.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/downgrade.h"
#include "bytecode/formats.h"
#include "bytecode/ir/hhvm_settings.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/text/printing/unit_printer.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// Whether the release that defined the "2024" text knows the option of `setting`.
bool IsOptionIn2024(absl::string_view setting) {
  static constexpr absl::string_view kPrefixes[] = {
      "Eval.CheckPropTypeHints=",
      "Eval.ClassStringHintNotices=",
      "Eval.CoeffectEnforcementLevels.",
      "Eval.EmitClsMethPointers=",
      "Eval.EnforceGenericsUB=",
      "Eval.EnforceModules=",
      "Eval.ForbidDynamicCallsToClsMeth=",
      "Eval.ForbidDynamicCallsToFunc=",
      "Eval.ForbidDynamicCallsToInstMeth=",
      "Eval.ForbidDynamicCallsWithAttr=",
      "Eval.ForbidDynamicConstructs=",
      "Eval.LogKnownMethodsAsDynamicCalls=",
      "Eval.RaiseClassConversionWarning=",
      "Eval.RaiseStrToClsConversionWarning=",
      "Eval.WarnOnTooManyArguments=",
  };
  return std::ranges::any_of(
      kPrefixes, [setting](absl::string_view prefix) { return absl::StartsWith(setting, prefix); });
}

absl::Status MakeUnsupportedError(Dialect dialect, absl::string_view feature) {
  return absl::InvalidArgumentError(
      absl::StrCat(text::NameOf(dialect), " has no form for ", feature));
}

std::string FormatSemanticsMarker(const Program& program, const Semantics& dialect_default) {
  if (program.semantics == &dialect_default) return {};
  return absl::StrCat(text::kSemanticsMarker, GetVersionName(program.semantics->version), "\n");
}

// The text of "2024" and of "hhfuzz" is the same but for its marker.
struct UnmarkedText {
  std::string text;
  std::string feature_missing_from_2024;

  std::string MarkAs(Dialect dialect) const {
    return absl::StrCat(text::kDialectMarker, text::NameOf(dialect), "\n", text);
  }
};

UnmarkedText PrintUnmarkedText(const Program& program) {
  UnmarkedText result{.text = FormatSemanticsMarker(program, kSemantics4165)};
  text::Writer out(*program.pool, result.text, Dialect::k2024);
  for (const std::string& setting : program.GetOptionSettings()) {
    if (!IsOptionIn2024(setting)) out.RecordUnsupported(absl::StrCat("the option ", setting));
    out.Put(".option ");
    out.Quoted(setting);
    out.Put(";\n");
  }
  for (const Unit& unit : program.units) {
    if (&unit != program.units.data()) out.Put("\n.unit;\n");
    text::PrintUnit(unit, out);
  }
  result.feature_missing_from_2024 = out.unsupported_feature();
  return result;
}

// `program` has been converted to the dialect's opcodes.
absl::StatusOr<std::vector<std::string>> PrintUnitsForHhvm(const Program& program,
                                                           Dialect dialect) {
  const Semantics& target = dialect == Dialect::k2026 ? kSemantics2026 : kSemantics4165;
  const std::string marker = FormatSemanticsMarker(program, target);
  std::vector<std::string> listings;
  for (const Unit& unit : program.units) {
    text::Writer out(*program.pool, listings.emplace_back(marker), dialect);
    if (listings.size() == 1) {
      for (const std::string& setting :
           GetHhvmSettings(program.options, program.semantics->version, target.version)) {
        out.Put(text::kOptionMarker, setting, "\n");
      }
    }
    text::PrintUnit(unit, out);
    if (!out.unsupported_feature().empty()) {
      return MakeUnsupportedError(dialect, out.unsupported_feature());
    }
  }
  return listings;
}

}  // namespace

std::string PrintProgram(const Program& program) {
  const UnmarkedText text = PrintUnmarkedText(program);
  return text.MarkAs(text.feature_missing_from_2024.empty() ? Dialect::k2024 : Dialect::kHhfuzz);
}

absl::StatusOr<std::vector<std::string>> PrintUnitsAs(const Program& program, Dialect dialect) {
  switch (dialect) {
    case Dialect::k4165: {
      HH_VALUE_OR_RETURN(downgraded, text::DowngradeTo4165(program));
      return PrintUnitsForHhvm(downgraded, dialect);
    }
    case Dialect::k2026: {
      Program converted = program;
      converted.pool = std::make_shared<Pool>(program.pool.get());
      HH_RETURN_IF_ERROR(ConvertTo2026(converted));
      return PrintUnitsForHhvm(converted, dialect);
    }
    case Dialect::k2024:
    case Dialect::kHhfuzz: {
      const UnmarkedText text = PrintUnmarkedText(program);
      if (dialect == Dialect::k2024 && !text.feature_missing_from_2024.empty()) {
        return MakeUnsupportedError(dialect, text.feature_missing_from_2024);
      }
      return std::vector<std::string>{text.MarkAs(dialect)};
    }
    case Dialect::k2017:
    case Dialect::k2014:
      break;
  }
  return absl::InvalidArgumentError("the dialects before 4.165 are only read");
}

absl::StatusOr<std::string> PrintProgramAs(const Program& program, Dialect dialect) {
  if (program.units.size() != 1 && (dialect == Dialect::k4165 || dialect == Dialect::k2026)) {
    return MakeUnsupportedError(dialect, "several units in one listing");
  }
  HH_VALUE_OR_RETURN(listings, PrintUnitsAs(program, dialect));
  return std::move(listings.front());
}

std::string PrintInstr(const Pool& pool, const Func& func, const Instr& instr) {
  std::string out;
  text::Writer(pool, out, Dialect::kHhfuzz).Instruction(func, instr, {}, nullptr);
  return out;
}

}  // namespace hhfuzz
