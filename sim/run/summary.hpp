// From raw totals to what users read: time, limiter, sites and Nsight Compute's counters.
#pragma once

#include "models/gpu_model.hpp"
#include "sim/core/prediction.hpp"
#include "sim/core/totals.hpp"

namespace warpcast {

[[nodiscard]] Prediction summarise(const Totals& totals, const GpuModel& gpu);
[[nodiscard]] Prediction::Part summarise_part(const Totals& totals, const GpuModel& gpu);

}  // namespace warpcast
