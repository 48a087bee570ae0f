// A simulated GPU that runs launches and copies one after another, keeping L2 between them.
#pragma once

#include <cstdint>
#include <memory>

#include "sim/core/options.hpp"
#include "sim/core/totals.hpp"
#include "sim/core/wheel.hpp"
#include "sim/schedule/schedule.hpp"
#include "sim/sm/sm_memory.hpp"

namespace warpcast {

class Machine {
 public:
  Machine(const GpuModel& gpu, Sieve sieve, CacheObserver* observer, const PartOfWhole& part = {});

  Totals launch(KernelTrace& trace, const Occupancy& occupancy, const BlockPlan& plan,
                const SimulationOptions& options);
  Totals transfer(const Transfer& transfer);
  void fill_l2_with_writes() { memory_.fill_with_writes(); }

  [[nodiscard]] Tick now() const { return wheel_.now(); }
  [[nodiscard]] const MemorySystem& memory() const { return memory_; }
  [[nodiscard]] const SmMemory& sm_memory() const { return sm_memory_; }

 private:
  Schedules& schedules_for(const std::shared_ptr<const Program>& program, double stretch);
  [[nodiscard]] double overhead_cycles(bool cold) const;

  const GpuModel& gpu_;
  const double share_;
  MemorySystem memory_;
  SmMemory sm_memory_;
  Wheel wheel_;
  Tick clock_;
  // Code that has run is in the caches, and is scheduled.
  std::vector<std::pair<std::shared_ptr<const Program>, std::unique_ptr<Schedules>>> programs_;
  std::vector<std::string> kernels_run_;
};

}  // namespace warpcast
