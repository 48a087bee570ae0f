// `stale-texture-read`: incoherent loads of memory that the same launch writes.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "sim/core/prediction.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct Hazard {
  std::uint64_t launch = 0;  // the first in which it happens
  Finding finding;
};

struct StaleReadSearch {
  std::set<std::uint64_t> launches;
  bool each_launch_apart = false;
  std::function<void(double fraction)> progress;
};

// Runs the workload twice: for the bytes that each launch writes, then for the reads of them.
[[nodiscard]] std::vector<Hazard> find_stale_reads(Workload& workload, const StaleReadSearch& search);

}  // namespace warpcast
