// Where clusters fit, and what an access to another block's shared memory costs.
#pragma once

#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

// The SMs of each group (GPC), in the order of their numbers. A cluster takes a different SM of one group for each
// block.
[[nodiscard]] std::vector<std::uint32_t> cluster_groups(const GpuModel& gpu);
// How many blocks are resident at once.
[[nodiscard]] std::uint64_t resident_blocks(const GpuModel& gpu, std::uint32_t blocks_per_sm,
                                            std::uint32_t cluster_size);

// Cycles of the link between the two SMs.
[[nodiscard]] double remote_cycles(const LaneAddresses& lanes, LaneMask active, Op op, const ClusterSpec& link);

}  // namespace warpcast
