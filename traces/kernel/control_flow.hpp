// Facts about a graph of blocks, given as each block's successors.
#pragma once

#include <cstdint>
#include <vector>

namespace warpcast::kernel {

inline constexpr std::uint32_t no_index = 0xFFFFFFFF;

using BlockId = std::uint32_t;
using Successors = std::vector<std::vector<BlockId>>;

// The blocks that the first reaches. A block's last successor comes straight after it where it can.
[[nodiscard]] std::vector<BlockId> reverse_post_order(const Successors& successors);

// Each block's immediate dominator; no_index for the root and for what it does not reach.
[[nodiscard]] std::vector<BlockId> immediate_dominators(const Successors& successors, BlockId root);

// Where lanes that part at each block meet again, or no_index. Lanes that only leave the kernel are not waited for.
[[nodiscard]] std::vector<BlockId> reconvergence_points(const Successors& successors, const std::vector<bool>& leaves);

}  // namespace warpcast::kernel
