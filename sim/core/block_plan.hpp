// Which blocks of a grid are simulated.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace warpcast {

// Runs of consecutive blocks, in rising order.
class BlockPlan {
 public:
  struct Run {
    std::uint64_t first = 0, count = 0;
  };

  explicit BlockPlan(std::vector<Run> runs) : runs_(std::move(runs)) {
    for (const Run& run : runs_) ends_.push_back(blocks_ += run.count);
  }

  [[nodiscard]] std::uint64_t blocks() const { return blocks_; }
  [[nodiscard]] std::size_t runs() const { return runs_.size(); }
  [[nodiscard]] std::size_t run_of(std::uint64_t ordinal) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(ends_, ordinal) - ends_.begin());
  }
  [[nodiscard]] std::uint64_t block(std::uint64_t ordinal) const {
    const std::size_t run = run_of(ordinal);
    return runs_[run].first + runs_[run].count - (ends_[run] - ordinal);
  }

 private:
  std::vector<Run> runs_;
  std::vector<std::uint64_t> ends_;
  std::uint64_t blocks_ = 0;
};

}  // namespace warpcast
