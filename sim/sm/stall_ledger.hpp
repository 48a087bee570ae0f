// The cycles that warps wait at each instruction of a launch, by reason.
#pragma once

#include <array>
#include <vector>

#include "sim/core/totals.hpp"
#include "sim/feed/tally.hpp"
#include "sim/schedule/schedule.hpp"
#include "sim/sm/warp_timeline.hpp"

namespace warpcast {

// Times are those of all the blocks that a timed one stands for.
class StallLedger {
 public:
  // Returns whether it had room for fewer.
  bool grow(std::uint32_t instructions) {
    if (instructions <= contests_.size()) return false;
    contests_.resize(instructions);
    waits_.resize(instructions);
    return true;
  }

  void charge(std::uint32_t instruction, Stall reason, Tick time) {
    waits_[instruction][static_cast<std::size_t>(reason)] += static_cast<double>(time.steps());
  }
  // A warp was ready for `waited` before it issued, and for `blocked` of that, others had its pipe by turns.
  void contest(std::uint32_t instruction, Tick waited, Tick blocked) {
    contests_[instruction].waited += waited;
    contests_[instruction].blocked += blocked;
  }

  struct Duty {
    Tick full, open;
  };

  // Of what it waited, `blocked` was for a place in a queue. Whenever that had one, the warp was merely not selected.
  void throttle(std::uint32_t instruction, Stall reason, Tick blocked, Duty duty) {
    Contest& contest = contests_[instruction];
    contest.blocked += blocked;
    Duty& sum = duties_[static_cast<std::size_t>(reason)];
    sum = {sum.full + duty.full, sum.open + duty.open};
    contest.throttle = reason;
  }

  WarpTimeline& timeline() { return timeline_; }

  // Adds what every run of an instruction costs, and gives the stalls, the pipes and the lines.
  void read_into(Totals& totals, const Program& program, const Schedules& schedules, const TraceTally& tally,
                 const GpuModel& gpu) const;

 private:
  struct Contest {
    Tick waited, blocked;
    Stall throttle = Stall::math_pipe_throttle;
  };

  [[nodiscard]] Amounts<Stall> stalls_of(std::uint32_t instruction, const FixedCost& fixed, double runs,
                                         const GpuModel& gpu) const;

  std::array<Duty, static_cast<std::size_t>(Stall::count)> duties_{};
  WarpTimeline timeline_;
  std::vector<Contest> contests_;
  std::vector<std::array<double, static_cast<std::size_t>(Stall::count)>> waits_;  // in ticks
};

}  // namespace warpcast
