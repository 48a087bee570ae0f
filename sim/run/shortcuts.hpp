// Which steps of a workload may be timed from short versions, and what L2 then holds when they start.
#pragma once

#include "sim/run/short_launch.hpp"

namespace warpcast {

class Shortcuts;

// At one launch.
class ShortAttempt {
 public:
  struct Setting {
    KernelTrace& trace;
    const Occupancy& occupancy;
    StepKinds step;
    SimulationOptions options;
  };

  ShortAttempt(Shortcuts& owner, const Setting& setting);

  [[nodiscard]] Study& study() { return study_; }
  // Empty if it fails. Throws what a faulty block does.
  [[nodiscard]] std::optional<Totals> time();
  // Whether it has failed where the launch can no longer be timed in any other way.
  [[nodiscard]] bool has_spoilt_the_run();
  // Whether it, or that of the first run, has failed for a reason that holds for gangs too.
  [[nodiscard]] bool needs_whole() const;

 private:
  [[nodiscard]] bool may_try(const Setting& setting) const;
  [[nodiscard]] const BlockNeeds* scouted();
  [[nodiscard]] std::optional<Totals> time_afresh();

  Shortcuts& owner_;
  const StepKinds step_;
  const ShortPlan* plan_;  // of the first run, if this is a later one
  const bool all_equal_;   // the workload's steps
  const CacheState cache_;
  bool open_, needs_whole_ = false;
  Study study_;
  std::optional<BlockNeeds> block_;
};

class Shortcuts {
 public:
  Shortcuts(const GpuModel& gpu, const SimulationOptions& options) : gpu_(gpu), options_(options) {}

  [[nodiscard]] ShortAttempt attempt(const ShortAttempt::Setting& setting) { return {*this, setting}; }
  // Whether the steps are all equal, and the first was timed in this way.
  [[nodiscard]] bool takes_every_step() const { return takes_every_step_; }

 private:
  friend class ShortAttempt;

  [[nodiscard]] bool are_all_equal(const StepKinds& step);
  [[nodiscard]] bool follows_plans() const { return options_.plans && options_.plans->complete; }
  [[nodiscard]] const ShortPlan* plan_for(std::size_t step) const;

  const GpuModel& gpu_;
  const SimulationOptions& options_;
  std::optional<bool> all_equal_;
  bool started_ = false, takes_every_step_ = false;
  std::optional<Totals> warm_;  // of each of equal steps that follows another
};

}  // namespace warpcast
