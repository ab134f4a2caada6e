#include "oracle/blame/substitution.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/analysis/func_list.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "oracle/blame/code_alignment.h"
#include "oracle/blame/declaration_blame.h"
#include "oracle/blame/trace_comparison.h"
#include "oracle/differential/difference.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr InstrIndex kContextInstructions = 3;

// Finds the instruction at which a run ends.
class LastSiteRecorder final : public Observer {
 public:
  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    site = {frame.func, index};
    return true;
  }
  bool Threw(const FrameView& /*frame*/, InstrIndex /*index*/) override { return true; }

  CodeSite site;
};

// What is wrong with the assertion, if the value's kind is among those asserted.
absl::string_view ClassifyFalseAssertion(AssertedType type, Kind kind) {
  using enum AssertedType::Bit;
  const std::pair<Kind, uint32_t> details[] = {{Kind::kString, kStaticString | kCountedString},
                                               {Kind::kVec, kStaticVec | kCountedVec},
                                               {Kind::kDict, kStaticDict | kCountedDict},
                                               {Kind::kKeyset, kStaticKeyset | kCountedKeyset},
                                               {Kind::kObject, kObject},
                                               {Kind::kClass, kClass}};
  for (const auto& [detailed_kind, bits] : details) {
    if (detailed_kind != kind || (type.bits & bits) == 0) continue;
    if (kind == Kind::kObject || kind == Kind::kClass) return "class";
    const bool allows_counted = (type.bits & bits) == bits;
    return allows_counted || (type.bits & kSpecialized) != 0 ? kElementsSymptom
                                                             : kStaticnessSymptom;
  }
  return "";
}

class Substituter {
 public:
  Substituter(const Program& original, const OptimizeResult& optimized, const Outcome& expected,
              const RunOptions& options, Evaluator& evaluator)
      : original_(original),
        optimized_(optimized.program),
        expected_(expected),
        options_(options),
        evaluator_(evaluator),
        alignment_(optimized.source_sites.empty()
                       ? AlignByContent(original, optimized_)
                       : AlignBySourceSites(original, optimized.source_sites)) {}

  SubstitutionBlame Blame() {
    std::vector<FuncIndex> suspects;
    for (FuncIndex func = 0; func < alignment_.size(); ++func) {
      if (alignment_[func].func != nullptr) suspects.push_back(func);
    }
    if (suspects.empty() || Run(Substitute({}))) return BlameDeclarations();
    // The original bodies do not fit the optimized declarations.
    if (Verify(Substitute({}))) return BlameFailure(optimized_, suspects);
    Bisect(suspects);
    return BlameFailure(Substitute(suspects), suspects);
  }

 private:
  struct Failure {
    size_t output_offset;  // How much of the output is right.
    std::optional<CodeSite> false_assertion;
  };

  // The optimized program, in which only these functions keep their optimized form.
  Program Substitute(absl::Span<const FuncIndex> optimized_funcs) const {
    Program program = optimized_;
    const std::vector<Func*> funcs = ListFuncs(program);
    for (FuncIndex index = 0; index < funcs.size(); ++index) {
      const Func* original = alignment_[index].func;
      if (original == nullptr || std::ranges::binary_search(optimized_funcs, index)) continue;
      const Attrs attrs = funcs[index]->attrs;
      const StringId name = funcs[index]->name;
      *funcs[index] = *original;
      funcs[index]->attrs = attrs;
      funcs[index]->name = name;
    }
    return program;
  }

  std::optional<Failure> Run(const Program& program) {
    if (Verify(program)) return std::nullopt;
    LastSiteRecorder recorder;
    RunOptions options = options_;
    options.observer = &recorder;
    evaluator_.Run(program, options, outcome_);
    if (!CompareOutcomes(expected_, outcome_)) return std::nullopt;
    return Failure{CountCommonPrefixBytes(expected_.output, outcome_.output),
                   EndedAtFalseAssertion(outcome_) ? std::optional(recorder.site) : std::nullopt};
  }

  // Leaves more than one suspect if neither half fails alone.
  void Bisect(std::vector<FuncIndex>& suspects) {
    while (suspects.size() > 1) {
      const auto middle = suspects.begin() + std::ssize(suspects) / 2;
      std::vector<FuncIndex> front(suspects.begin(), middle);
      std::vector<FuncIndex> back(middle, suspects.end());
      const std::optional<Failure> in_front = Run(Substitute(front));
      const std::optional<Failure> in_back = Run(Substitute(back));
      if (!in_front && !in_back) return;
      // If both fail alike, the entry point, which tends to come first, has folded a call.
      const bool takes_front =
          !in_back || (in_front && in_front->output_offset < in_back->output_offset);
      suspects = std::move(takes_front ? front : back);
    }
  }

  TracedFunc Trace(const Program& program, FuncIndex func) {
    return {*ListFuncs(program)[func], TraceDataFlow(evaluator_, program, func, options_)};
  }

  SubstitutionBlame BlameFailure(const Program& failing, absl::Span<const FuncIndex> suspects) {
    const std::optional<Failure> failure = Run(failing);
    if (failure && failure->false_assertion)
      return BlameAssertion(failing, *failure->false_assertion);
    const Program passing = Substitute({});
    if (!Verify(passing)) {
      for (const FuncIndex func : suspects) {
        const auto blamed = CompareTraces(*failing.pool, Trace(passing, func), Trace(failing, func),
                                          alignment_[func].instrs);
        if (blamed) return BlameRewrite(func, *blamed);
      }
    }
    for (const FuncIndex func : suspects) {
      if (const auto blamed = BlameUnreachableCode(Trace(failing, func), alignment_[func].instrs))
        return BlameRewrite(func, *blamed);
    }
    return BlameRewrite(suspects.front(),
                        {.evidence = "function", .description = "No one instruction is at fault."});
  }

  SubstitutionBlame BlameDeclarations() {
    const std::string evidence = FindFailingDeclarations(
        original_, optimized_, [this](const Program& program) { return Run(program).has_value(); });
    return {.violation = {.signature = MakeRewriteSignature(evidence),
                          .explanation =
                              "It fails with the original body of each function too, so a changed "
                              "declaration is at fault."}};
  }

  SubstitutionBlame BlameAssertion(const Program& failing, CodeSite site) {
    const std::string detail = outcome_.detail;
    const TracedFunc traced = Trace(failing, site.func);
    const bool is_complete = !traced.trace.empty() && traced.trace.back().instr == site.instr;
    const BlamedInstruction source =
        is_complete ? FindAssertedValueSource(traced) : BlamedInstruction{.evidence = "function"};
    const Kind kind = is_complete ? traced.trace.back().operands.back().kind : Kind::kUninit;
    const absl::string_view symptom =
        ClassifyFalseAssertion(traced.func.code[site.instr].asserted_type(), kind);
    SubstitutionBlame blame = {
        .violation = {.signature = {SignatureKind::kClaim,
                                    absl::StrCat(source.evidence, ":", GetKindName(kind),
                                                 symptom.empty() ? "" : "-", symptom),
                                    std::string(kAssertionDetail)},
                      .explanation =
                          absl::StrCat("The first false assertion is in ",
                                       DescribeLocation(failing, site.func, site.instr),
                                       " of the optimized code.\n  ", detail, "\nBlamed on ",
                                       DescribeLocation(failing, site.func, source.instr), ". ",
                                       source.description),
                      .culprit = source.evidence,
                      .symptom = std::string(symptom.empty() ? GetKindName(kind) : symptom)},
        .func = site.func,
        .marked_instrs = {site.instr},
        .asserted_kind = kind};
    if (source.instr != kNoInstr) blame.marked_instrs.push_back(source.instr);
    const FuncOrigin& origin = alignment_[site.func];
    if (origin.func != nullptr) blame.violation.site = GetSite(origin, origin.instrs[site.instr]);
    return blame;
  }

  CodeSite GetSite(const FuncOrigin& origin, InstrIndex instr) const {
    const std::vector<const Func*> funcs = ListFuncs(original_);
    return {static_cast<FuncIndex>(std::ranges::find(funcs, origin.func) - funcs.begin()), instr};
  }

  SubstitutionBlame BlameRewrite(FuncIndex func, const BlamedInstruction& blamed) const {
    const FuncOrigin& origin = alignment_[func];
    const CodeSite site = GetSite(origin, blamed.instr);
    SubstitutionBlame blame = {
        .violation = {.signature = MakeRewriteSignature(blamed.evidence),
                      .explanation = absl::StrCat(
                          "Blamed on ", DescribeLocation(original_, site.func, site.instr), ". ",
                          blamed.description),
                      .culprit = blamed.evidence.substr(0, blamed.evidence.find(':')),
                      .site = site},
        .func = func};
    if (blamed.instr == kNoInstr) return blame;

    const InstrIndex first = blamed.instr - std::min(blamed.instr, kContextInstructions);
    const auto end =
        std::min<size_t>(blamed.instr + kContextInstructions + 1, origin.func->code.size());
    std::string& text = blame.violation.explanation;
    for (InstrIndex index = first; index < end; ++index) {
      absl::StrAppend(&text, "\n  - ",
                      PrintInstr(*original_.pool, *origin.func, origin.func->code[index]));
    }
    const Func& optimized = *ListFuncs(optimized_)[func];
    blame.marked_instrs = FindSurvivors(blamed.instr, origin.instrs);
    for (InstrIndex index = 0; index < origin.instrs.size(); ++index) {
      const InstrIndex source = origin.instrs[index];
      if (source < first || source >= end) continue;
      absl::StrAppend(&text, "\n  + ",
                      PrintInstr(*optimized_.pool, optimized, optimized.code[index]));
    }
    return blame;
  }

  const Program& original_;
  const Program& optimized_;
  const Outcome& expected_;
  const RunOptions& options_;
  Evaluator& evaluator_;
  const CodeAlignment alignment_;
  Outcome outcome_;  // Of the latest Run().
};

}  // namespace

SubstitutionBlame BlameBySubstitution(const Program& original, const OptimizeResult& optimized,
                                      const Outcome& expected, const RunOptions& options,
                                      Evaluator& evaluator) {
  return Substituter(original, optimized, expected, options, evaluator).Blame();
}

bool EndedAtFalseAssertion(const Outcome& outcome) {
  return outcome.termination == TerminationReason::kUndefinedBehavior &&
         absl::StartsWith(outcome.detail, "AssertRAT");
}

}  // namespace hhfuzz
