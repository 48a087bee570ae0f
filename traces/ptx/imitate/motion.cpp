// Moves work out of loops, and down to where it is needed.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {
namespace {

bool is_movable_load(const Code& code, const Node& node) {
  return node.effect == Effect::load && !node.is_volatile && !code.as_written && !node.is(Opcode::ldmatrix) &&
         !node.is(Opcode::wmma);
}

void hoist_from(Code& code, const Loops& loops, std::uint32_t index, BlockId preheader, std::vector<BlockId>& homes) {
  const Loop& loop = loops.all[index];
  std::uint8_t changed = 0;
  for (const BlockId id : loop.blocks)
    for (const Node& node : code.blocks[id].nodes) changed |= node.clobbers();
  for (const BlockId id : loop.blocks) {
    if (loops.innermost[id] != index) continue;
    for (Node& node : std::exchange(code.blocks[id].nodes, {})) {
      // Only the header is sure to run, and a load that might not have run might fault.
      bool invariant = node.effect == Effect::pure ||
                       (id == loop.header && is_movable_load(code, node) && (node.memory & changed) == 0);
      for_each_use(node, [&](Register r) {
        invariant = invariant && (homes[r] == no_index || !loops.contains(index, homes[r]));
      });
      if (invariant) for_each_result(node, [&](Register r) { homes[r] = preheader; });
      code.blocks[invariant ? preheader : id].nodes.push_back(std::move(node));
    }
  }
}

// A register and a number: as cheap to work out again as to keep.
bool is_offset(const Node& node) {
  return node.opcode == Opcode::add && node.effect == Effect::pure && !node.guarded() &&
         node.operand(1).form == Form::reg && node.operand(2).form == Form::integer;
}

// By result, the offsets from each register that has more of them than ptxas would keep.
std::unordered_map<Register, Node> crowded_offsets(const Code& code) {
  constexpr std::size_t most_kept = 32;
  std::unordered_map<Register, std::vector<const Node*>> by_base;
  for (const Block& block : code.blocks)
    for (const Node& node : block.nodes)
      if (is_offset(node)) by_base[node.operand(1).index].push_back(&node);
  std::unordered_map<Register, Node> crowded;
  for (const auto& [base, offsets] : by_base)
    if (offsets.size() > most_kept)
      for (const Node* node : offsets) crowded.emplace(node->operand(0).index, *node);
  return crowded;
}

// The load of a pointer parameter that the register holds, directly or as a global address.
const Node* pointer_load(const Definitions& definitions, Register r) {
  const Node* node = definitions.node[r];
  if (node != nullptr && node->opcode == Opcode::cvta && node->has("to") && is_plain_register(node->operand(1)))
    node = definitions.node[node->operand(1).index];
  const bool loads = node != nullptr && node->opcode == Opcode::ld && node->space == StateSpace::param &&
                     node->effect == Effect::pure && !node->guarded() && node->bytes() == 8 &&
                     node->result() != no_index;
  return loads ? node : nullptr;
}

// The operand of a sum that is an array's start, where the other is a scaled index.
Operand* indexed_base(const Definitions& definitions, Node& node) {
  if (node.opcode != Opcode::add || !is_plain_register(node.operand(1)) || !is_plain_register(node.operand(2)))
    return nullptr;
  for (const std::size_t side : {1, 2}) {
    const Node* index = definitions.node[node.operand(3 - side).index];
    if (index != nullptr && index->opcode == Opcode::mul && index->has("wide") &&
        pointer_load(definitions, node.operand(side).index) != nullptr)
      return &node.operand(side);
  }
  return nullptr;
}

class Sinker {
 public:
  explicit Sinker(Code& code)
      : code_(code),
        dominators_(code),
        loops_(code, dominators_),
        needed_in_(code.registers.size(), no_index),
        arrivals_(code.size()) {}

  void run() {
    for (const Block& block : code_.blocks)
      for (const Phi& phi : block.phis)
        for (const Phi::Input& input : phi.inputs) need(input.value, input.from);
    for (BlockId id = code_.size(); id-- > 0;) sink_from(id);
    for (BlockId id = 0; id < code_.size(); ++id) {
      std::vector<Node>& nodes = code_.blocks[id].nodes;
      nodes.insert(nodes.begin(), std::make_move_iterator(arrivals_[id].rbegin()),
                   std::make_move_iterator(arrivals_[id].rend()));
    }
  }

 private:
  void need(Register r, BlockId block) {
    needed_in_[r] = needed_in_[r] == no_index ? block : dominators_.common(needed_in_[r], block);
  }

  // The lowest block on the way to its uses that only some warps reach. Parameters are loaded where they are used.
  [[nodiscard]] BlockId destination(const Node& node, BlockId home, std::uint8_t changed_later) const {
    BlockId lowest = no_index;
    for_each_result(node, [&](Register r) {
      if (needed_in_[r] != no_index)
        lowest = lowest == no_index ? needed_in_[r] : dominators_.common(lowest, needed_in_[r]);
    });
    const bool load = is_movable_load(code_, node) && (node.memory & changed_later) == 0;
    if (lowest == no_index || (node.effect != Effect::pure && !load) || !dominators_.dominates(home, lowest))
      return home;
    BlockId best = home;
    for (BlockId at = lowest; at != home; at = dominators_.parent(at)) {
      const Block& block = code_.blocks[at];
      if (loops_.innermost[at] != loops_.innermost[home]) continue;
      const bool conditional = block.before.size() == 1 && code_.blocks[block.before[0]].next.size() > 1 &&
                               loops_.innermost[block.before[0]] == loops_.innermost[home];
      if (load ? conditional && block.before[0] == home : best == home && (conditional || node.opcode == Opcode::ld))
        best = at;
    }
    return best;
  }

  void sink_from(BlockId id) {
    Block& block = code_.blocks[id];
    for_each_use(block.end, [&](Register r) { need(r, id); });
    std::vector<Node> nodes = std::exchange(block.nodes, {});
    std::uint8_t changed = 0;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const BlockId to = destination(*node, id, changed);
      changed |= node->clobbers();
      for_each_use(*node, [&](Register r) { need(r, to); });
      (to == id ? block.nodes : arrivals_[to]).push_back(std::move(*node));
    }
    std::ranges::reverse(block.nodes);
  }

  Code& code_;
  Dominators dominators_;
  Loops loops_;
  std::vector<BlockId> needed_in_;
  std::vector<std::vector<Node>> arrivals_;  // last first
};

}  // namespace

void hoist_invariants(Code& code) {
  const Dominators dominators(code);
  const Loops loops(code, dominators);
  std::vector<BlockId> homes = Definitions(code).block;
  for (std::uint32_t index = 0; index < loops.all.size(); ++index) {
    const BlockId preheader = dominators.parent(loops.all[index].header);
    if (code.blocks[preheader].next.size() == 1) hoist_from(code, loops, index, preheader, homes);
  }
}

void recompute_offsets(Code& code) {
  const std::unordered_map<Register, Node> crowded = crowded_offsets(code);
  if (crowded.empty()) return;
  for (Block& block : code.blocks) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for_each_use(node, [&](Register& r) {
        const auto offset = crowded.find(r);
        if (offset == crowded.end()) return;
        r = code.add_register(code.registers[r]);
        block.nodes.emplace_back(offset->second).statement.operands.front().index = r;
      });
      block.nodes.push_back(std::move(node));
    }
  }
  remove_dead_code(code);
}

void reload_pointers(Code& code) {
  const Definitions definitions(code);
  std::vector<std::vector<Node>> reloads(code.size());
  for (BlockId id = 0; id < code.size(); ++id) {
    Block& block = code.blocks[id];
    if (block.before.size() != 1 || code.blocks[block.before[0]].next.size() == 1) continue;
    std::unordered_map<Register, Register> reloaded;
    for (Node& node : block.nodes) {
      Operand* base = indexed_base(definitions, node);
      if (base == nullptr || definitions.block[base->index] == id) continue;
      const auto [entry, fresh] = reloaded.try_emplace(base->index);
      if (fresh) {
        const Node* writer = definitions.node[base->index];
        Register value = code.add_register(code.registers[base->index]);
        reloads[id].emplace_back(*pointer_load(definitions, base->index)).operand(0).index = value;
        if (writer->opcode == Opcode::cvta) {
          Node& conversion = reloads[id].emplace_back(*writer);
          conversion.operand(1).index = value;
          conversion.operand(0).index = value = code.add_register(code.registers[base->index]);
        }
        entry->second = value;
      }
      base->index = entry->second;
    }
  }
  for (BlockId id = 0; id < code.size(); ++id)
    code.blocks[id].nodes.insert(code.blocks[id].nodes.begin(), reloads[id].begin(), reloads[id].end());
  remove_dead_code(code);
}

void sink_to_uses(Code& code) { Sinker(code).run(); }

}  // namespace warpcast::ptx
