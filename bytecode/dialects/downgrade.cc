#include "bytecode/dialects/downgrade.h"

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/dialects/features.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/dialects/opcode_forms.h"
#include "bytecode/edit/code_editor.h"

namespace hhfuzz::text {
namespace {

// HHVM's assembler takes the first type whose name starts the operand, and so reads these as
// narrower ones. It also ends an operand at '#' or ';'.
bool IsMisparsedByAssembler(const Pool& pool, AssertedType type) {
  const absl::string_view name = NameOfAssertedBits(type.bits);
  return (type.bits & AssertedType::kSpecialized) != 0 ||
         (absl::StartsWith(name, "Uninit") && name != "Uninit") ||
         absl::EndsWith(name, "KeyCompat") || absl::EndsWith(name, "LikeCompat") ||
         (absl::EndsWith(name, "=") && !IsWordIn4165(pool.text(type.class_name)));
}

UnsupportedFeature FindUnsupportedSubop(const Instr& instr, Imm imm, uint8_t old_value) {
  if (!instr.info().has(imm) || instr.subop_number(imm) == old_value) return std::nullopt;
  return absl::StrCat(instr.info().name, " ", SubopNames(imm)[instr.subop_number(imm)]);
}

UnsupportedFeature FindUnsupportedFeature(const Instr& instr) {
  const OpcodeForm* form = FindOpcodeForm(Dialect::k4165, instr);
  if (form == nullptr) return std::string(instr.info().name);
  for (const Imm imm :
       {Imm::kClassGetCMode, Imm::kTypeStructEnforceKind, Imm::kAsTypeStructExceptionKind}) {
    if (UnsupportedFeature unsupported_feature =
            FindUnsupportedSubop(instr, imm, form->start.subop_number(imm)))
      return unsupported_feature;
  }
  return std::nullopt;
}

class UnitDowngrader {
 public:
  UnitDowngrader(Pool& pool, const Unit& unit, ReifiedLowering& reified)
      : pool_(pool), reified_(reified) {
    for (uint32_t index = 0; index < unit.classes.size(); ++index) {
      class_indexes_[absl::AsciiStrToLower(pool.text(unit.classes[index].name))] = index;
    }
  }

  UnsupportedFeature DowngradeFunc(Func& func) {
    if (UnsupportedFeature unsupported_feature = reified_.DowngradeAllocations(func))
      return unsupported_feature;
    if (UnsupportedFeature unsupported_feature = DowngradeLoops(func)) return unsupported_feature;
    if (UnsupportedFeature unsupported_feature = DowngradeParamChecks(func))
      return unsupported_feature;
    DowngradeSingleInstrs(func);
    AdaptOperandsToAssembler(pool_, func);
    LayOutRegions(func);
    for (const Instr& instr : func.code) {
      if (UnsupportedFeature unsupported_feature = FindUnsupportedFeature(instr))
        return unsupported_feature;
    }
    return std::nullopt;
  }

 private:
  void DowngradeSingleInstrs(Func& func) {
    CodeEditor editor(func);
    for (InstrIndex index = 0; index < func.code.size(); ++index) {
      Instr& instr = func.code[index];
      if (instr.op() == Op::kCreateCl) {
        instr.set_element_size(
            class_indexes_[absl::AsciiStrToLower(pool_.text(instr.class_name()))]);
      } else if (instr.op() == Op::kStaticAnalysisError) {
        const int32_t line = instr.line();
        editor.Replace(index, index + 1,
                       {Instr(Op::kBreakTraceHint, line),
                        Instr(Op::kString, line).set_name(pool_.Intern("static analysis error")),
                        Instr(Op::kFatal, line).set_subop(FatalOp::kRuntime)});
      } else if (instr.info().has(Imm::kAssertedType) &&
                 absl::EndsWith(NameOfAssertedBits(instr.asserted_type().bits), "EnumClassLabel")) {
        editor.Remove(index, index + 1);
      }
    }
    if (editor.has_edits()) editor.Apply();
  }

  Pool& pool_;
  ReifiedLowering& reified_;
  absl::flat_hash_map<std::string, uint32_t> class_indexes_;
};

absl::Status DowngradeFuncs(const Pool& pool, absl::string_view prefix, std::vector<Func>& funcs,
                            UnitDowngrader& downgrader) {
  for (Func& func : funcs) {
    if (const UnsupportedFeature unsupported_feature = downgrader.DowngradeFunc(func)) {
      return UnsupportedIn4165Error(
          absl::StrCat(*unsupported_feature, ", in ", prefix, pool.text(func.name)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void AdaptOperandsToAssembler(const Pool& pool, Func& func) {
  CodeEditor editor(func);
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    Instr& instr = func.code[index];
    if (instr.op() == Op::kSSwitch && func.switch_of(instr).size() == 1) {
      std::vector<SwitchCase>& cases = func.switches[instr.switch_index()];
      cases.insert(cases.begin(), {StringId::kEmpty, cases.front().target});
    } else if (instr.info().has(Imm::kAssertedType)) {
      const uint32_t bits = instr.asserted_type().bits;
      if ((bits & AssertedType::kSpecialized) != 0) {
        instr.set_asserted_type({bits & ~uint32_t{AssertedType::kSpecialized}, StringId::kNone});
      }
      if (IsMisparsedByAssembler(pool, instr.asserted_type())) editor.Remove(index, index + 1);
    }
  }
  if (editor.has_edits()) editor.Apply();
}

absl::Status UnsupportedIn4165Error(absl::string_view unsupported_feature) {
  return absl::InvalidArgumentError(absl::StrCat("4.165 has no form for ", unsupported_feature));
}

absl::StatusOr<Program> DowngradeTo4165(const Program& program) {
  if (const UnsupportedFeature feature = FindFeatureAfter2024(program)) {
    return UnsupportedIn4165Error(*feature);
  }
  Program downgraded = program;
  downgraded.pool = std::make_shared<Pool>(program.pool.get());
  Pool& pool = *downgraded.pool;
  ReifiedLowering reified(downgraded);
  for (Unit& unit : downgraded.units) {
    UnitDowngrader downgrader(pool, unit, reified);
    absl::Status status = DowngradeFuncs(pool, "", unit.functions, downgrader);
    for (Class& cls : unit.classes) {
      reified.RestoreClass(cls);
      status.Update(
          DowngradeFuncs(pool, absl::StrCat(pool.text(cls.name), "::"), cls.methods, downgrader));
    }
    if (!status.ok()) return status;
  }
  return downgraded;
}

}  // namespace hhfuzz::text
