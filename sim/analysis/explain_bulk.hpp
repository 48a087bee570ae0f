// A bulk copy has no lanes: it is explained by its rows in global memory, or by its box in shared memory.
#pragma once

#include "sim/analysis/explain.hpp"

namespace warpcast {

[[nodiscard]] Explanation explain_bulk_copy(const CapturedAccess& captured, const GpuModel& gpu);

}  // namespace warpcast
