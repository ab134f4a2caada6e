#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "fuzz/campaign/campaign_stats.h"
#include "fuzz/campaign/cases.h"
#include "triage/pipeline.h"

namespace hhfuzz {

struct CampaignOptions {
  CaseOptions cases;
  // The search ends at the first limit that it meets. The cases are those of all shards together.
  std::optional<uint64_t> case_limit;
  std::optional<absl::Duration> time_limit;

  std::vector<std::string> corpus_files;        // To start from.
  std::optional<std::string> corpus_directory;  // Where new entries are saved.
  bool reduce = true;
  std::string flags;  // As CampaignRecord::options.
};

// When a finding was first seen: the time since the campaign began, and the cases checked by the
// end of that batch. It is at case zero if a stored program or a file of the corpus shows it.
struct FirstOccurrence {
  absl::Duration elapsed;
  uint64_t cases = 0;
};

struct CorpusCounts {
  uint64_t loaded = 0;
  uint64_t skipped = 0;
  uint64_t kept = 0;  // Cases that reached a new feature.
  uint64_t saved = 0;
  uint64_t features = 0;
};

enum class Phase : uint8_t { kReplaying, kLoading, kSearching, kReducing };

struct CampaignState {
  Phase phase = Phase::kReplaying;
  CampaignStats stats;
  absl::Duration elapsed;
  CorpusCounts corpus;
  const TriageResult* triage = nullptr;            // That of the campaign's pipeline.
  std::vector<FirstOccurrence> first_occurrences;  // For each of its findings.
  absl::Status error;  // Why the campaign ended early: the harness or the store failed.
};

class CampaignListener : public TriageListener {
 public:
  // Called many times a second. Returning false ends the campaign.
  virtual bool OnProgress(const CampaignState& state) = 0;
  virtual void OnSkippedFile(absl::string_view problem) = 0;
};

// Replays the stored findings, loads the corpus, and then checks generated and mutated programs and
// reduces what fails, all in worker processes. Only the calling process touches the store. With the
// same options, corpus and store, and no time limit, all but the times is the same for any number
// of workers.
CampaignState RunCampaign(const CampaignOptions& options, TriagePipeline& pipeline,
                          CampaignListener& listener);

// Why a campaign that saw no new bug did too little to pass. Empty if it did real work.
std::string ExplainInconclusiveCampaign(const CampaignOptions& options, const CampaignState& state);

}  // namespace hhfuzz
