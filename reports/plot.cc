#include "reports/plot.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr int kWidth = 380;
constexpr int kHeight = 210;
constexpr double kLeft = 42;
constexpr double kRight = kWidth - 22;
constexpr double kTop = 14;
constexpr double kBottom = kHeight - 26;
constexpr double kMaxSteps = 5;

// The least of 1, 2, 5, 10, 20 and so on that spans `range` in kMaxSteps.
double RoundStep(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / kMaxSteps)));
  for (const double factor : {1, 2, 5}) {
    if (power * factor * kMaxSteps >= range) return power * factor;
  }
  return power * 10;
}

struct Axis {
  double end;
  double from;  // In the picture.
  double to;

  double Place(double value) const {
    return from + (to - from) * std::clamp(value / end, 0.0, 1.0);
  }
};

std::string Abbreviated(double value) {
  if (value >= 1e6) return absl::StrCat(value / 1e6, "M");
  return value >= 1e3 ? absl::StrCat(value / 1e3, "k") : absl::StrCat(value);
}

std::string Whole(double value) { return FormatNumber(std::llround(std::clamp(value, 0.0, 1e18))); }

Axis DrawValueAxis(double highest, std::string& svg) {
  const double step = std::max(1.0, RoundStep(highest));
  const int steps = static_cast<int>(std::ceil(highest / step));
  const Axis axis = {step * steps, kBottom, kTop};
  for (int i = 0; i <= steps; ++i) {
    const double y = axis.Place(step * i);
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%g %.1fH%g"/><text x="%g" y="%.1f" text-anchor="end">%s</text>)",
        kLeft, y, kRight, kLeft - 6, y + 4, Abbreviated(step * i));
  }
  return axis;
}

Axis DrawTimeAxis(double seconds, std::string& svg) {
  std::pair<double, const char*> unit = {1, "s"};
  if (seconds > 180) unit = {60, "min"};
  if (seconds > 3 * 3600) unit = {3600, "h"};
  const double step = RoundStep(seconds / unit.first);
  const Axis axis = {seconds, kLeft, kRight};
  for (int i = 0; step * i * unit.first <= seconds; ++i) {
    const double x = axis.Place(step * i * unit.first);
    absl::StrAppendFormat(&svg,
                          R"(<path class="grid" d="M%.1f %gv5"/>)"
                          R"(<text x="%.1f" y="%g" text-anchor="middle">%g %s</text>)",
                          x, kBottom, x, kBottom + 18, step * i, unit.second);
  }
  return axis;
}

void DrawSeries(const PlotSeries& points, size_t index, const Axis& x, const Axis& y,
                std::string& svg) {
  if (points.empty()) return;
  absl::StrAppend(&svg, "<g class=\"series-", index, "\"><polyline points=\"");
  for (const PlotPoint& point : points) {
    absl::StrAppendFormat(&svg, "%.1f,%.1f ", x.Place(point.seconds), y.Place(point.value));
  }
  const PlotPoint& last = points.back();
  absl::StrAppendFormat(
      &svg, R"("/><circle cx="%.1f" cy="%.1f" r="3"><title>%s after %s</title></circle></g>)",
      x.Place(last.seconds), y.Place(last.value), Whole(last.value),
      FormatElapsedTime(absl::Seconds(last.seconds)));
}

}  // namespace

std::string PlotFigure(absl::string_view title, const std::vector<PlotSeries>& series,
                       double ceiling) {
  PlotPoint most;
  for (const PlotSeries& points : series) {
    for (const PlotPoint& point : points) {
      most = {std::max(most.seconds, point.seconds), std::max(most.value, point.value)};
    }
  }
  if (most.seconds == 0 || most.value == 0) return "";

  std::string svg;
  const Axis y = DrawValueAxis(std::max(most.value, ceiling), svg);
  const Axis x = DrawTimeAxis(most.seconds, svg);
  if (ceiling > 0) {
    absl::StrAppendFormat(&svg,
                          R"(<path class="ceiling" d="M%g %.1fH%g"/>)"
                          R"(<text x="%g" y="%.1f" text-anchor="end">all %s</text>)",
                          kLeft, y.Place(ceiling), kRight, kRight, y.Place(ceiling) - 4,
                          Whole(ceiling));
  }
  // The first is drawn on top.
  for (size_t i = series.size(); i-- > 0;) DrawSeries(series[i], i, x, y, svg);
  return absl::StrFormat(
      R"(<figure><figcaption>%s</figcaption><svg viewBox="0 0 %d %d" role="img" )"
      R"(aria-label="%s, over %s: at most %s">%s</svg></figure>)",
      title, kWidth, kHeight, title, FormatElapsedTime(absl::Seconds(most.seconds)),
      Whole(most.value), svg);
}

}  // namespace hhfuzz
