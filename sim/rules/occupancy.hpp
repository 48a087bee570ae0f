// How many blocks fit an SM, and what that leaves of L1.
#pragma once

#include "models/gpu_model.hpp"
#include "sim/core/prediction.hpp"

namespace warpcast {

// Throws InputError, naming the limit, for a launch that the GPU would refuse.
[[nodiscard]] Occupancy occupancy_of(const LaunchInfo& launch, const GpuModel& gpu);

// What a thread is taken to use: an estimate is capped at what a compiler for this GPU would allow.
[[nodiscard]] std::uint32_t registers_of(const LaunchInfo& launch, const GpuModel& gpu);

}  // namespace warpcast
