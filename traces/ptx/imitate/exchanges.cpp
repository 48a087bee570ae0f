// The lanes that a .sync instruction names wait for each other even at different instructions of one kind.
#include <algorithm>

#include "traces/ptx/imitate/divergence.hpp"
#include "traces/ptx/imitate/passes.hpp"

namespace warpcast::ptx {
namespace {

// A bit for each kind of exchange.
using Kinds = std::uint64_t;

class ExchangeKinds {
 public:
  Kinds of(const Node& node) {
    if (!node.is_exchange() || node.guarded()) return 0;
    const std::string name = spelling_of(node.statement);
    auto known = std::ranges::find(names_, name);
    if (known == names_.end()) known = names_.insert(known, name);
    return Kinds{1} << (known - names_.begin()) % 64;
  }

 private:
  std::vector<std::string> names_;
};

// By block: the kinds that lanes can come to from its start without passing a barrier.
std::vector<Kinds> kinds_ahead(const Code& code, ExchangeKinds& kinds) {
  std::vector<Kinds> ahead(code.size());
  std::vector<bool> open(code.size());
  for (BlockId id = 0; id < code.size(); ++id) {
    const std::vector<Node>& nodes = code.blocks[id].nodes;
    const auto barrier = std::ranges::find_if(nodes, &Node::is_barrier);
    std::for_each(nodes.begin(), barrier, [&](const Node& node) { ahead[id] |= kinds.of(node); });
    open[id] = barrier == nodes.end();
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (BlockId id = code.size(); id-- > 0;) {
      const Kinds before = ahead[id];
      for (const BlockId target : code.blocks[id].next) ahead[id] |= open[id] ? ahead[target] : 0;
      changed |= ahead[id] != before;
    }
  }
  return ahead;
}

// By block: the kinds that the lanes which have parted from its own can come to.
std::vector<Kinds> kinds_elsewhere(const Code& code, const std::vector<Kinds>& ahead) {
  const Divergence divergence(code);
  std::vector<Kinds> elsewhere(code.size());
  for (BlockId id = 0; id < code.size(); ++id) {
    if (!divergence.parts[id]) continue;
    for (const BlockId side : code.blocks[id].next) {
      Kinds others = 0;
      for (const BlockId other : code.blocks[id].next) others |= other != side ? ahead[other] : 0;
      for (std::vector<BlockId> pending{side}; !pending.empty();) {
        const BlockId at = pending.back();
        pending.pop_back();
        if (at == divergence.meeting.certain[id] || (others & ~elsewhere[at]) == 0) continue;
        elsewhere[at] |= others;
        pending.insert(pending.end(), code.blocks[at].next.begin(), code.blocks[at].next.end());
      }
    }
  }
  return elsewhere;
}

}  // namespace

void find_divergent_exchanges(Code& code) {
  ExchangeKinds kinds;
  const std::vector<Kinds> ahead = kinds_ahead(code, kinds);
  if (std::ranges::all_of(ahead, [](Kinds own) { return own == 0; })) return;
  const std::vector<Kinds> elsewhere = kinds_elsewhere(code, ahead);
  Kinds divergent = 0;
  for (BlockId id = 0; id < code.size(); ++id)
    for (const Node& node : code.blocks[id].nodes) divergent |= kinds.of(node) & elsewhere[id];
  for (Block& block : code.blocks)
    for (Node& node : block.nodes) node.meets = (kinds.of(node) & divergent) != 0;
}

}  // namespace warpcast::ptx
