#include "traces/kernel/control_flow.hpp"

#include <algorithm>
#include <utility>

namespace warpcast::kernel {
namespace {

void mark_reached(const Successors& edges, BlockId start, std::vector<bool>& reached) {
  std::vector<BlockId> pending{start};
  while (!pending.empty()) {
    const BlockId at = pending.back();
    pending.pop_back();
    if (reached[at]) continue;
    reached[at] = true;
    pending.insert(pending.end(), edges[at].begin(), edges[at].end());
  }
}

}  // namespace

std::vector<BlockId> reverse_post_order(const Successors& successors) {
  std::vector<BlockId> order;
  std::vector<bool> seen(successors.size());
  std::vector<std::pair<BlockId, std::size_t>> path{{0, 0}};
  seen[0] = true;
  while (!path.empty()) {
    const std::vector<BlockId>& next = successors[path.back().first];
    if (path.back().second == next.size()) {
      order.push_back(path.back().first);
      path.pop_back();
    } else if (const BlockId target = next[path.back().second++]; !seen[target]) {
      seen[target] = true;
      path.emplace_back(target, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::vector<BlockId> reconvergence_points(const Successors& successors, const std::vector<bool>& leaves) {
  const auto exit = static_cast<BlockId>(successors.size());
  Successors reversed(exit + 1);
  for (BlockId id = 0; id < exit; ++id) {
    if (successors[id].empty()) reversed[exit].push_back(id);
    for (const BlockId target : successors[id])
      if (!leaves[target]) reversed[target].push_back(id);
  }
  // What now has no way out, such as a loop that ends the kernel, gets one at its last block.
  std::vector<bool> reached(exit + 1);
  mark_reached(reversed, exit, reached);
  for (BlockId id = exit; id-- > 0;) {
    if (reached[id]) continue;
    reversed[exit].push_back(id);
    mark_reached(reversed, id, reached);
  }
  std::vector<BlockId> points = immediate_dominators(reversed, exit);
  points.pop_back();
  std::ranges::replace(points, exit, no_index);
  return points;
}

}  // namespace warpcast::kernel
