// Applies the coalescing and bank rules to one block after another, and reads off what each needs.
#pragma once

#include "sim/feed/encoder.hpp"
#include "sim/sampling/stock.hpp"

namespace warpcast {

// One for each thread.
class BlockMeter {
 public:
  BlockMeter(const Stocktaking& setting, const Program& program, const Schedules& schedules, SiteUses& uses);

  // Calls `pulled` after each chunk. Of the lines, it lists the atomics' and those that pass `sieve`.
  const Needs& measure(BlockStream& stream, Sieve sieve, const std::function<void()>& pulled);
  // Of the latest block.
  [[nodiscard]] const std::vector<LineTouch>& touches() const { return touches_; }
  // Of all the blocks so far, but for their needs.
  [[nodiscard]] StockCounts counts();

 private:
  void read_warp(const WarpTrace& warp, const Word* word);
  const Word* read_request(WarpRequest request, const Word* word);
  void read_cached_lines(WarpRequest request, const Word* word);
  // `place` is among the request's lines that go on to L2.
  void add_touch(WarpRequest request, Op op, Word line, std::uint32_t words, unsigned place);

  const GpuModel& gpu_;
  const Program& program_;
  const Schedules& schedules_;
  SiteUses& uses_;
  Encoder encoder_;
  std::vector<WarpTrace> warps_;
  Chunk chunk_{std::pmr::get_default_resource()};
  std::vector<Word> l1_;  // the block's share of it, each line in one place
  Sieve sieve_;
  Needs needs_;
  std::vector<LineTouch> touches_;
  bool has_local_ = false;
};

}  // namespace warpcast
