#pragma once

#include <cstdint>
#include <string>

#include "bytecode/ir/program.h"
#include "fuzz/campaign/cases.h"
#include "fuzz/corpus/entry.h"
#include "generators/generator.h"
#include "generators/mutators/mutator.h"
#include "support/process/serialization.h"
#include "support/process/worker_status.h"

namespace hhfuzz {

// What the mutants of one group are made from.
struct MutationGroup {
  uint64_t number = 0;  // See CaseOptions::GetGroupNumber().
  Entry parent;
  std::string donor;  // A binary program.

  HH_SERIALIZABLE(number, parent, donor)
};

// Where a case came from. For a generated one, this is the command that prints it.
std::string DescribeOrigin(const CaseOptions& options, uint64_t index, const MutationGroup* group);

// No mutation adds code to a program of this size, unless the program is the user's.
uint64_t GetSizeLimit(const CaseOptions& options);

// Makes the program of a case, which depends only on the options, the index and the group.
class TestCaseBuilder {
 public:
  explicit TestCaseBuilder(const CaseOptions& options) : options_(options) {}

  // Generates it if `group` is null. It lasts until the next call.
  const Program& Make(uint64_t index, const MutationGroup* group, WorkerStatus& worker_status);

 private:
  void Decode(const MutationGroup& group);
  void Mutate(uint64_t seed, const Entry& parent);

  const CaseOptions& options_;
  Generator generator_;
  Program generated_ = Program::New();

  Mutator mutator_;
  MutationGroup decoded_;
  Program parent_;
  Program donor_;
  Program mutant_;
};

}  // namespace hhfuzz
