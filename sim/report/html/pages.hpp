// Each result as one HTML file that works offline.
#pragma once

#include <string>

#include "sim/report/report.hpp"
#include "sim/sweep/result.hpp"

namespace warpcast::report {

[[nodiscard]] std::string prediction_page(const Report& report);
[[nodiscard]] std::string explanation_page(const WarpReport& report);
[[nodiscard]] std::string sweep_page(const Sweep& sweep);

}  // namespace warpcast::report
