#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace hhfuzz {

struct PlotPoint {
  double seconds = 0;
  double value = 0;
};
using PlotSeries = std::vector<PlotPoint>;

// An HTML figure with a line over time for each series; the Nth has the class "series-N". Empty if
// no value is above zero. `ceiling`, if not zero, is drawn as the most that could be reached.
std::string PlotFigure(absl::string_view title, const std::vector<PlotSeries>& series,
                       double ceiling = 0);

}  // namespace hhfuzz
