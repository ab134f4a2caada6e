// The time that each stage takes for one generated program. Every benchmark cycles through the same
// programs, too many for the branch predictor to learn, so the stages add up to about WholeCase.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

#include "bytecode/verifier/verifier.h"
#include "evaluator/evaluator.h"
#include "generators/generator.h"
#include "optimizer/optimizer.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "oracle/oracle.h"

namespace hhfuzz {
namespace {

constexpr uint64_t kPrograms = 1000;
constexpr RunOptions kRunOptions = {.budgets = kFuzzingBudgets, .mask_unstable = true};

struct Sample {
  Program original = Program::New();
  Optimized optimized;
  uint64_t seed = 0;
};

// Times `stage` on one sample at a time. The samples are made first, outside the timing.
template <typename Stage>
void Measure(benchmark::State& state, Stage stage) {
  Generator generator;
  Optimizer optimizer;
  std::vector<Sample> samples(kPrograms);
  uint64_t instructions = 0;
  uint64_t next = 0;
  for (Sample& sample : samples) {
    sample.seed = next++;
    generator.FromSeed(sample.seed, {}, sample.original);
    optimizer.Run(sample.original, {}, sample.optimized);
    if (sample.optimized.failed_check) return state.SkipWithError("an optimizer check failed");
    instructions += CountInstructions(sample.original);
  }
  for ([[maybe_unused]] auto iteration : state) stage(samples[next++ % kPrograms]);
  state.counters["instructions"] = static_cast<double>(instructions) / kPrograms;
}

void Generate(benchmark::State& state) {
  Generator generator;
  Program program = Program::New();
  Measure(state, [&](const Sample& sample) { generator.FromSeed(sample.seed, {}, program); });
}

void VerifyOriginal(benchmark::State& state) {
  Measure(state, [](const Sample& sample) { benchmark::DoNotOptimize(Verify(sample.original)); });
}

void VerifyOptimized(benchmark::State& state) {
  Measure(state,
          [](const Sample& sample) { benchmark::DoNotOptimize(Verify(sample.optimized.program)); });
}

void Optimize(benchmark::State& state) {
  Optimizer optimizer;
  Optimized result;
  Measure(state, [&](const Sample& sample) {
    optimizer.Run(sample.original, {.export_claims = true}, result);
  });
}

void RunOriginal(benchmark::State& state) {
  Evaluator evaluator;
  Outcome outcome;
  Measure(state,
          [&](const Sample& sample) { evaluator.Run(sample.original, kRunOptions, outcome); });
}

void RunOptimized(benchmark::State& state) {
  Evaluator evaluator;
  Outcome outcome;
  Measure(state, [&](const Sample& sample) {
    evaluator.Run(sample.optimized.program, kRunOptions, outcome);
  });
}

// Claims last only until the optimizer's next run, so their cost is the difference of two of these.
void WholeCase(benchmark::State& state, bool claims) {
  Generator generator;
  Program program = Program::New();
  Oracle oracle(CreateBuiltinSubject());
  CheckResult result;
  WorkerStatus worker_status;
  const CheckOptions options = {.claims = claims};
  Measure(state, [&](const Sample& sample) {
    generator.FromSeed(sample.seed, {}, program);
    benchmark::DoNotOptimize(oracle.Check(program, options, worker_status, result));
  });
}

BENCHMARK(Generate)->Unit(benchmark::kMicrosecond);
BENCHMARK(VerifyOriginal)->Unit(benchmark::kMicrosecond);
BENCHMARK(Optimize)->Unit(benchmark::kMicrosecond);
BENCHMARK(RunOriginal)->Unit(benchmark::kMicrosecond);
BENCHMARK(VerifyOptimized)->Unit(benchmark::kMicrosecond);
BENCHMARK(RunOptimized)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(WholeCase, without_claims, false)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(WholeCase, with_claims, true)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace hhfuzz

BENCHMARK_MAIN();
