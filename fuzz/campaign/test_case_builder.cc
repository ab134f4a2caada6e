#include "fuzz/campaign/test_case_builder.h"

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace {

// How much a parent that is over the size limit may still grow. Such a mutant is not kept.
constexpr uint64_t kMaxGrowth = 64;

}  // namespace

std::string DescribeOrigin(const CaseOptions& options, uint64_t index, const MutationGroup* group) {
  if (group != nullptr) {
    return absl::StrCat("case ", options.GetCaseNumber(index), " of seed ", options.seed,
                        ", a mutant of ", group->parent.name);
  }
  std::string origin =
      absl::StrCat("gen --seed ", options.seed, " --case ", options.GetCaseNumber(index));
  if (options.generator.size != GeneratorOptions().size) {
    absl::StrAppend(&origin, " --size ", options.generator.size);
  }
  if (!options.generator.swarm) origin += " --without swarm";
  if (options.generator.only_4165) {
    origin += " --to 4.165";
  } else if (options.generator.single_unit) {
    origin += " --to 2026";
  } else if (options.capabilities().links_batch) {
    origin += " --to 2026 --several-units";
  } else if (const Semantics* semantics = options.generator.semantics) {
    absl::StrAppend(&origin, " --semantics ", GetVersionName(semantics->version));
  }
  return origin;
}

uint64_t GetSizeLimit(const CaseOptions& options) {
  return 200 + 2 * uint64_t{options.generator.size};
}

const Program& TestCaseBuilder::Make(uint64_t index, const MutationGroup* group,
                                     WorkerStatus& worker_status) {
  worker_status.StartItem(index);
  const uint64_t seed = DeriveSeed(options_.seed, options_.GetCaseNumber(index));
  if (group == nullptr) {
    worker_status.Enter(Stage::kGenerator);
    generator_.FromSeed(seed, options_.generator, generated_);
    return generated_;
  }
  if (decoded_.parent.bytes != group->parent.bytes || decoded_.donor != group->donor) {
    worker_status.Enter(Stage::kReader);
    Decode(*group);
  }
  worker_status.Enter(Stage::kGenerator);
  Mutate(seed, group->parent);
  return mutant_;
}

void TestCaseBuilder::Decode(const MutationGroup& group) {
  decoded_ = group;
  // These were encoded from verified programs. A failure ends the worker, and so is a finding.
  parent_ = LoadProgram(group.parent.name, group.parent.bytes).value();
  donor_ = LoadProgram("donor", group.donor).value();
  // The oracle shares a mutant's pool until its next check, so that pool keeps its base alive.
  mutant_.pool.reset(new Pool(parent_.pool.get()),
                     [base = parent_.pool](Pool* top) { delete top; });
}

void TestCaseBuilder::Mutate(uint64_t seed, const Entry& parent) {
  mutant_.pool->Reset();
  mutant_.units = parent_.units;
  mutant_.options = parent_.options;
  mutant_.semantics = parent_.semantics;
  MutatorOptions options = {.target_sites = parent.target_sites,
                            .max_size = static_cast<uint32_t>(
                                std::max(GetSizeLimit(options_), parent.instructions + kMaxGrowth)),
                            .only_4165 = options_.generator.only_4165};
  // Each further round is half as likely as the one before.
  Random random(~seed);
  do {
    mutator_.Mutate(random.Next(), &donor_, mutant_, options);
    options.target_sites = {};  // The code has moved.
  } while (random.Below(parent.target_sites.empty() ? 2 : 4) == 0);
}

}  // namespace hhfuzz
