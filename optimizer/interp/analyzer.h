#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "optimizer/cfg/parse.h"
#include "optimizer/claims.h"
#include "optimizer/index/index.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/interp.h"

namespace hhfuzz::opt {

// The library's classes and names that opcodes imply. A class is plain Obj if the library lacks it.
struct WellKnown {
  Type throwable;
  Type closure;
  Type generator;
  Type async_generator;
  std::array<Type, 7> collections;  // By CollectionType.
};

// Takes a whole program to its fixpoint. Keeps its memory from one program to the next.
//
// A scheduled callee is analysed as soon as a call needs it, so most functions are analysed once.
class Analyzer {
 public:
  Analyzer();

  // Parses the functions of `copy`, a copy of `program` that the graphs will be emitted into.
  void Load(const Program& program, Program& copy, const FaultSet& faults);
  // `claims` may be null.
  void Analyze(Claims* claims);

  TypeContext& types() { return types_; }
  Index& index() { return index_; }
  ConstantFolder& constant_folder() { return constant_folder_; }
  Pool& pool() { return *program_->pool; }
  const RuntimeOptions& options() const { return program_->options; }
  const Semantics& semantics() const { return *program_->semantics; }
  const WellKnown& well_known() const { return well_known_; }
  Type throwable() const { return well_known_.throwable; }
  Graph& graph(FuncIndex func) { return funcs_[func].graph; }

  // An interpreter on a function's graph and states, for use once the index is frozen.
  Interp& StartFrozenInterp(FuncIndex func, Mode mode);

  // For the rules.

  // The outcome of any call of `callee`, a function of the program, once its body is entered.
  Outcome GetSummary(Interp& caller, FuncInfo& callee);
  // The outcome of one `call`, if the inlining limits allow analysing it.
  std::optional<Outcome> GetSummaryForCall(Interp& caller, FuncInfo& callee,
                                           const CallContext& call);
  // Interprets `callee` with the arguments of `call`. Nothing if that exceeds the inlining limits.
  std::optional<Outcome> AnalyzeCall(Interp& caller, FuncInfo& callee, const CallContext& call);
  // The same declaration in the optimized program.
  Property& GetOutputProperty(const ClassInfo& cls, const Property& property);
  bool MayInline(int64_t steps) { return (remaining_inline_steps_ -= steps) >= 0; }
  // How many analyses of `func` have started.
  uint32_t analysis_count(FuncIndex func) const { return funcs_[func].analyses; }
  // A function that has been analysed too often stops relying on the index's facts.
  bool ExceedsAnalysisLimit(FuncIndex func) const { return analysis_count(func) > kMaxAnalyses; }

 private:
  static constexpr uint32_t kMaxAnalyses = 16;

  struct FuncState {
    Graph graph;
    StateTable states;
    uint32_t analyses = 0;
    bool is_active = false;
  };
  // One for each analysis in progress.
  struct Level {
    explicit Level(Analyzer& analyzer) : interp(analyzer) {}
    Interp interp;
    StateTable states;
  };

  Level& GetLevel(size_t depth);
  void AnalyzeWhileScheduled(FuncInfo& func);
  void AnalyzeOnce(FuncInfo& func);
  void AnalyzeAllScheduled();
  Type ResultOfCall(const FuncInfo& func, Type returned);
  void ExportClaims(const FuncInfo& func, FuncClaims& claims) const;

  // Indexes the library of `semantics` at its first use, and finds its well-known classes.
  Index& SelectLibrary(const Semantics& semantics);

  TypeContext types_;
  std::array<std::unique_ptr<Index>, 3> libraries_;  // Indexed by HhvmVersion.
  const Index* selected_library_ = nullptr;
  Index index_;
  ConstantFolder constant_folder_;
  Parser parser_;
  WellKnown well_known_;

  const Program* program_ = nullptr;
  Program* copy_ = nullptr;
  Claims* claims_ = nullptr;
  std::vector<FuncState> funcs_;  // Never shrinks.
  std::vector<std::unique_ptr<Level>> levels_;
  size_t depth_ = 0;
  int inline_depth_ = 0;
  int64_t remaining_inline_steps_ = 0;
};

}  // namespace hhfuzz::opt
