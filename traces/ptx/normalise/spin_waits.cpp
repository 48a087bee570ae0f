// A loop spins if one more turn could only differ through what another thread writes.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "traces/ptx/normalise/flow.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {
namespace {

// Longer loops do more than wait, and the analysis below is quadratic.
constexpr std::size_t most_nodes = 400;

bool is_poll(const Node& node) {
  if (node.is(Opcode::mbarrier)) return node.has("try_wait") || node.has("test_wait");
  if (node.opcode == Opcode::ld) return (node.memory & ~local_memory) != 0;
  if (node.opcode != Opcode::atom || !node.has_result) return false;
  const Operand& amount = node.operand(2);
  const bool adds_nothing = amount.form == Form::integer && amount.value == 0 && (node.has("add") || node.has("xor"));
  return adds_nothing || node.has("cas") || node.has("exch") || node.has("or") || node.has("and") || node.has("max") ||
         node.has("min");
}

bool only_delays(const Node& node) {
  if (node.effect == Effect::fence)
    return node.is(Opcode::nanosleep) || node.is(Opcode::fence) || node.is(Opcode::mov) || node.has("warp");
  return !node.writes_memory();
}

// The registers that the loop writes, less those that `settles` lets follow from the others.
template <class Settles>
std::unordered_set<Register> unsettled(const std::vector<const Node*>& nodes, Settles settles) {
  std::unordered_map<Register, unsigned> writers;
  for (const Node* node : nodes) for_each_result(*node, [&](Register r) { ++writers[r]; });
  std::vector<const Node*> pending = nodes;
  const auto settle = [&](const Node* node) {
    bool ready = settles(*node);
    for_each_use(*node, [&](Register r) {
      const bool guards_poll = is_poll(*node) && node->guarded() && r == node->statement.guard->index;
      ready &= guards_poll || !writers.contains(r) || writers[r] == 0;
    });
    if (ready) for_each_result(*node, [&](Register r) { --writers[r]; });
    return ready;
  };
  while (std::erase_if(pending, settle) != 0) {
  }
  std::unordered_set<Register> result;
  for (const auto& [r, count] : writers)
    if (count != 0) result.insert(r);
  return result;
}

bool spins(const Code& code, const Loop& loop) {
  std::vector<const Node*> nodes;
  for (const BlockId id : loop.blocks) {
    for (const Node& node : code.blocks[id].nodes) {
      if ((!is_poll(node) && !only_delays(node)) || nodes.size() == most_nodes) return false;
      nodes.push_back(&node);
    }
  }
  if (std::ranges::none_of(nodes, [](const Node* node) { return is_poll(*node); })) return false;
  const auto varying = unsettled(nodes, [](const Node& node) { return node.effect == Effect::pure; });
  const auto stateful =
      unsettled(nodes, [](const Node& node) { return node.effect != Effect::fence || is_poll(node); });
  bool waits = true, exit_is_polled = false;
  for (const Node* node : nodes)
    for (std::size_t n = 1; is_poll(*node) && n < node->statement.operands.size(); ++n)
      for_each_register(node->operand(n), [&](Register r) { waits &= !varying.contains(r); });
  for (const BlockId id : loop.blocks) {
    const Block& block = code.blocks[id];
    if (std::ranges::all_of(block.next, [&](BlockId to) { return std::ranges::binary_search(loop.blocks, to); }))
      continue;
    for_each_use(block.end, [&](Register r) {
      waits &= !stateful.contains(r);
      exit_is_polled |= varying.contains(r);
    });
  }
  return waits && exit_is_polled;
}

bool takes_lock(const Block& block) {
  return block.spins && std::ranges::count(block.nodes, Opcode::atom, &Node::opcode) != 0;
}

bool gathers_lanes(const Node& node) { return node.is(Opcode::barrier) || node.has("sync"); }

// The executor gathers a warp at the start of a block that needs all its lanes. A lane that holds a lock would wait
// there for lanes that spin on it, so what follows a possible release becomes a block of its own.
void split_after_releases(Code& code) {
  for (BlockId id = 0; id < code.size(); ++id) {
    std::vector<Node>& nodes = code.blocks[id].nodes;
    const auto cut = std::find_if(std::ranges::find_if(nodes, &Node::writes_memory), nodes.end(), gathers_lanes);
    if (cut == nodes.end() || code.blocks[id].spins) continue;
    Block rest{.nodes = {cut, nodes.end()}, .end = code.blocks[id].end, .next = code.blocks[id].next};
    nodes.erase(cut, nodes.end());
    code.blocks[id].jump_to(code.size());
    code.blocks.push_back(std::move(rest));
  }
  reorder(code);
}

}  // namespace

void find_spin_waits(Code& code) {
  for (const Loop& loop : Loops(code, Dominators(code)).all)
    if (spins(code, loop))
      for (const BlockId id : loop.blocks) code.blocks[id].spins = true;
  if (std::ranges::any_of(code.blocks, takes_lock)) split_after_releases(code);
}

}  // namespace warpcast::ptx
