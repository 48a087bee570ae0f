// The result of `explain`, as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/report/report.hpp"
#include "cli/report/warp_report.hpp"

namespace warpcast::cli {

struct WarpReport {
  std::string name;
  std::vector<GpuLabel> gpus;
  std::vector<SiteExplanation> sites;
};

[[nodiscard]] std::string warp_text(const WarpReport& report);
[[nodiscard]] std::string warp_json(const WarpReport& report);

}  // namespace warpcast::cli
