// Each result as one HTML file that works offline.
#pragma once

#include <string>

#include "sim/report/comparison.hpp"
#include "sim/sweep/result.hpp"

namespace warpcast::report {

[[nodiscard]] std::string prediction_page(const Report& report);
[[nodiscard]] std::string explanation_page(const WarpReport& report);
[[nodiscard]] std::string comparison_page(const Comparison& comparison);
[[nodiscard]] std::string sweep_page(const Sweep& sweep, const std::vector<std::string>& plotted);

// A part of a page.
[[nodiscard]] std::string findings_html(const std::vector<Finding>& findings);

// The page's curves alone, as one SVG file.
[[nodiscard]] std::string sweep_picture(const Sweep& sweep, const std::vector<std::string>& plotted);

}  // namespace warpcast::report
