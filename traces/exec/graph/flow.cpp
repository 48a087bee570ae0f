#include "traces/exec/graph/flow.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace warpcast::exec {
namespace {

// Arithmetic keeps the origins of all its inputs. A comparison keeps none, and a load gives `loaded`.
std::vector<Origins> register_origins(const Graph& graph) {
  std::vector<std::vector<std::uint32_t>> readers(graph.registers.size());
  for (std::uint32_t n = 0; n < graph.nodes.size(); ++n)
    for (const Reg input : graph.nodes[n].inputs) readers[input].push_back(n);
  std::vector<Origins> origins(graph.registers.size());
  std::vector<std::uint32_t> pending(graph.nodes.size());
  std::iota(pending.rbegin(), pending.rend(), 0);
  while (!pending.empty()) {
    const Node& node = graph.nodes[pending.back()];
    pending.pop_back();
    Origins found = node.origins;
    for (const Reg input : node.inputs) found |= origins[input];
    if (node.scales_index) found = origins[node.inputs.back()];
    if (node.reads_memory() || node.reads_constants) found = origin::of(origin::loaded);
    for (const Reg output : node.outputs) {
      if (graph.registers[output] == Width::predicate || (found & ~origins[output]) == 0) continue;
      origins[output] |= found;
      pending.insert(pending.end(), readers[output].begin(), readers[output].end());
    }
  }
  return origins;
}

Origins touched_by(const Node& node, Origins address, Origins escaping) {
  if (node.confined != 0) return node.confined;
  switch (node.op.area) {
    case Area::shared: return origin::of(origin::shared);
    case Area::local: return origin::of(origin::local);
    case Area::constant: return origin::of(origin::constant);
    case Area::parameter: return 0;
    case Area::global: return (address & origin::global) != 0 ? address & origin::global : origin::of(origin::anywhere);
    default:
      if ((address & origin::of(origin::loaded)) != 0) address |= escaping & ~origin::global;
      return address != 0 ? address : ~origin::global | origin::of(origin::anywhere);
  }
}

class LivenessSearch {
 public:
  LivenessSearch(const Graph& graph, const Flow& flow) : graph_(graph), flow_(flow) {
    result.live.resize(graph.nodes.size());
    result.located.resize(graph.nodes.size());
    result.needed.resize(graph.registers.size());
  }

  void need_addresses(std::uint32_t n) {
    result.located[n] = true;
    for (const Reg part : graph_.nodes[n].address) need(part);
    need(graph_.nodes[n].guard);
  }

  void need_node(std::uint32_t n) {
    if (result.live[n]) return;
    result.live[n] = true;
    const Node& node = graph_.nodes[n];
    if (!node.address.empty()) need_addresses(n);
    for (const Reg input : node.inputs) need(input);
    need(node.guard);
    if (node.reads_memory()) result.read |= flow_.touches[n];
    if (node.reads_memory() && (flow_.touches[n] & origin::of(origin::shared)) != 0)
      last_shared_read = std::max(last_shared_read, flow_.epochs[n].latest);
    if (node.reads_constants) result.read |= origin::of(origin::constant);
    if (node.writes_memory()) result.written |= flow_.touches[n];
  }

  void settle() {
    while (!pending_.empty()) {
      const Reg reg = pending_.back();
      pending_.pop_back();
      for (const std::uint32_t n : flow_.definitions[reg]) need_node(n);
    }
  }

  // With every write that a live read may see.
  void settle_memory(const Aliases& aliases, Origins wanted) {
    for (std::pair<Origins, std::uint32_t> served;;) {
      settle();
      const std::pair asked(wanted | aliases.widen(result.read), last_shared_read);
      if (std::exchange(served, asked) == asked) return;
      for (std::uint32_t n = 0; n < graph_.nodes.size(); ++n) {
        const Origins too_late = flow_.epochs[n].earliest > asked.second ? origin::of(origin::shared) : 0;
        if (graph_.nodes[n].writes_memory() && (flow_.touches[n] & asked.first & ~too_late) != 0) need_node(n);
      }
    }
  }

  void note_observed() {
    for (std::size_t n = 0; n < graph_.nodes.size(); ++n) {
      const Node& node = graph_.nodes[n];
      if (node.reads_memory() && !node.reads_tensor_map &&
          std::ranges::any_of(node.outputs, [&](Reg reg) { return result.needed[reg]; }))
        result.observed |= flow_.touches[n];
    }
  }

  Liveness result;
  std::uint32_t last_shared_read = 0;  // as an epoch

 private:
  void need(Reg reg) {
    if (reg == none || result.needed[reg]) return;
    result.needed[reg] = true;
    pending_.push_back(reg);
  }

  const Graph& graph_;
  const Flow& flow_;
  std::vector<Reg> pending_;
};

}  // namespace

Flow follow_pointers(const Graph& graph) {
  const std::vector<Origins> origins = register_origins(graph);
  Flow flow{.escaping = graph.exposed};
  flow.definitions.resize(graph.registers.size());
  for (std::uint32_t n = 0; n < graph.nodes.size(); ++n) {
    const Node& node = graph.nodes[n];
    for (const Reg output : node.outputs) flow.definitions[output].push_back(n);
    for (std::size_t k = node.image ? node.address.size() : 0; node.writes_memory() && k < node.inputs.size(); ++k)
      flow.escaping |= node.stores_inputs ? origins[node.inputs[k]] : 0;
  }
  for (const Node& node : graph.nodes) {
    flow.touches.push_back(node.address.empty() ? 0 : touched_by(node, origins[node.address[0]], flow.escaping));
    if (node.writes_memory()) flow.written |= flow.touches.back();
  }
  flow.epochs = find_epochs(graph, flow.definitions);
  return flow;
}

Origins Aliases::widen(Origins origins) const {
  Origins result = 0;
  for (; origins != 0; origins &= origins - 1) result |= of[std::countr_zero(origins)];
  return result;
}

Liveness find_live(const Graph& graph, const Flow& flow, const Aliases& aliases, Origins wanted, Purpose purpose) {
  LivenessSearch search(graph, flow);
  const auto count = static_cast<std::uint32_t>(graph.nodes.size());
  for (std::uint32_t n = 0; n < count; ++n) {
    if (graph.nodes[n].role >= Role::required && !graph.nodes[n].picks_method) search.need_node(n);
    if (!graph.nodes[n].address.empty() && purpose != Purpose::effects) search.need_addresses(n);
  }
  search.settle_memory(aliases, wanted);
  search.note_observed();
  // What only picks a method does not make blocks wait for one another. Each sees its own writes, but for a surface's.
  for (std::uint32_t n = 0; n < count; ++n)
    if (graph.nodes[n].picks_method) search.need_node(n);
  search.settle_memory(aliases, wanted);
  for (std::uint32_t n = 0; n < count; ++n)
    if (search.result.live[n] && graph.nodes[n].image && graph.nodes[n].writes_memory())
      search.result.observed |= flow.touches[n];
  return std::move(search.result);
}

}  // namespace warpcast::exec
