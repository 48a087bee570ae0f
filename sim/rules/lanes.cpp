#include "sim/rules/lanes.hpp"

namespace warpcast {

LaneMask first_lanes(const std::uint32_t* keys, unsigned group) {
  switch (group) {
    case 32: return first_lanes<32>(keys);
    case 16: return first_lanes<16>(keys);
    case 8: return first_lanes<8>(keys);
    case 4: return first_lanes<4>(keys);
    default: break;
  }
  LaneMask firsts = 0;
  for (unsigned n = 0; n < warp_size; ++n) {
    if (keys[n] != idle_key && (n % group == 0 || keys[n] != keys[n - 1])) firsts |= 1U << n;
  }
  return firsts;
}

}  // namespace warpcast
