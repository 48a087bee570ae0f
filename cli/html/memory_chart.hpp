// Memory spaces, the units that serve them, and the traffic between.
#pragma once

#include <string>

#include "cli/report/report.hpp"

namespace warpcast::cli {

// Empty for a kernel that touches no memory.
[[nodiscard]] std::string memory_chart(const CaseReport& one);

}  // namespace warpcast::cli
