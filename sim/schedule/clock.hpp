// The SM's clock falls while its tensor cores are in use.
#pragma once

#include "models/gpu_model.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

// How many times longer a cycle of the SM is in this launch, by the share of its time that the tensor pipe is busy. A
// few blocks are run to see. Where they cannot be run twice, the program's instructions count once each.
[[nodiscard]] double clock_stretch(KernelTrace& trace, const GpuModel& gpu);

}  // namespace warpcast
