#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "fuzz/campaign/campaign.h"

namespace hhfuzz {

// Shows a campaign's worker_status on standard error: one line that is redrawn on a terminal, and a
// plain line now and then in a log.
class CampaignDisplay : public CampaignListener {
 public:
  CampaignDisplay();

  // From then on, SIGINT and SIGTERM end the campaign instead of the process.
  void Start(const CampaignOptions& options);
  void EraseStatusLine() const;

  bool OnProgress(const CampaignState& state) override;
  void OnFinding(const TrackedFinding& finding) override;
  void OnSkippedFile(absl::string_view problem) override;
  void OnNote(absl::string_view note) override;

 private:
  bool is_terminal_;
  absl::Duration elapsed_;
  absl::Duration next_update_;
  uint64_t skipped_files_ = 0;
};

// For standard output, at the end.
std::string SummarizeCampaign(const CampaignOptions& options, const CampaignState& state);
void PrintCampaignAsJson(const CampaignOptions& options, const CampaignState& state);

}  // namespace hhfuzz
