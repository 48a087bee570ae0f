#include "sim/rules/copies.hpp"

#include <algorithm>

#include "sim/rules/footprint.hpp"

namespace warpcast {
namespace {

// Takes out of `waiting` the lanes that one pass serves: the first in each column of the banks.
LaneMask take_pass(const LaneAddresses& lanes, LaneMask& waiting, unsigned width) {
  std::uint32_t busy = 0;
  LaneMask served = 0;
  for_each_bit(waiting, [&](unsigned n) {
    const std::uint32_t column = 1U << (lanes[n] % line_bytes >> lowest_of(width));
    if ((busy & column) == 0) served |= lane_bits[n];
    busy |= column;
  });
  waiting &= ~served;
  return served;
}

}  // namespace

// Lanes are parted by their conflicts in shared memory, and each part again by its conflicts in L1.
CopyCost copy_through_l1(const LaneAddresses& from, const LaneAddresses& to, LaneMask active, unsigned width) {
  width = std::clamp(std::bit_ceil(width), word_bytes, 16U);
  CopyCost cost;
  for_each_group(active, line_bytes / width, [&](LaneMask group) {
    while (group != 0)
      for (LaneMask part = take_pass(to, group, width); part != 0; ++cost.wavefronts) take_pass(from, part, width);
  });
  return cost;
}

// A reply from L2 is of one line and is written into one row of the banks, sector onto sector.
CopyCost copy_past_l1(const LaneAddresses& from, const LaneAddresses& to, LaneMask active) {
  const auto sector_bit = [](Address address) { return 1U << address % line_bytes / sector_bytes; };
  CopyCost cost;
  while (active != 0) {
    const unsigned first = lowest_of(active);
    std::array<unsigned, sectors_per_line> sources{}, targets{};
    unsigned written = 0, passes = 1;
    for_each_bit(active, [&](unsigned n) {
      if (from[n] / line_bytes != from[first] / line_bytes || to[n] / line_bytes != to[first] / line_bytes) return;
      active &= ~lane_bits[n];
      written |= sector_bit(to[n]);
      passes = std::max({passes, count_of(sources[lowest_of(sector_bit(to[n]))] |= sector_bit(from[n])),
                         count_of(targets[lowest_of(sector_bit(from[n]))] |= sector_bit(to[n]))});
    });
    cost.wavefronts += passes;
    cost.sectors += count_of(written);
  }
  return cost;
}

}  // namespace warpcast
