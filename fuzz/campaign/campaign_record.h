#pragma once

#include "fuzz/campaign/campaign.h"
#include "reports/store/records.h"

namespace hhfuzz {

// The store's record of a campaign that starts now.
CampaignRecord StartRecord(const CampaignOptions& options);
// Sets its totals, and adds them to its timeline if a point is due.
void UpdateRecord(const CampaignOptions& options, const CampaignState& state,
                  CampaignRecord& record);

}  // namespace hhfuzz
