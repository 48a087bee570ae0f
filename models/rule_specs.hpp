// The behaviours that the stateless rules in sim/rules choose between.
#pragma once

#include <cstdint>

namespace warpcast {

enum class Coalescing : std::uint8_t { strict_half_warps, shrinking_segments, lines, segments, lane_groups, sectors };

struct CoalescerSpec {
  Coalescing rule = Coalescing::sectors;
  std::uint32_t tag_banks = 4;
};

struct BankSpec {
  std::uint32_t count = 32;
};

struct PathSpec {
  bool global_in_l2 = true;
};

struct TextureLayoutSpec {
  std::uint32_t block_side = 0;
};

}  // namespace warpcast
