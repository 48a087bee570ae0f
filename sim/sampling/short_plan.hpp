// Short versions of a launch, with weights by which they add up to all that it does.
#pragma once

#include <set>

#include "sim/sampling/short_sizes.hpp"
#include "sim/sampling/shortener.hpp"

namespace warpcast {

struct ShortVersion {
  KeptBlocks blocks;
  std::uint64_t turns = 0;
  double share = 1;  // of the blocks that are not left out, those that are picked
};

struct ShortPlan {
  ShortSizes sizes;
  std::vector<ShortVersion> versions;  // as the sizes list them
  double further_turns = 0;            // beyond the longer, in differences between the two
  // Like the reach of the blocks, but by when the last one ends if each takes as long as its needs say.
  double reach_of_ends = 1;
  double l2_share = 1;
  BroughtShares brought;
  double brought_share = 0;    // of all that the versions read from L2
  double readers = 1;          // of a line at about one time: in the launch, for each in the versions
  double time_correction = 1;  // for the traffic by which the versions were off
  bool tall = false;           // see PartShape
  bool proved_turns = false, in_order = false;
  bool costly = false;  // making another like it takes the host seconds
  // What it was made for.
  Dim3 grid;
  std::uint32_t blocks_per_sm = 0;
  std::shared_ptr<const WholeStock> whole;

  // What a version runs on.
  [[nodiscard]] GpuModel gpu_for(const ShortVersion& version, const GpuModel& gpu) const;
  // Of the versions, in an amount that takes `reach` differences between the blocks, and so grows from the first one's.
  [[nodiscard]] std::vector<double> weights(double reach, double growth) const;
  // In one that is the same for each block.
  [[nodiscard]] std::vector<double> weights() const {
    const Extent& blocks = sizes.blocks;
    return weights(blocks.shortened() ? blocks.reach() : 1,
                   static_cast<double>(blocks.full) / static_cast<double>(blocks.longer));
  }
};

// Empty unless the versions, with their weights, do what the launch does, and no block that they lack stands out.
[[nodiscard]] std::optional<ShortPlan> plan_short_versions(Study& study, Shortener& shortener, const ShortSizes& sizes,
                                                           const std::shared_ptr<const WholeStock>& whole,
                                                           CacheState cache);
// For the same blocks, or the first of them, of which an SM may now hold another number.
[[nodiscard]] ShortPlan refitted(ShortPlan plan, Study& study);

// Those of a workload's first run, by step. A run with one thing changed follows them, so that the two times differ
// by that alone.
class ShortPlans {
 public:
  std::map<std::size_t, ShortPlan> by_step;
  std::set<std::size_t> timed_whole;
  bool complete = false;
};

}  // namespace warpcast
