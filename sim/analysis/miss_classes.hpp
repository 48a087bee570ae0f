// Classing first-level misses by watching a simulation.
#pragma once

#include <vector>

#include "sim/analysis/cache_report.hpp"
#include "sim/run/simulate.hpp"

namespace warpcast {

// Simulates again, without sampling. One report, or one a launch where the workload reports each; a very long run is
// cut short, and its later launches have none.
[[nodiscard]] std::vector<CacheReport> classify_misses(Workload& workload, const GpuModel& gpu,
                                                       SimulationOptions options);

}  // namespace warpcast
