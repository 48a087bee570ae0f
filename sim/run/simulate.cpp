#include "sim/run/simulate.hpp"

#include "sim/run/steps.hpp"

namespace warpcast {

Prediction simulate(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  return std::move(run_steps(workload, gpu, options, false).front());
}

std::vector<Prediction> simulate_launches(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  return run_steps(workload, gpu, options, true);
}

}  // namespace warpcast
