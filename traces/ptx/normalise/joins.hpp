// Where the lanes that part at a branch meet again.
#pragma once

#include <vector>

#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {

// ptxas gathers lanes wherever two ways from a branch meet, and lets those that return, break or jump further go by.
struct Joins {
  explicit Joins(const Code& code);

  // By block.
  std::vector<BlockId> certain;             // where all meet that do not end the kernel at once, or no_index
  std::vector<std::vector<BlockId>> early;  // where some meet before that, nearest first

  [[nodiscard]] BlockId last(BlockId id) const {
    return certain[id] != no_index || early[id].empty() ? certain[id] : early[id].back();
  }
};

}  // namespace warpcast::ptx
