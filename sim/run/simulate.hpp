// What a workload costs on a GPU.
#pragma once

#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/options.hpp"
#include "sim/core/prediction.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

// Rewinds the workload first. Of the findings it gives only `inter-block-wait`; predict() adds the others.
// Throws InputError for a launch that this GPU would refuse, and for a deadlock.
[[nodiscard]] Prediction simulate(Workload& workload, const GpuModel& gpu, const SimulationOptions& options = {});

// The same, with one prediction a launch. L2 is carried from each to the next.
[[nodiscard]] std::vector<Prediction> simulate_launches(Workload& workload, const GpuModel& gpu,
                                                        const SimulationOptions& options = {});

}  // namespace warpcast
