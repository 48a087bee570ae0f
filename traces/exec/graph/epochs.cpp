#include "traces/exec/graph/epochs.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "traces/exec/ops/warp_ops.hpp"

namespace warpcast::exec {
namespace {

const Node* barrier_of(const Graph& graph, const GraphBlock& block) {
  return block.ending == Ending::barrier ? &graph.nodes[block.end - 1] : nullptr;
}

bool holds_whole_block(const Graph& graph, const Node& barrier, const std::vector<std::uint32_t>& writers_of_count) {
  if (barrier.guard != none || static_cast<BarrierKind>(barrier.op.mode.variant) == BarrierKind::arrive ||
      writers_of_count.size() != 1)
    return false;
  const MicroOp& count = graph.nodes[writers_of_count[0]].op;
  return count.run == load_immediate && count.immediate == 0;
}

}  // namespace

std::vector<Epoch> find_epochs(const Graph& graph, const std::vector<std::vector<std::uint32_t>>& definitions) {
  std::vector<Epoch> by_node(graph.nodes.size());
  // A block's barriers do not hold back the stores of its neighbours, and only a cluster's barrier lets them make any.
  const auto has_cluster_barrier = [&](const GraphBlock& block) {
    const Node* barrier = barrier_of(graph, block);
    return barrier != nullptr && static_cast<BarrierKind>(barrier->op.mode.variant) >= BarrierKind::cluster_arrive;
  };
  if (!graph.has_barriers || std::ranges::any_of(graph.blocks, has_cluster_barrier)) return by_node;

  std::vector<std::optional<Epoch>> by_block(graph.blocks.size());
  by_block[0] = {0, 0};
  for (std::set<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t at = pending.extract(pending.begin()).value();
    const GraphBlock& block = graph.blocks[at];
    Epoch after = by_block[at].value_or(Epoch{});
    std::fill(by_node.begin() + block.first, by_node.begin() + block.end, after);
    if (const Node* barrier = barrier_of(graph, block)) {
      after.latest = std::min(after.latest + 1, Epoch::many);
      if (holds_whole_block(graph, *barrier, definitions[barrier->inputs[1]]))
        after.earliest = std::min(after.earliest + 1, Epoch::many);
    }
    const auto reach = [&](std::uint32_t target) {
      if (target == none) return;
      const Epoch known = by_block[target].value_or(after);
      if (!by_block[target] || after.earliest < known.earliest || after.latest > known.latest) pending.insert(target);
      by_block[target] = {std::min(known.earliest, after.earliest), std::max(known.latest, after.latest)};
    };
    reach(block.next);
    std::ranges::for_each(block.targets, reach);
  }
  return by_node;
}

}  // namespace warpcast::exec
