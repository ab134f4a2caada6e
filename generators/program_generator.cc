#include "generators/program_generator.h"

#include <algorithm>

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/initializers.h"

namespace hhfuzz::gen {
namespace {

// A large program is partitioned into functions of about this many instructions, which main()
// calls. This bounds the growth of values, and the code that one uncaught exception skips.
constexpr uint32_t kPartitionSize = 600;

void DrawOptions(DecisionSource& random, bool is_2026, RuntimeOptions& options) {
  const auto choose_level = [&](int32_t& option, uint32_t max_level) {
    if (random.DrawChance(35)) option = static_cast<int32_t>(random.DrawBetween(0, max_level));
  };
  const auto choose_flag = [&](bool& option) { option ^= random.DrawChance(25); };
  choose_level(options.check_prop_type_hints, 3);
  if (!is_2026) choose_level(options.enforce_generics_ub, 2);
  choose_level(options.forbid_dynamic_calls_to_func, 2);
  choose_level(options.forbid_dynamic_calls_to_cls_meth, 2);
  choose_level(options.forbid_dynamic_calls_to_inst_meth, 2);
  choose_level(options.forbid_dynamic_constructs, 2);
  choose_level(options.warn_on_too_many_arguments, 2);
  choose_flag(options.forbid_dynamic_calls_with_attr);
  choose_flag(is_2026 ? options.treat_case_types_as_mixed
                      : options.log_known_methods_as_dynamic_calls);
  choose_flag(options.class_string_hint_notices);
  choose_flag(options.raise_class_conversion_warning);
  choose_flag(options.raise_str_to_cls_conversion_warning);
  choose_flag(options.emit_cls_meth_pointers);
}

void ChooseOptions(GeneratorState& state) {
  DecisionSource& random = state.random;
  RuntimeOptions& options = state.program->options;
  DrawOptions(random, state.HasFeature(Feature::k2026Forms), options);
  // Boost the features whose behavior the chosen options affect.
  if (options.class_string_hint_notices || options.raise_class_conversion_warning) {
    state.BoostFeature(Feature::kClasses);
    state.bias.class_as_string_percent = random.PickOneOf({8U, 40U});
  }
  if (random.DrawChance(50)) state.BoostFeature(Feature::kDynamicNames);
}

// Under today's defaults, nothing runs after a call by name or a violated property hint.
void MaybeRelaxDefaultOptions(GeneratorState& state) {
  RuntimeOptions& options = state.program->options;
  if (state.ShouldUse(Feature::kDynamicNames, 50)) options.forbid_dynamic_calls_to_func = 0;
  if (state.ShouldUse(Feature::kInjectedErrors, 25)) options.check_prop_type_hints = 1;
}

void ChooseCoeffectLevels(DecisionSource& random, RuntimeOptions& options) {
  for (const char* name : {"pure", "rx", "zoned"}) {
    options.coeffect_enforcement_levels.emplace_back(name, random.DrawBetween(1, 2));
  }
}

// Assigns the units to modules. An internal function may be called only from its own module.
void ChooseModules(GeneratorState& state) {
  constexpr absl::string_view kModules[] = {"left", "right"};
  Program& program = *state.program;
  program.options.enforce_modules = static_cast<int32_t>(state.random.DrawBetween(1, 2));
  for (const absl::string_view name : kModules) {
    program.units.front().modules.push_back({.name = state.InternName(name), .lines = {1, 1}});
  }
  for (Unit& unit : program.units) unit.module = state.InternName(state.random.PickFrom(kModules));
}

void EmitInclude(Builder& b, StringId path) {
  b.EmitString(path);
  b.Emit(b.random.PickOneOf({Op::kIncl, Op::kInclOnce, Op::kReq, Op::kReqOnce, Op::kReqDoc}));
}

// Without repo mode, the definitions of a unit exist only after it is included.
void IncludeOtherUnits(Builder& b) {
  const std::vector<Unit>& units = b.state.program->units;
  for (size_t i = 1; i < units.size(); ++i) {
    EmitInclude(b, units[i].path);
    b.Emit(Op::kPopC);
  }
}

// Installs an error handler that throws for every error, or only for recoverable fatal errors such
// as a type-hint violation.
void InstallErrorHandler(Builder& main) {
  constexpr int kRecoverableError = 4096;
  GeneratorState& state = main.state;
  PendingFunc& func = state.pending_declarations.AddFunction(state.InternName("on_error"), 0);
  {
    Builder b(state, func, {}, &main);
    b.error_policy = ErrorPolicy::kNoErrors;
    func.params.resize(3);
    const LocalId level = b.AddHiddenLocal("level");
    const LocalId message = b.AddHiddenLocal("message");
    b.AddHiddenLocal("rest");
    func.params.back().is_variadic = true;
    // The handler can run arbitrary code during any instruction that raises a notice.
    AddWorkingVariables(b, 1, 1);
    if (b.random.DrawChance(20)) EmitStatement(b);
    if (b.random.DrawChance(60)) {
      const Label throws = b.CreateLabel();
      b.EmitInt(kRecoverableError);
      b.EmitLocal(Op::kCGetL2, level);
      b.Emit(Op::kSame);
      b.EmitJump(Op::kJmpNZ, throws);
      b.Emit(Op::kFalse, Op::kRetC);
      b.BindLabel(throws);
    }
    b.Emit(Op::kNewObjD).set_class_name(state.InternName("Exception"));
    b.Emit(Op::kDup, Op::kNullUninit);
    b.EmitLocal(Op::kCGetL, message);
    b.EmitCall(Op::kFCallCtor, {.argument_count = 1});
    b.Emit(Op::kPopC, Op::kThrow);
  }
  main.EmitFrame();
  main.Emit(Op::kResolveFunc).set_name(func.name);
  main.EmitLibraryCall("set_error_handler", 1);
  main.Emit(Op::kPopC);
  state.hint_errors_throw = true;
}

// Emits statements until the program has `limit` instructions. Most groups of statements get a
// handler, for exceptions that `may_throw` did not predict.
void EmitStatementsUntil(Builder& b, uint32_t limit) {
  GeneratorState& state = b.state;
  state.instruction_limit = limit;
  while (!state.is_over_budget()) {
    const Builder::Checkpoint start = b.GetCheckpoint();
    const uint32_t group_end = state.instruction_count + b.random.DrawBetween(30, 110);
    do {
      EmitStatement(b);
    } while (!state.is_over_budget() && state.instruction_count < group_end);
    if (!state.is_over_budget() && b.random.DrawChance(85)) EmitCatchAll(b, start);
  }
  EmitVariableDump(b, 4);
}

void EmitPartitionCall(Builder& main, uint32_t limit) {
  GeneratorState& state = main.state;
  const StringId name = state.names.MakeUniqueName(SymbolKind::kFunction);
  state.ChooseBias();
  {
    Builder b(state, state.pending_declarations.AddFunction(name, state.ChooseUnit()), {}, nullptr);
    AddWorkingVariables(b, 3, 7);
    EmitStatementsUntil(b, limit);
    b.Emit(Op::kNull, Op::kRetC);
  }
  const Builder::Checkpoint start = main.GetCheckpoint();
  main.EmitFrame();
  main.EmitCall(Op::kFCallFuncD, {}).set_name(name);
  main.Emit(Op::kPopC);
  EmitCatchAll(main, start);
}

// Emits the end of main(). Fatal errors are allowed here, because they skip no later code.
void EmitEpilogue(Builder& b) {
  GeneratorState& state = b.state;
  if (state.ShouldUse(Feature::kInjectedErrors, 65)) {
    b.error_policy = ErrorPolicy::kAllowFatal;
    b.catch_percent = 60;
    state.instruction_limit = state.instruction_count + 18;
    while (!state.is_over_budget()) EmitStatement(b);
  }
  if (state.ShouldUse(Feature::kUnits, 15)) {
    EmitVarDump(b, [&] {
      EmitInclude(b, b.random.DrawChance(60) ? state.GetUnitPath(GeneratorState::kMaxUsedUnits)
                                             : state.program->units.back().path);
    });
  }
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 2) {
    PushNewValue(b, kString);
    const FatalOp op = b.random.PickEnumUpTo(FatalOp::kRuntimeOmitFrame);
    b.Emit(Op::kFatal).set_subop(op);
  } else if (selector < 4) {
    PushLeaf(b, kScalar);
    b.Emit(Op::kExit);
  } else {
    b.Emit(Op::kNull, Op::kRetC);
  }
}

void GenerateMain(GeneratorState& state, uint32_t size) {
  PendingFunc& func = state.pending_declarations.AddFunction(state.InternName("main"), 0);
  func.user_attributes.push_back(MakeAttribute(state, "__EntryPoint"));
  func.flags.set(FuncFlag::kAsync, state.ShouldUse(Feature::kAsync, 50));
  FunctionInfo func_info = {.flags = func.flags, .result = kNull};
  Builder b(state, func, {}, nullptr);
  b.func_info = &func_info;
  AddWorkingVariables(b, 3, 7);
  IncludeOtherUnits(b);
  if (state.HasFeature(Feature::kErrorHandler)) InstallErrorHandler(b);
  while (size > state.instruction_count + 2 * kPartitionSize)
    EmitPartitionCall(b, state.instruction_count + kPartitionSize);
  EmitStatementsUntil(b, size);
  EmitEpilogue(b);
}

}  // namespace

void GenerateProgram(GeneratorState& state, Features features, uint32_t size, Program& program) {
  state.Start(program, features, size);
  if (state.HasFeature(Feature::kOptions)) {
    ChooseOptions(state);
  } else if (state.HasFeature(Feature::k2026Forms)) {
    MaybeRelaxDefaultOptions(state);
  }
  if (state.HasFeature(Feature::kCoeffects)) ChooseCoeffectLevels(state.random, program.options);
  if (state.HasFeature(Feature::kModules) || state.ShouldUse(Feature::kUnits, 20))
    ChooseModules(state);
  GenerateMain(state, size);
  DefineInitializers(state);
  if (state.ShouldUse(Feature::kUnits, 40))
    DeclareUnusedClasses(state, state.GetUnitPath(GeneratorState::kMaxUsedUnits));
  state.pending_declarations.Finish(program);
}

}  // namespace hhfuzz::gen
