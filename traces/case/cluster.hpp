// What CUDA allows of a cluster of blocks.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "traces/record/trace.hpp"
#include "traces/support/format.hpp"

namespace warpcast {

// Why no GPU would launch the grid in such clusters, if none would.
[[nodiscard]] inline std::optional<std::string> flaw_of_cluster(Dim3 cluster, Dim3 grid) {
  const std::string name = text_of("a cluster of {} x {} x {} blocks", cluster.x, cluster.y, cluster.z);
  if (std::max({cluster.x, cluster.y, cluster.z}) > most_cluster_blocks || cluster.count() - 1 >= most_cluster_blocks)
    return text_of("{} is not one of 1 to {}", name, most_cluster_blocks);
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    return text_of("{} does not divide the grid of {} x {} x {}", name, grid.x, grid.y, grid.z);
  return std::nullopt;
}

}  // namespace warpcast
