// Orders each block's machine instructions as ptxas does: long latencies first, while registers last.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

// A stretch of a block that ends at a barrier, before an exchange that meets others, or at the block's end.
struct Piece {
  std::vector<Node> nodes;
  std::vector<Instruction> instructions;  // its traced ones are in the order of their nodes
};

struct Schedule {
  std::vector<std::vector<Piece>> blocks;  // without the blocks' ends
  std::vector<std::uint32_t> pressure;     // by block: the most registers alive at once
};

// Takes the nodes out of `code`, whose instructions must be selected.
[[nodiscard]] Schedule schedule(Code& code, std::uint32_t registers);

}  // namespace warpcast::ptx
