// Cuts a block's trace into rounds, from one barrier of the whole block to the next. It finds the barriers that some
// threads go past, and has each round checked for races.
#pragma once

#include <deque>
#include <optional>

#include "sim/analysis/shared_races.hpp"

namespace warpcast {

// What may be assumed of a kernel's barriers.
struct BarrierRules {
  bool aligned = false;        // all threads must come to the same instruction, as with __syncthreads()
  bool all_come = false;       // no thread leaves early on purpose
  bool operands_known = true;  // a barrier's number and thread count are in the trace
};

struct SkippedBarrier {
  std::uint32_t line = no_line;  // into Program::lines
  std::optional<SiteId> before;  // an access shortly before it
  std::uint64_t block = 0;
  std::uint32_t waiting = 0, absent = 0;  // a thread of each
  bool at_another = false;                // the absent one waits at another barrier
};

class BarrierRounds {
 public:
  BarrierRounds(const LaunchInfo& launch, BarrierRules rules, SharedRaces& races, std::uint64_t block);

  // Takes in the block's next chunk.
  void follow(const Program& program, const std::vector<WarpTrace>& warps);
  [[nodiscard]] const std::optional<SkippedBarrier>& skipped() const { return skipped_; }

 private:
  struct Arrival {
    SegmentId segment = 0;
    std::uint32_t line = no_line;
    LaneMask lanes = 0;
  };
  // One warp's part of a round.
  struct Stretch {
    SharedUse shared;
    std::vector<std::pair<SiteId, LaneMask>> sites;
    std::optional<Arrival> arrival;  // none if the warp ends
  };
  struct Warp {
    std::deque<Stretch> closed;
    Stretch open;
    LaneMask alive = 0;
    std::optional<SkippedBarrier> missed;  // the barrier that its other lanes did not come to
    bool finished = false;
  };

  void meet_barrier(Warp& warp, const Access& access, const Instruction& instruction, SegmentId segment);
  void meet_access(Warp& warp, const Access& access, const Instruction& instruction, const Site& site,
                   const std::uint32_t* words);
  void follow_warp(const Program& program, Warp& warp, const WarpTrace& trace);
  void resume(Warp& warp, LaneMask lanes);
  void end_round();
  void check_arrivals(const std::vector<Stretch>& round);
  void report(const SkippedBarrier& barrier);

  const LaunchInfo& launch_;
  BarrierRules rules_;
  SharedRaces& races_;
  std::uint64_t block_;
  std::vector<Warp> warps_;
  std::vector<LaneMask> expected_;                    // at the next barrier, by warp
  std::map<SiteId, SkippedBarrier> reached_without_;  // sites that only threads which missed a barrier have run
  std::optional<SkippedBarrier> skipped_;
  std::size_t held_touches_ = 0;
  bool splits_barriers_ = false, given_up_ = false;
};

}  // namespace warpcast
