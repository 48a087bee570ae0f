// Code with extra micro-ops in it, and the ones that leave out turns of a loop.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "traces/exec/graph/code.hpp"
#include "traces/exec/run/schedule.hpp"

namespace warpcast::exec {

// Periods of a loop, each of a few turns, that differ only by fixed steps in some registers.
struct Stretch {
  struct Step {
    Slot slot;
    Wide size = 0;

    bool operator==(const Step&) const = default;
  };

  std::uint64_t first_turn = 0;  // a warp's turns are its visits to the heads of the loops that are counted
  std::uint64_t periods = 0;     // that may be left out from there
  std::vector<Step> steps;
};

// The loops whose turns are counted, and the turns in a period.
struct Counting {
  std::vector<bool> heads;  // by basic block
  std::uint64_t period = 1;
};

// Moves the running warp's registers on by so many periods.
void leap(const Stretch& stretch, std::uint64_t periods, Context& context);

// `fill` adds a basic block's micro-ops, but for its ending. The copy points into `code`.
[[nodiscard]] std::unique_ptr<Code> refilled(
    const Code& code, const std::function<void(std::uint32_t block, std::vector<MicroOp>& ops)>& fill);

// A launch whose warps leave out all the periods of each stretch.
class AbridgedLaunch {
 public:
  AbridgedLaunch(const Instance& whole, const Counting& counting, std::vector<Stretch> stretches, Isa isa);
  AbridgedLaunch(const AbridgedLaunch&) = delete;
  AbridgedLaunch& operator=(const AbridgedLaunch&) = delete;

  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) { return schedule_->open(block); }

 private:
  static void count_turn(const MicroOp& op, Context& context);
  [[nodiscard]] std::unique_ptr<Code> counted(const Code& code, const Counting& counting) const;

  std::vector<Stretch> stretches_;
  std::uint64_t period_;
  std::unique_ptr<Code> code_;
  Instance instance_;
  std::unique_ptr<Schedule> schedule_;
};

// An added micro-op finds what it serves through its immediate.
template <class Owner>
[[nodiscard]] MicroOp op_for(const Owner& owner, Handler run) {
  return {.run = run, .immediate = std::bit_cast<Wide>(&owner)};
}
template <class Owner>
[[nodiscard]] Owner& owner_of(const MicroOp& op) {
  return *std::bit_cast<Owner*>(op.immediate);
}

}  // namespace warpcast::exec
