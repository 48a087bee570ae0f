// The order in which a launch's blocks run.
#pragma once

#include <memory>

#include "traces/exec/run/instance.hpp"

namespace warpcast::exec {

// From here on a warp is suspected of an endless loop, if the grid is large enough for that to take long to show.
inline constexpr std::uint64_t long_warp_instructions = 1 << 12, fewest_blocks_to_scout = 4;

// What BlockStream::next() does for a block that has nothing more.
bool finish_all(std::vector<WarpTrace>& warps);

class Schedule {
 public:
  virtual ~Schedule() = default;
  [[nodiscard]] virtual std::unique_ptr<BlockStream> open(std::uint64_t block) = 0;
};

// For blocks that cannot affect one another: each runs when it is pulled, on the thread that pulls.
[[nodiscard]] std::unique_ptr<Schedule> on_demand(const Instance& instance);
// The same for clusters, whose blocks run together.
[[nodiscard]] std::unique_ptr<Schedule> by_cluster(const Instance& instance);

// For blocks that can: they run in one fixed order whatever is pulled, and what is not yet wanted is kept.
class FixedSchedule : public Schedule {
 public:
  // Runs whatever has not run, and keeps no more traces.
  virtual void complete() = 0;
};

[[nodiscard]] std::unique_ptr<FixedSchedule> in_fixed_order(const Instance& instance);
// Only these blocks, which are whole clusters.
[[nodiscard]] std::unique_ptr<FixedSchedule> in_fixed_order(const Instance& instance, std::uint64_t first,
                                                            std::uint64_t end);
// Only the cluster that starts with this block, isolated from the others.
[[nodiscard]] std::unique_ptr<Schedule> one_cluster_in_fixed_order(const Instance& instance, std::uint64_t first);

}  // namespace warpcast::exec
