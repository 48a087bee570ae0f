// Sampling: a slice of the GPU runs its share of the grid, so caches fill and queues form just as on the whole.
#pragma once

#include <optional>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/memory/folding.hpp"
#include "sim/run/machine.hpp"

namespace warpcast {

[[nodiscard]] bool may_sample(const KernelTrace& trace, const SimulationOptions& options);
void note_sample(Totals& totals, const Sample& sample, const GpuModel& machine, const GpuModel& gpu);

// A few of the GPU's SMs, with their share of L2, of DRAM and of the dispatcher.
[[nodiscard]] GpuModel slice_of(const GpuModel& gpu);

[[nodiscard]] Sample whole_grid(const LaunchInfo& launch);

// Runs of blocks spread evenly over the grid, the first and the last among them. `machine` is `gpu` or a slice of it.
// A share of very many waves is cut short, and the rest extrapolated.
[[nodiscard]] Sample sample_for(const LaunchInfo& launch, const Occupancy& occupancy, const GpuModel& machine,
                                const GpuModel& gpu);

// The lines of each array that the whole grid touches, if the sample shows them to be so many fewer than were allowed
// for that it is worth running again.
[[nodiscard]] std::optional<std::vector<double>> smaller_footprints(const LaunchOutcome& outcome, const Sample& sample,
                                                                    const std::vector<Folding::Census>& arrays,
                                                                    const GpuModel& slice);

// Whether the slice's result stands for the whole GPU's. It does not where blocks do very unequal work, where they
// mostly read what others may have fetched before, or where DRAM is the limit and the sample's blocks lack neighbours
// that would have shared their data.
[[nodiscard]] bool representative(const LaunchOutcome& outcome, const Sample& sample,
                                  const std::vector<Folding::Census>& arrays, const GpuModel& slice);

}  // namespace warpcast
