#include "traces/exec/graph/pruning.hpp"

#include <algorithm>
#include <optional>

#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/warp_ops.hpp"

namespace warpcast::exec {
namespace {

// Constants are shared by later statements, wherever the first of those lies.
bool outlives_its_block(const Graph& graph, const Node& node) {
  return node.role == Role::pure && node.outputs[0] >= graph.first_temporary;
}

// Goes through the nodes in order. A register is known if all its writers have been seen, and those that can run agree.
class Foresight {
 public:
  Foresight(const Graph& graph, const Flow& flow, LaunchState& launch, Patterns& patterns)
      : graph_(graph), flow_(flow), values_(graph.registers.size()), asked_(graph.registers.size()) {
    context_.banks[scratch_bank] = reinterpret_cast<std::byte*>(storage_.data());
    context_.launch = &launch;
    context_.block = &first_block_;
    context_.patterns = &patterns;
    context_.loops = lane_loops(Isa::portable);
  }

  // Empty if a backward edge leads to a block that was taken for unreached.
  std::vector<Fate> run() {
    std::vector<bool> reached(graph_.blocks.size());
    reached[0] = true;
    for (std::uint32_t id = 0; id < graph_.blocks.size(); ++id) {
      const GraphBlock& block = graph_.blocks[id];
      for (std::uint32_t n = block.first; n < block.end; ++n) fates_.push_back(fate_of(graph_.nodes[n], reached[id]));
      if (!reached[id]) continue;
      const Fate branch = block.ending == Ending::branch ? fates_.back() : Fate::open;
      std::vector<std::uint32_t> targets = branch == Fate::never ? std::vector<std::uint32_t>{} : block.targets;
      if (branch != Fate::always) targets.push_back(block.next);
      for (const std::uint32_t target : targets) {
        if (target < id && !reached[target]) return {};
        if (target != none) reached[target] = true;
      }
    }
    return std::move(fates_);
  }

 private:
  static constexpr unsigned deepest = 64, places = 5;
  static constexpr Word place_bytes = bytes_for(Width::wide);

  Fate fate_of(const Node& node, bool reached) {
    if (!reached) return outlives_its_block(graph_, node) ? Fate::open : Fate::unreached;
    const std::optional<Wide> guard = node.guard == none ? std::nullopt : value_of(node.guard, 0);
    return !guard ? Fate::open : (*guard != 0) == (node.op.guard_flip == 0) ? Fate::always : Fate::never;
  }

  std::optional<Wide> value_of(Reg reg, unsigned depth) {
    if (asked_[reg] || depth == deepest) return values_[reg];
    asked_[reg] = true;
    std::optional<Wide> agreed;
    for (const std::uint32_t n : flow_.definitions[reg]) {
      if (n < fates_.size() && fates_[n] >= Fate::never) continue;
      const std::optional<Wide> own = n < fates_.size() ? result_of(graph_.nodes[n], depth) : std::nullopt;
      if (!own || (agreed && agreed != own)) return std::nullopt;
      agreed = own;
    }
    return values_[reg] = agreed;
  }

  [[nodiscard]] bool is_fixed(const Node& node) const {
    if (node.op.run != read_special)
      return node.role == Role::pure && !node.reads_constants && node.inputs.size() < places;
    const auto which = static_cast<Special>(node.op.mode.variant);
    const Dim3 grid = context_.launch->info->grid;
    return which == Special::block_shape || which == Special::grid_shape ||
           (which == Special::block && std::array{grid.x, grid.y, grid.z}[node.op.immediate] == 1);
  }

  std::optional<Wide> result_of(const Node& node, unsigned depth) {
    if (!is_fixed(node) ||
        !std::ranges::all_of(node.inputs, [&](Reg input) { return value_of(input, depth + 1).has_value(); }))
      return std::nullopt;
    std::array<Slot, places> slots{Slot{scratch_bank, graph_.registers[node.outputs[0]], 0}};
    for (Word n = 0; n < node.inputs.size(); ++n) {
      slots[n + 1] = {scratch_bank, graph_.registers[node.inputs[n]], (n + 1) * place_bytes};
      context_.write_uniform(slots[n + 1], values_[node.inputs[n]].value_or(0));
    }
    MicroOp op = node.op;
    op.out = slots[0];
    op.in = {slots[1], slots[2], slots[3]};
    op.slots = slots.data();
    op.outputs = 1;
    op.inputs = static_cast<std::uint8_t>(node.inputs.size());
    op.run(op, context_);
    return context_.read(op.out, 0);
  }

  const Graph& graph_;
  const Flow& flow_;
  std::vector<Fate> fates_;
  std::vector<std::optional<Wide>> values_;
  std::vector<bool> asked_;
  std::array<Value, places * place_bytes / sizeof(Value)> storage_{};
  BlockState first_block_;
  Context context_{};
};

}  // namespace

std::vector<Fate> foresee(const Graph& graph, const Flow& flow, LaunchState& launch, Patterns& patterns) {
  std::vector<Fate> fates = Foresight(graph, flow, launch, patterns).run();
  for (std::size_t n = 0; n < fates.size(); ++n)
    if (fates[n] >= Fate::never && !graph.nodes[n].address.empty()) return fates;
  return {};
}

Graph pruned(Graph graph, const std::vector<Fate>& fates) {
  for (GraphBlock& block : graph.blocks) {
    const Fate last = block.ending == Ending::jump ? Fate::open : fates[block.end - 1];
    const bool settled = last == Fate::unreached || (block.ending == Ending::branch && last != Fate::open);
    for (std::uint32_t n = block.first; n < block.end; ++n) {
      Node& node = graph.nodes[n];
      if (node.role == Role::ending ? !settled : fates[n] < Fate::never) continue;
      // An access that is switched off still has its place in the trace.
      const bool traced = node.op.traced && fates[n] == Fate::never;
      node = {.op = node.op, .role = traced ? Role::required : Role::in_place};
      node.op.run = trace_nothing;
    }
    if (!settled) continue;
    if (last == Fate::always) block.next = block.targets[0];
    block.ending = Ending::jump;
    block.targets.clear();
  }
  return graph;
}

}  // namespace warpcast::exec
