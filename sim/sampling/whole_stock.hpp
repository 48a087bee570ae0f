// All that a launch does and moves, which its short versions are held to.
#pragma once

#include "sim/sampling/dram_forecast.hpp"
#include "sim/sampling/study.hpp"

namespace warpcast {

// About so many spans' worth of a proved loop's turns are never left out.
inline constexpr std::uint64_t spans_always_run = 3;

// The needs of a block, as a few of them have it, by the turns that it keeps.
struct BlockNeeds {
  Needs fixed, a_turn;
  std::uint64_t turns = 0;  // 0 if none can be left out
  bool proved = false;      // the turns are a proof's spans

  [[nodiscard]] Needs with(std::uint64_t kept) const {
    Needs sum = fixed;
    sum.add(a_turn, static_cast<double>(kept));
    return sum;
  }
};

struct WholeStock {
  StockCounts counts;
  DramForecast dram;
  std::vector<Needs> by_block;  // where a proof shows most of the middle ones to be alike, it lacks those
  double out_of_step = 1;       // how many times as much DRAM moves if blocks that share data drift far apart
};

// With a proof it takes about the same time for any size of launch. Throws NotShortened, or what a faulty block does.
[[nodiscard]] WholeStock take_whole_stock(Study& study, const BlockNeeds& block, CacheState cache);

}  // namespace warpcast
