// One launch of a case, from setting its parameters to leaving memory as later steps need it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "traces/exec/plan.hpp"
#include "traces/exec/run/schedule.hpp"

namespace warpcast::exec {

class LaunchRun {
 public:
  LaunchRun(Plan& plan, std::size_t step, BlockPool& pool, Audit* audit = nullptr);
  LaunchRun(const LaunchRun&) = delete;
  LaunchRun& operator=(const LaunchRun&) = delete;

  [[nodiscard]] const LaunchInfo& info() const { return info_; }
  [[nodiscard]] std::shared_ptr<const Program> program() const { return kernel_.lowered.program; }
  [[nodiscard]] bool concurrent() const { return !step_.ordered; }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) { return schedule_->open(block); }
  [[nodiscard]] std::vector<std::string> notes() const;
  [[nodiscard]] std::uint64_t instructions() const { return state_.instructions; }
  [[nodiscard]] const Instance& instance() const { return *instance_; }
  // Runs what later steps need of the blocks, whether or not they were opened. Call it once.
  void complete();

 private:
  void set_constants();

  Plan& plan_;
  const StepPlan& step_;
  const Launch& launch_;
  const Kernel& kernel_;
  LaunchInfo info_;
  LaunchState state_;
  std::optional<Instance> instance_;
  std::unique_ptr<Schedule> schedule_;
  FixedSchedule* fixed_ = nullptr;
};

[[nodiscard]] LaunchInfo describe_launch(const Plan& plan, std::size_t step);

// Whether a live node reads a special register whose value depends on the GPU and the moment.
[[nodiscard]] bool reads_clock_or_place(const Kernel& kernel, const Liveness& liveness);

}  // namespace warpcast::exec
