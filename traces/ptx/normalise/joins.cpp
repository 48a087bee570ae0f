#include "traces/ptx/normalise/joins.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace warpcast::ptx {
namespace {

// These keep the work linear. What lies beyond them meets only where all lanes do.
constexpr unsigned most_blocks_searched = 1024, most_early_joins = 8;

// The flow without its cycles. Each loop has one more vertex, the end of its turn, which leads to its main exit.
class TurnGraph {
 public:
  TurnGraph(const Code& code, const std::vector<bool>& leaves)
      : code_(code), leaves_(leaves), loops_(code, Dominators(code)), next_(code.size() + loops_.all.size()) {
    for (BlockId id = 0; id < code.size(); ++id)
      for (const BlockId target : code.blocks[id].next)
        if (!leaves[target]) next_[id].push_back(vertex_for(id, target));
    for (std::uint32_t loop = 0; loop < loops_.all.size(); ++loop)
      if (const BlockId exit = main_exit(loop); exit != no_index)
        next_[code.size() + loop] = {vertex_for(loops_.all[loop].header, exit)};
    rank_.resize(next_.size());
    std::uint32_t rank = 0;
    for (const std::uint32_t vertex : kernel::reverse_post_order(next_)) rank_[vertex] = rank++;
  }

  // Each way out of the branch has a colour, and a vertex that two colours reach is a join with a colour of its own.
  [[nodiscard]] std::vector<BlockId> joins_after(BlockId branch, BlockId end) const {
    struct Reached {
      std::uint32_t vertex, colour;
      bool mixed = false;
    };
    std::map<std::uint32_t, Reached> front;  // by rank
    const auto reach = [&](std::uint32_t from, std::uint32_t vertex, std::uint32_t colour) {
      if (rank_[vertex] <= rank_[from]) return;
      Reached& reached = front.try_emplace(rank_[vertex], Reached{vertex, colour}).first->second;
      reached.mixed |= reached.colour != colour;
    };
    for (const std::uint32_t vertex : next_[branch]) reach(branch, vertex, vertex);
    std::vector<BlockId> joins;
    for (unsigned steps = 0; !front.empty() && steps < most_blocks_searched && joins.size() < most_early_joins;
         ++steps) {
      const Reached at = front.extract(front.begin()).mapped();
      const BlockId block = at.vertex < code_.size() ? at.vertex : loops_.all[at.vertex - code_.size()].header;
      if (block == end) break;
      if (at.mixed) joins.push_back(block);
      if (front.empty()) break;
      for (const std::uint32_t vertex : next_[at.vertex])
        reach(at.vertex, vertex, at.mixed ? static_cast<std::uint32_t>(next_.size()) + at.vertex : at.colour);
    }
    return joins;
  }

 private:
  [[nodiscard]] std::uint32_t vertex_for(BlockId from, BlockId to) const {
    const std::uint32_t loop = loops_.innermost[to];
    const bool turns = loop != no_index && loops_.all[loop].header == to && loops_.contains(loop, from);
    return turns ? code_.size() + loop : to;
  }

  [[nodiscard]] std::size_t work_after(BlockId exit, std::uint32_t loop) const {
    std::set<BlockId> seen;
    std::size_t work = 0;
    for (std::vector<BlockId> pending{exit}; !pending.empty() && seen.size() < most_blocks_searched / 8;) {
      const BlockId at = pending.back();
      pending.pop_back();
      if (loops_.contains(loop, at) || !seen.insert(at).second) continue;
      work += code_.blocks[at].nodes.size();
      pending.insert(pending.end(), code_.blocks[at].next.begin(), code_.blocks[at].next.end());
    }
    return work;
  }

  // Lanes that leave a loop in different turns are gathered at one exit: that with the most work after it, and the
  // loop's own end unless another has clearly more.
  [[nodiscard]] BlockId main_exit(std::uint32_t loop) const {
    constexpr std::size_t clearly_more = 8;
    std::map<BlockId, std::size_t> exits;
    for (const BlockId id : loops_.all[loop].blocks) {
      const std::vector<BlockId>& next = code_.blocks[id].next;
      const bool latch = std::ranges::count(next, loops_.all[loop].header) != 0;
      for (const BlockId target : next)
        if (!leaves_[target] && !loops_.contains(loop, target))
          exits[target] = std::max(exits[target], latch ? clearly_more : 0);
    }
    if (exits.size() > 1)
      for (auto& [target, worth] : exits) worth += work_after(target, loop);
    const auto best = std::ranges::max_element(exits, {}, [](const auto& exit) { return exit.second; });
    return best == exits.end() ? no_index : best->first;
  }

  const Code& code_;
  const std::vector<bool>& leaves_;
  Loops loops_;
  kernel::Successors next_;
  std::vector<std::uint32_t> rank_;
};

}  // namespace

Joins::Joins(const Code& code) : early(code.size()) {
  std::vector<bool> leaves;
  for (const Block& block : code.blocks) leaves.push_back(block.only_exits() || block.end.opcode == Opcode::trap);
  certain = kernel::reconvergence_points(successors_of(code), leaves);
  const TurnGraph turns(code, leaves);
  for (BlockId id = 0; id < code.size(); ++id)
    if (code.blocks[id].next.size() > 1) early[id] = turns.joins_after(id, certain[id]);
}

}  // namespace warpcast::ptx
