// The grid and block that a trace file claims.
#pragma once

#include <cstdint>

#include "traces/record/trace.hpp"

namespace warpcast {

inline constexpr std::uint32_t most_block_threads = 1024;
inline constexpr std::uint32_t most_block_warps = most_block_threads / warp_size;

// Whether any GPU could launch it. Within these bounds no count overflows.
[[nodiscard]] inline bool has_possible_shape(const LaunchInfo& launch) {
  const Dim3& grid = launch.grid;
  const Dim3& block = launch.block;
  const bool grid_fits = grid.x <= INT32_MAX && grid.y <= UINT16_MAX && grid.z <= UINT16_MAX;
  const bool block_fits = block.x <= most_block_threads && block.y <= most_block_threads &&
                          block.z <= most_block_threads && block.count() <= most_block_threads;
  return grid_fits && block_fits && grid.count() != 0 && block.count() != 0;
}

}  // namespace warpcast
