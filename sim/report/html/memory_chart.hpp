// Memory spaces, the units that serve them, and the traffic between.
#pragma once

#include <string>

#include "sim/report/report.hpp"

namespace warpcast::report {

// Empty for a kernel that touches no memory.
[[nodiscard]] std::string memory_chart(const CaseReport& one);

}  // namespace warpcast::report
