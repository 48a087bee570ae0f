// Which texels a warp's fetch reads: address modes, layers and the footprint of a filter.
#pragma once

#include <array>

#include "sim/rules/lanes.hpp"

namespace warpcast {

// In Access::flags, shifted left by the axis: every lane is on a texel's centre, so the filter needs no neighbour.
inline constexpr std::uint8_t centred_on_axis = 16;

class Sampler {
 public:
  // One texel of each lane's footprint. Coordinates are inside the image for the lanes of `inside`.
  struct Corner {
    const LaneKeys &x, &y, &z;
    LaneMask inside;
  };

  Sampler(const Access& access, const std::uint32_t* words, const Image& image);

  [[nodiscard]] unsigned corner_count() const { return 1U << count_of(blended_); }
  [[nodiscard]] Corner corner(unsigned index) const;

 private:
  struct Axis {
    LaneKeys at;
    LaneMask inside;
  };

  std::array<std::array<Axis, 2>, 3> axes_;  // x, y and z: the lower texel, and where blended the upper one
  unsigned blended_ = 0;                     // a bit for each axis
  LaneMask active_;
};

// The lanes that make one request: a quad, or 8 where each needs no sampler, or brings one coordinate for a narrow
// texel.
[[nodiscard]] inline unsigned texel_group_size(const Image& image, Space space) {
  return space == Space::surface || (image.dimensions == 1 && !image.filtered && image.texel_bytes < 16) ? 8 : 4;
}

}  // namespace warpcast
