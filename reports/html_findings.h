#pragma once

#include <string>

#include "reports/report.h"

namespace hhfuzz {

// The part of the page that lists the findings, with its filter.
std::string HtmlFindings(const Report& report);

// A <code> element for a shell command.
std::string HtmlCommand(absl::string_view command);

}  // namespace hhfuzz
