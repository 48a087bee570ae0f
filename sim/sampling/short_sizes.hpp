// How short the versions of a launch may be, and on how many SMs.
#pragma once

#include "sim/sampling/extent.hpp"
#include "sim/sampling/whole_stock.hpp"

namespace warpcast {

// Without a proof, the stock takes this share of what timing the whole launch would.
inline constexpr double stock_share = 1.0 / 6;

struct ShortSizes {
  Extent blocks, turns;
  std::uint32_t sms = 0;  // that run them
  double seconds = 0;     // of the host, to time them all

  [[nodiscard]] bool shortened() const { return blocks.shortened() || turns.shortened(); }
  // Blocks and turns: the longer of both, then fewer blocks if any are left out, then fewer turns if any are.
  [[nodiscard]] std::vector<std::pair<std::uint64_t, std::uint64_t>> versions() const;
};

// Their difference takes long enough to show a pace, and `effort` times that. Empty if they would save little.
[[nodiscard]] std::optional<ShortSizes> choose_sizes_on(Study& study, const BlockNeeds& block, double effort,
                                                        std::uint32_t sms);
// Sizes for this launch that differ by at least as many blocks as another's do.
[[nodiscard]] Extent blocks_like(const Extent& other, Study& study);
// The same on the fewest SMs that stand for all of them, as far as can be told without the stock.
[[nodiscard]] std::optional<ShortSizes> choose_sizes(Study& study, const BlockNeeds& block, double effort,
                                                     const WholeStock* whole);

}  // namespace warpcast
