// The result of `explain`, as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "sim/report/report.hpp"
#include "sim/report/warp_report.hpp"

namespace warpcast::report {

[[nodiscard]] std::string warp_text(const WarpReport& report);
[[nodiscard]] std::string warp_json(const WarpReport& report);

}  // namespace warpcast::report
