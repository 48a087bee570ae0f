// What one warp instruction asks of the caches, as the coalescer or the texture unit cuts it up.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/core/units.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct LineRequest {
  std::uint64_t line = 0;    // the address over line_bytes
  std::uint32_t words = 0;   // stores: the 4-byte words of the line whose last byte is written
  std::uint8_t sectors = 0;  // a bit for each sector moved
};

struct FootprintCounts {
  std::uint32_t requests = 0;  // as Nsight Compute counts them
  std::uint32_t transactions = 0, ideal_transactions = 0, bytes_moved = 0, bytes_used = 0;  // as a site counts them
  std::uint32_t tag_passes = 0, data_passes = 0;
  std::uint32_t partial_sectors = 0;  // stores
};

struct Footprint : FootprintCounts {
  // Each line once, unless the hardware really moves it again: an atomic's later turns, uncached half-warps.
  std::vector<LineRequest> lines;
};

}  // namespace warpcast
