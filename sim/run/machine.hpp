// A simulated GPU that runs launches and copies one after another, keeping L2 between them.
#pragma once

#include <cstdint>
#include <memory>

#include "sim/core/block_plan.hpp"
#include "sim/core/totals.hpp"
#include "sim/core/wheel.hpp"
#include "sim/run/simulate.hpp"
#include "sim/schedule/schedule.hpp"
#include "sim/sm/memory_system.hpp"

namespace warpcast {

// Which blocks to run, and what they stand for.
struct Sample {
  BlockPlan plan;
  double count_scale = 1;  // blocks of the grid for each that is run
  double time_scale = 1;   // how many times longer this machine would take over its whole share of the grid
};

struct LaunchOutcome {
  Totals totals;
  std::uint64_t stages = 0;  // a measure of the host's work
  double work_noise = 0;     // the standard error of the blocks' mean work, relative to it
};

class Machine {
 public:
  Machine(const GpuModel& gpu, const SimulationOptions& options);
  Machine(const GpuModel& slice, const GpuModel& whole, const SimulationOptions& options, Folding& folding);

  LaunchOutcome launch(KernelTrace& trace, const Occupancy& occupancy, const Sample& sample);
  Totals transfer(const Transfer& transfer);

 private:
  // The counts so far.
  struct Reading {
    Amounts<Busy> busy;
    Amounts<Flow> flows;
    std::vector<SiteTraffic> sites;
    std::uint64_t stages = 0;
  };

  [[nodiscard]] Reading read_counts(Tick time) const;
  Schedules& schedules_for(const std::shared_ptr<const Program>& program);
  [[nodiscard]] double overhead_cycles(bool cold, double instructions) const;

  const GpuModel& gpu_;
  const SimulationOptions& options_;
  MemorySystem memory_;
  Wheel wheel_;
  Tick clock_ = 0;
  // Code that has run is in the caches, and is scheduled.
  std::vector<std::pair<std::shared_ptr<const Program>, std::unique_ptr<Schedules>>> programs_;
  std::vector<std::string> kernels_run_;
};

}  // namespace warpcast
