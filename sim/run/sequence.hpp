// Runs the steps of a workload in order on the whole GPU.
#pragma once

#include <functional>

#include "sim/run/machine.hpp"

namespace warpcast {

using StepSink = std::function<void(const Totals& step)>;

// Unless the options ask for exact results, a long series of like launches is simulated at intervals, and those between
// are interpolated. The sink still gets every step, in order.
void run_sequence(Workload& workload, Machine& machine, const GpuModel& gpu, const SimulationOptions& options,
                  const StepSink& sink);

}  // namespace warpcast
