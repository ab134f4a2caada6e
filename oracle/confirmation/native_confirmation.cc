#include "oracle/confirmation/native_confirmation.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/analysis/func_list.h"
#include "bytecode/edit/code_editor.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// The origins of engine signatures: the run in which hhfuzz and the virtual machine differ.
constexpr absl::string_view kOriginalRunOrigin = "original-run";
constexpr absl::string_view kOptimizedRunOrigin = "optimized-run";

bool AreSameRuns(const ExternalRun& a, const ExternalRun& b) {
  return a.abnormal_exit == b.abnormal_exit && a.exit_status == b.exit_status &&
         a.output == b.output;
}

RunRecord RecordNativeRun(const ExternalRun& run) {
  return {run.abnormal_exit.empty() ? "HHVM exited" : run.abnormal_exit, run.exit_status,
          run.output};
}

std::string CompareNativeRuns(absl::string_view first_name, const ExternalRun& first,
                              absl::string_view second_name, const ExternalRun& second) {
  const size_t offset = CountCommonPrefixBytes(first.output, second.output);
  const auto describe = [offset](absl::string_view name, const ExternalRun& run) {
    return absl::StrCat("\n  ", name, QuoteLineAt(run.output, offset), ", and ",
                        run.abnormal_exit.empty() ? absl::StrCat("exit status ", run.exit_status)
                                                  : run.abnormal_exit,
                        run.abnormal_exit.empty() ? "" : " " + run.crash_evidence);
  };
  return absl::StrCat(" At line ", GetLineNumberAt(first.output, offset),
                      " of the output:", describe(first_name, first),
                      describe(second_name, second));
}

std::optional<IsTypeOp> FindTypeTest(Kind kind) {
  constexpr std::pair<Kind, IsTypeOp> kTests[] = {
      {Kind::kNull, IsTypeOp::kNull},       {Kind::kBool, IsTypeOp::kBool},
      {Kind::kInt, IsTypeOp::kInt},         {Kind::kDouble, IsTypeOp::kDbl},
      {Kind::kString, IsTypeOp::kStr},      {Kind::kVec, IsTypeOp::kVec},
      {Kind::kDict, IsTypeOp::kDict},       {Kind::kKeyset, IsTypeOp::kKeyset},
      {Kind::kObject, IsTypeOp::kObj},      {Kind::kClass, IsTypeOp::kClass},
      {Kind::kLazyClass, IsTypeOp::kClass}, {Kind::kFunc, IsTypeOp::kFunc},
      {Kind::kClsMeth, IsTypeOp::kClsMeth}};
  for (const auto& [tested, test] : kTests) {
    if (tested == kind) return test;
  }
  return std::nullopt;
}

// `program`, printing the result of a type test that the optimizer folds wrongly if it relies on
// its false assertion. Nothing if no instruction can test that value.
std::optional<Program> AddTypeProbe(Program program, const Comparison& comparison) {
  const std::optional<SubstitutionBlame>& blame = comparison.substitution_blame;
  if (!blame || !blame->asserted_kind || !blame->violation.site) return std::nullopt;
  const CodeSite site = *blame->violation.site;
  if (site.instr == kNoInstr) return std::nullopt;
  Func& func = *ListFuncs(program)[site.func];
  const Instr& user = func.code[site.instr];
  const Instr& assertion =
      ListFuncs(comparison.run.optimized.program)[blame->func]->code[blame->marked_instrs.front()];
  const bool is_local = assertion.op() == Op::kAssertRATL;
  if (is_local ? !user.info().has_local() : assertion.stack_slot() != 0) return std::nullopt;

  std::vector<Instr> probe;
  if (const std::optional<IsTypeOp> test = FindTypeTest(*blame->asserted_kind)) {
    probe = {is_local ? Instr(Op::kCGetQuietL).set_local(user.local()) : Instr(Op::kDup),
             Instr(Op::kIsTypeC).set_subop(*test)};
  } else if (is_local && blame->asserted_kind == Kind::kUninit) {
    probe = {Instr(Op::kIsUnsetL).set_local(user.local())};
  } else {
    return std::nullopt;
  }
  probe.insert(probe.end(), {Instr(Op::kPrint), Instr(Op::kPopC)});
  for (Instr& instr : probe) instr.set_line(user.line());
  CodeEditor editor(func);
  editor.InsertBefore(site.instr, probe);
  editor.Apply();
  return Verify(program) ? std::nullopt : std::optional(program);
}

void BlameEngine(absl::string_view origin, absl::string_view explanation, Finding& finding) {
  finding.signature = {SignatureKind::kEngine, std::string(origin), finding.signature.ToString()};
  finding.explanation =
      absl::StrCat(explanation, "\nThe evaluator saw this: ", finding.explanation);
}

}  // namespace

absl::StatusOr<bool> ConfirmNatively(Differential& differential, const Comparison& comparison,
                                     const CheckOptions& options, WorkerStatus& worker_status,
                                     Finding& finding) {
  const Program& program = differential.tool_input().reference;
  OptimizerBackend& backend = differential.GetSpareBackend();
  const auto run_natively = [&](const Program& subject) {
    absl::StatusOr<NativeRuns> result =
        backend.RunNatively(subject, options.optimize, worker_status);
    if (!result.ok()) return result;
    for (ExternalRun* run : {&result->unoptimized, &result->optimized})
      absl::StrReplaceAll(result->original_paths, &run->output);
    return result;
  };
  HH_VALUE_OR_RETURN(runs, run_natively(program));
  finding.original = RecordNativeRun(runs.unoptimized);
  finding.optimized = RecordNativeRun(runs.optimized);

  worker_status.Enter(Stage::kOriginalRun);
  Outcome outcome;
  differential.evaluator().Run(runs.program, {.budgets = options.budgets}, outcome);
  ExternalRun evaluated = {.exit_status = outcome.exit_status,
                           .output = absl::StrReplaceAll(outcome.output, runs.original_paths)};
  // After an error, HHVM's status is 1 with a repo, and 255 without.
  if (EndedInError(outcome) && runs.unoptimized.exit_status != 0)
    evaluated.exit_status = runs.unoptimized.exit_status;
  if (!IsFullySpecified(outcome)) {
    // Only the start of the output is known, so the runs are compared that far.
    const size_t size =
        absl::StrReplaceAll(GetSpecifiedOutput(outcome), runs.original_paths).size();
    for (ExternalRun* run : {&evaluated, &runs.unoptimized, &runs.optimized}) {
      if (run->output.size() >= size && (run != &runs.optimized || run->abnormal_exit.empty()))
        *run = {.output = run->output.substr(0, size)};
    }
  }
  if (!AreSameRuns(evaluated, runs.unoptimized)) {
    BlameEngine(
        kOriginalRunOrigin,
        absl::StrCat("The evaluator differs from ", runs.version, " without HHBBC.",
                     CompareNativeRuns("evaluator: ", evaluated, "HHVM:      ", runs.unoptimized)),
        finding);
    return false;
  }
  const auto confirm = [&finding](absl::string_view condition, const NativeRuns& differing) {
    absl::StrAppend(&finding.explanation, "\nConfirmed on ", differing.version, condition,
                    ": the run with HHBBC stands alone.",
                    CompareNativeRuns("without HHBBC: ", differing.unoptimized,
                                      "with HHBBC:    ", differing.optimized));
    return true;
  };
  if (!AreSameRuns(runs.unoptimized, runs.optimized)) return confirm("", runs);

  // No build checks the types of an array's elements.
  const bool is_checked = runs.checks_assertions && finding.symptom != kElementsSymptom;
  if (finding.signature.kind != SignatureKind::kClaim || is_checked) {
    BlameEngine(kOptimizedRunOrigin,
                absl::StrCat("The evaluator's run of HHBBC's output stands alone: on ",
                             runs.version, " the program behaves alike with and without HHBBC."),
                finding);
    return false;
  }
  if (const std::optional<Program> probed = AddTypeProbe(program, comparison)) {
    HH_VALUE_OR_RETURN(probed_runs, run_natively(*probed));
    if (!AreSameRuns(probed_runs.unoptimized, probed_runs.optimized)) {
      return confirm(", with a type test of that value printed before the assertion", probed_runs);
    }
  }
  absl::StrAppend(&finding.explanation, "\nThis build of ", runs.version,
                  " ignores such assertions, and no output shows this one.");
  return false;
}

Signature GetUnconfirmedSignature(const Signature& signature) {
  const bool is_wrapped =
      signature.kind == SignatureKind::kEngine &&
      (signature.origin == kOriginalRunOrigin || signature.origin == kOptimizedRunOrigin);
  return is_wrapped ? Signature::Parse(signature.detail) : signature;
}

}  // namespace hhfuzz
