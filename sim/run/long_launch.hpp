// Times a long launch from short versions of it, where a proof shows that the rest is more of the same.
#pragma once

#include <optional>

#include "models/gpu_model.hpp"
#include "sim/core/options.hpp"
#include "sim/core/totals.hpp"

namespace warpcast {

// Whether the launch is long, and may have one.
[[nodiscard]] bool is_worth_a_proof(KernelTrace& trace);

// For a launch that is its case's only step. Empty if it has no proof, or if its pace is not steady
// before much of it has been timed. Throws what a faulty block does.
[[nodiscard]] std::optional<Totals> time_long_launch(KernelTrace& trace, const Occupancy& occupancy,
                                                     const GpuModel& gpu, const SimulationOptions& options);

}  // namespace warpcast
