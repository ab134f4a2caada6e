#include "fuzz/corpus/distill_files.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "bytecode/formats.h"
#include "bytecode/program_files.h"
#include "fuzz/corpus/corpus_files.h"
#include "fuzz/corpus/corpus_loader.h"
#include "fuzz/corpus/distill.h"
#include "fuzz/feedback/feature_set.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

namespace fs = std::filesystem;

// A feature's number is a hash, unless it is a rule's. So opcodes are added in their own right.
void SelectFeatures(const DistillOptions& options, const OpcodeSet& opcodes, Candidate& candidate) {
  if (options.rules_only) {
    std::erase_if(candidate.features, [](uint32_t feature) { return feature >= RuleSet().size(); });
  }
  for (uint32_t op = 0; op < opcodes.size(); ++op) {
    if (opcodes[op]) candidate.features.push_back(kFeatureCount + op);
  }
}

// Empty if `path` no longer exists.
fs::path GetRealPath(const std::string& path) {
  std::error_code error;
  return fs::canonical(path, error);
}

bool IsBelow(const fs::path& path, const fs::path& directory) {
  return !directory.empty() && std::ranges::mismatch(directory, path).in1 == directory.end();
}

// Returns the file that holds `entry` in the output directory.
absl::StatusOr<std::string> SaveEntry(const DistillOptions& options, const Entry& entry) {
  // To copy a file and then prune it would only lose its name and comments.
  if (options.prunes && IsBelow(GetRealPath(entry.name), GetRealPath(options.output_directory)))
    return entry.name;
  std::string bytes = entry.bytes;
  if (options.writes_listings) {
    HH_VALUE_OR_RETURN(program, LoadProgram(entry.name, entry.bytes));
    bytes = PrintProgram(program);
  }
  const absl::string_view extension = options.writes_listings ? ".hhas" : "";
  HH_RETURN_IF_ERROR(SaveCorpusFile(options.output_directory, bytes, extension).status());
  return GetCorpusPath(options.output_directory, bytes, extension);
}

// Returns how many files it deleted. `retained` holds real paths.
absl::StatusOr<uint64_t> PruneFiles(const DistillOptions& options,
                                    absl::Span<const Candidate> candidates,
                                    std::set<fs::path> retained) {
  HH_VALUE_OR_RETURN(files, ListCorpusFiles({options.output_directory}));
  for (const std::string& file : files) {
    HH_VALUE_OR_RETURN(companions, ListCompanionFiles(file, {}));
    if (!companions.empty()) retained.insert(GetRealPath(file));
    for (const std::string& companion : companions) retained.insert(GetRealPath(companion));
  }
  const fs::path directory = GetRealPath(options.output_directory);
  uint64_t count = 0;
  for (const Candidate& candidate : candidates) {
    const fs::path path = GetRealPath(candidate.entry.name);
    std::error_code error;  // A file that cannot be deleted is only redundant.
    if (IsBelow(path, directory) && !retained.contains(path) && fs::remove(path, error)) ++count;
  }
  return count;
}

}  // namespace

absl::StatusOr<DistillResult> DistillFiles(
    const DistillOptions& options, const CheckEnvironment& environment,
    absl::FunctionRef<void(absl::string_view problem)> on_skipped) {
  HH_VALUE_OR_RETURN(files, ListCorpusFiles(options.paths));
  DistillResult result;
  std::vector<Candidate> candidates;
  const auto add = [&](LoadedFile file) {
    if (file.candidate) {
      SelectFeatures(options, file.stats.opcodes, *file.candidate);
      candidates.push_back(*std::move(file.candidate));
      result.stats.Add(file.stats);
    } else {
      ++(file.finding ? result.failed_count : result.skipped_count);
      on_skipped(file.problem);
    }
    return true;
  };
  HH_RETURN_IF_ERROR(LoadCorpusFiles(files, {.environment = environment}, add));
  result.program_count = candidates.size();

  HH_RETURN_IF_ERROR(CreateDirectories(options.output_directory));
  FeatureSet reached;
  std::set<fs::path> kept_paths;
  for (const size_t index : Distill(candidates)) {
    HH_VALUE_OR_RETURN(path, SaveEntry(options, candidates[index].entry));
    kept_paths.insert(GetRealPath(path));
    ++result.kept_count;
    for (const uint32_t feature : candidates[index].features)
      result.feature_count += reached.Insert(feature) ? 1 : 0;
  }
  if (!options.prunes) return result;
  HH_VALUE_OR_RETURN(pruned_count, PruneFiles(options, candidates, std::move(kept_paths)));
  result.pruned_count = pruned_count;
  return result;
}

}  // namespace hhfuzz
