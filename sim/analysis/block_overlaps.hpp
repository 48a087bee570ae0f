// Conflicts in global memory between the blocks of a launch.
#pragma once

#include <vector>

#include "sim/analysis/conflicts.hpp"

namespace warpcast {

// Whether the code has the means to make one block wait for another's data: a fence, a cluster, or loads and writes
// that go past L1. Its blocks may then share memory as they like.
[[nodiscard]] bool may_order_blocks(const Program& program, const LaunchInfo& launch);

class BlockOverlaps {
 public:
  // Only the `written` arrays matter. Addresses that belong to none go by an empty name.
  BlockOverlaps(const LaunchInfo& launch, const std::set<std::string>& written, Conflicts& conflicts);

  void follow(std::uint64_t block, const Program& program, const WarpTrace& warp);
  // Adds the conflicts, unless a block was seen to wait for another, or to use the result of an atomic.
  void finish(const Program& program);

  [[nodiscard]] std::size_t runs() const { return runs_.size(); }

 private:
  // Adjoining bytes that one block reached at one site.
  struct Run {
    Address first = 0, end = 0;
    std::uint64_t block = 0;
    SiteId site = 0;
  };

  void add(const Run& run);
  void compare(const Run& earlier, const Run& later, const Program& program);

  const LaunchInfo& launch_;
  Conflicts& conflicts_;
  std::vector<bool> written_;  // by region, and then for none
  std::vector<Run> runs_;
  std::vector<std::size_t> latest_;  // by site, counted from 1
  bool waits_ = false;
};

}  // namespace warpcast
