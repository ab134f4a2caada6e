#include "optimizer/interp/analyzer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/recording.h"

namespace hhfuzz::opt {
namespace {

// The limits on analyses, on visits to a block and on types keep real work far below this.
constexpr int64_t kBaseFuel = 200'000;
constexpr int64_t kFuelPerInstr = 4'000;

constexpr size_t kMaxAnalysisDepth = 32;
constexpr int kMaxInlineDepth = 6;
constexpr int64_t kBaseInlineSteps = 300;
// Refunded for each call that folds, so that many calls in one function do not exhaust the budget.
constexpr int64_t kRefundedInlineSteps = 200;

}  // namespace

Analyzer::Analyzer() = default;

Index& Analyzer::SelectLibrary(const Semantics& semantics) {
  std::unique_ptr<Index>& library = libraries_[static_cast<size_t>(semantics.version)];
  if (library == nullptr) {
    library = std::make_unique<Index>();
    types_.Reset({}, kBaseFuel);
    library->BuildLibrary(types_, semantics);
  }
  if (std::exchange(selected_library_, library.get()) == library.get()) return *library;
  const auto instances = [&](absl::string_view name) {
    const ClassInfo* cls = library->FindClass(name);
    return cls != nullptr ? Type::SubclassOf(kObj, *cls) : kObj;
  };
  types_.awaitable = library->FindClass("HH\\Awaitable");
  well_known_.throwable = instances("Throwable");
  well_known_.closure = instances("Closure");
  well_known_.generator = instances("Generator");
  well_known_.async_generator = instances("HH\\AsyncGenerator");
  for (size_t i = 0; i < well_known_.collections.size(); ++i) {
    well_known_.collections[i] =
        instances(absl::StrCat("HH\\", SubopNames(Imm::kCollectionType)[i]));
  }
  return *library;
}

void Analyzer::Load(const Program& program, Program& copy, const FaultSet& faults) {
  program_ = &program;
  copy_ = &copy;
  depth_ = 0;
  inline_depth_ = 0;
  const auto size = static_cast<int64_t>(CountInstructions(program));
  Index& library = SelectLibrary(*program.semantics);
  types_.Reset(faults, kBaseFuel + kFuelPerInstr * size);
  constant_folder_.Start(program, *program.pool);
  index_.Build(types_, program, library);
  if (funcs_.size() < index_.funcs().size()) funcs_.resize(index_.funcs().size());
  auto state = funcs_.begin();
  ForEachFunc(copy, [&](Unit&, Class*, Func& func) {
    parser_.Parse(*program.pool, func, state->graph);
    state->analyses = 0;
    state->is_active = false;
    ++state;
  });
}

void Analyzer::Analyze(Claims* claims) {
  claims_ = claims;
  if (claims != nullptr) claims->Reserve(index_.funcs().size());
  // Methods go first, so that properties have stable types before most callers see a getter's type.
  for (const bool methods : {true, false}) {
    for (const FuncInfo& func : index_.funcs()) {
      const bool is_method = func.cls != nullptr && !func.cls->is_closure;
      if (is_method == methods && funcs_[func.number].analyses == 0) {
        index_.dependencies().ScheduleAnalysis(func.number);
      }
    }
    AnalyzeAllScheduled();
  }
  index_.dependencies().Freeze();
  if (claims == nullptr) return;
  for (const FuncInfo& func : index_.funcs()) ExportClaims(func, claims->mutable_of(func.number));
  for (const PropInfo& property : index_.properties()) {
    claims->AddProperty(
        {property.cls->decl, &pool().string(property.decl->name), property.contents.type});
  }
  claims->SortProperties();
}

void Analyzer::AnalyzeAllScheduled() {
  Dependencies& dependencies = index_.dependencies();
  for (FuncIndex func = dependencies.PopScheduled(); func != Dependencies::kNoFunc;
       func = dependencies.PopScheduled()) {
    AnalyzeWhileScheduled(index_.funcs()[func]);
  }
}

Analyzer::Level& Analyzer::GetLevel(size_t depth) {
  if (depth == levels_.size()) levels_.push_back(std::make_unique<Level>(*this));
  return *levels_[depth];
}

void Analyzer::AnalyzeWhileScheduled(FuncInfo& func) {
  FuncState& state = funcs_[func.number];
  const int inline_depth = std::exchange(inline_depth_, 0);
  const int64_t inline_steps = remaining_inline_steps_;
  state.is_active = true;
  while (index_.dependencies().is_scheduled(func.number)) {
    index_.dependencies().ClearScheduled(func.number);
    // A function past the analysis limit reads no fact, so only its earlier reads can schedule it.
    if (!ExceedsAnalysisLimit(func.number)) AnalyzeOnce(func);
  }
  state.is_active = false;
  inline_depth_ = inline_depth;
  remaining_inline_steps_ = inline_steps;
}

void Analyzer::AnalyzeOnce(FuncInfo& func) {
  FuncState& state = funcs_[func.number];
  ++state.analyses;
  remaining_inline_steps_ = kBaseInlineSteps + 2 * static_cast<int64_t>(state.graph.nodes.size());
  FuncClaims* claims = claims_ != nullptr ? &claims_->mutable_of(func.number) : nullptr;
  if (claims != nullptr) {
    claims->sites.assign(func.decl->code.size(), {});
    claims->claims.clear();
  }
  Interp& interp = GetLevel(depth_++).interp;
  interp.Start(Mode::kAnalyze, func, state.graph, state.states, func.number, claims);
  const Outcome outcome = interp.RunToFixpoint().value_or(Outcome{kInitCell});
  --depth_;
  const std::vector<Node>& nodes = state.graph.nodes;
  if (func.is_plain_initializer &&
      std::ranges::any_of(nodes, [](const Node& node) { return node.may_throw; })) {
    index_.MarkInitializerSideEffects(*func.cls);
  }
  index_.dependencies().Grow(types_, func.returned, ResultOfCall(func, outcome.type),
                             interp.body_has_effects() || func.has(FuncFlag::kAsync));
}

Type Analyzer::ResultOfCall(const FuncInfo& func, Type returned) {
  if (func.has(FuncFlag::kGenerator)) {
    return func.has(FuncFlag::kAsync) ? well_known_.async_generator : well_known_.generator;
  }
  // An async function that throws gives an awaitable all the same.
  return func.has(FuncFlag::kAsync) ? Union(types_, returned, MakeAwaitable(types_, kBottom))
                                    : returned;
}

Outcome Analyzer::GetSummary(Interp& caller, FuncInfo& callee) {
  if (!caller.is_frozen()) {
    if (ExceedsAnalysisLimit(caller.reader())) return {kInitCell};
    const FuncState& state = funcs_[callee.number];
    if (state.analyses == 0) index_.dependencies().ScheduleAnalysis(callee.number);
    if (!state.is_active && depth_ < kMaxAnalysisDepth) AnalyzeWhileScheduled(callee);
  }
  const Type type = caller.Read(callee.returned);
  // Recursion counts as an effect, since it may overflow the stack.
  const bool is_recursive = type.empty() && funcs_[callee.number].is_active;
  return {type, !callee.returned.has_effects && !is_recursive};
}

std::optional<Outcome> Analyzer::GetSummaryForCall(Interp& caller, FuncInfo& callee,
                                                   const CallContext& call) {
  if (HH_FAULT(types_.faults, FoldFailureBlocksWholeBlock)) {
    return seeded::AnalyzeCallOrReuseFailedFold(caller, callee, call);
  }
  return AnalyzeCall(caller, callee, call);
}

std::optional<Outcome> Analyzer::AnalyzeCall(Interp& caller, FuncInfo& callee,
                                             const CallContext& call) {
  if (caller.is_frozen() || inline_depth_ == kMaxInlineDepth || depth_ >= kMaxAnalysisDepth ||
      remaining_inline_steps_ <= 0 || callee.has(FuncFlag::kGenerator)) {
    return std::nullopt;
  }
  Graph& graph = funcs_[callee.number].graph;
  // Setting up costs a little for each block, run or not.
  if (!MayInline(static_cast<int64_t>(graph.blocks.size() / 16))) return std::nullopt;
  const int64_t steps_before = remaining_inline_steps_;
  Level& level = GetLevel(depth_++);
  ++inline_depth_;
  std::optional<FuncInfo> as_used;
  if (call.user != nullptr) as_used.emplace(callee).scope = {call.user};
  level.interp.Start(Mode::kInline, as_used.has_value() ? *as_used : callee, graph, level.states,
                     caller.reader());
  std::optional<Outcome> outcome = level.interp.RunToFixpoint(&call);
  --inline_depth_;
  --depth_;
  if (inline_depth_ == 0 && outcome.has_value() && outcome->is_safe && outcome->type.IsConstant()) {
    remaining_inline_steps_ =
        std::min(steps_before, remaining_inline_steps_ + kRefundedInlineSteps);
  }
  if (outcome.has_value() && callee.has(FuncFlag::kAsync)) {
    outcome = Outcome{ResultOfCall(callee, outcome->type)};
  }
  return outcome;
}

Property& Analyzer::GetOutputProperty(const ClassInfo& cls, const Property& property) {
  Unit& unit = copy_->units[cls.unit - program_->units.data()];
  Class& decl = unit.classes[cls.decl - cls.unit->classes.data()];
  return decl.properties[&property - cls.decl->properties.data()];
}

Interp& Analyzer::StartFrozenInterp(FuncIndex func, Mode mode) {
  Interp& interp = GetLevel(0).interp;
  interp.Start(mode, index_.funcs()[func], funcs_[func].graph, funcs_[func].states, func);
  return interp;
}

void Analyzer::ExportClaims(const FuncInfo& func, FuncClaims& claims) const {
  const FuncState& state = funcs_[func.number];
  claims.returned = func.returned.type;
  claims.effect_free = !func.returned.has_effects;
  for (BlockId id = 0; id < state.graph.blocks.size(); ++id) {
    Site& site = claims.sites[state.graph.blocks[id].origin];
    site.starts_block = true;
    site.reachable = state.states.is_reached(id);
    if (!site.reachable) continue;
    site.first_claim = static_cast<uint32_t>(claims.claims.size());
    uint32_t index = 0;
    for (const Local& local : state.states.locals(id))
      claims.AddLocal(index++, local.type, local.next_equal);
    index = 0;
    for (const Slot& slot : state.states.stack(id)) {
      claims.AddCell(index, slot.type);
      ClaimSource(claims, index++, slot.source.local);
    }
    site.claim_count = static_cast<uint32_t>(claims.claims.size()) - site.first_claim;
  }
}

}  // namespace hhfuzz::opt
