// How near a kernel comes to what its arithmetic and its bytes of DRAM allow.
#pragma once

#include <span>

#include "models/gpu_model.hpp"
#include "sim/core/totals.hpp"

namespace warpcast {

// `runs` has how many times a warp ran each segment.
void count_arithmetic(const Program& program, std::span<const std::uint64_t> runs, const GpuModel& gpu, Totals& totals);

[[nodiscard]] Roofline roofline_of(const Totals& totals, const GpuModel& gpu);

}  // namespace warpcast
