#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "reports/store/records.h"

namespace hhfuzz {

using Json = nlohmann::ordered_json;

// Indented, with a final line feed. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(const Json& document);

Json TextOrNull(absl::string_view text);
Json ToJson(const std::vector<Signature>& signatures);
Json ToJson(const FindingSummary& finding);
Json ToJson(const StoredFinding& finding);

}  // namespace hhfuzz
