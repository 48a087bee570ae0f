// How many barriers a warp can have passed at each block, which shows the stores that no earlier load can see.
#pragma once

#include <vector>

#include "traces/exec/graph/graph.hpp"

namespace warpcast::exec {

// A store at `earliest` barriers of the whole block comes after every load of that block whose `latest` is less.
struct Epoch {
  static constexpr std::uint32_t many = 64;
  std::uint32_t earliest = 0, latest = many;
};

// By node. `definitions` are the nodes that write each register.
[[nodiscard]] std::vector<Epoch> find_epochs(const Graph& graph,
                                             const std::vector<std::vector<std::uint32_t>>& definitions);

}  // namespace warpcast::exec
