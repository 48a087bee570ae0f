// A few of a GPU's SMs with their share of L2 and DRAM, and the blocks that such SMs would run.
#pragma once

#include <functional>
#include <vector>

#include "sim/sampling/needs.hpp"

namespace warpcast {

// About so many, as SMs that share a unit allow. All of them where that is more than half.
[[nodiscard]] std::uint32_t sms_of_part(std::uint32_t wanted, const GpuModel& gpu);
// `share` is of the blocks, and so of all that the SMs have in common. Where blocks read the same lines, these have a
// larger share of those, which keep as many slices busy, and as unevenly.
[[nodiscard]] GpuModel part_of(GpuModel gpu, std::uint32_t sms, double share, double share_of_lines);

struct PartShape {
  std::uint64_t blocks = 0;
  std::uint32_t sms = 0, blocks_per_sm = 0;
  std::uint32_t width = 0;  // of a grid that has more than one row
  bool tall = false;        // later waves give strips of it that are as narrow as can be, and not wide patches
};

struct PickedBlocks {
  std::vector<std::uint64_t> places;  // rising, and with the first and the last
  double unfairness = 0;              // how far their needs or their end are from those of all the blocks; 0.01 is 1%
};

[[nodiscard]] PickedBlocks pick_blocks(const PartShape& shape, const GpuModel& gpu,
                                       const std::function<const Needs&(std::uint64_t place)>& needs_at);

}  // namespace warpcast
