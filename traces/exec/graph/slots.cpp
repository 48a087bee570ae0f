#include "traces/exec/graph/slots.hpp"

#include <algorithm>
#include <optional>

#include "traces/exec/ops/exchanges.hpp"

namespace warpcast::exec {
namespace {

// Three kinds of value: those computed once, those that cross from one basic block to another and so belong to the
// warp, and those that die in their block, which all warps keep in the same scratch space.
class SlotAssigner {
 public:
  SlotAssigner(const Graph& graph, const Flow& flow, const Liveness& liveness)
      : graph_(graph),
        flow_(flow),
        liveness_(liveness),
        home_(graph.registers.size()),
        current_(graph.registers.size()),
        first_kill_(graph.registers.size(), none),
        live_out_(graph.blocks.size()) {
    plan_.nodes.resize(graph.nodes.size());
    plan_.bank_bytes[scratch_bank] = bytes_for(Width::wide);  // the sink
    plan_.bank_bytes[warp_bank] = graph.has_exchanges ? exchange_bytes : 0;
  }

  SlotPlan run() {
    hoist();
    place_crossing_values();
    for (std::uint32_t block = 0; block < graph_.blocks.size(); ++block) place_in_block(block);
    return std::move(plan_);
  }

 private:
  struct Range {
    std::uint32_t first, last;
    Reg reg;
  };
  struct Appearances {
    std::vector<std::uint32_t> read_first, written, killed;  // blocks
  };

  Slot take(Bank bank, Width width) {
    std::vector<Slot>& free = free_[bank][static_cast<int>(width)];
    if (free.empty())
      return {bank, width, std::exchange(plan_.bank_bytes[bank], plan_.bank_bytes[bank] + bytes_for(width))};
    const Slot slot = free.back();
    free.pop_back();
    return slot;
  }
  void release(Slot slot) { free_[slot.bank()][static_cast<int>(slot.width())].push_back(slot); }

  [[nodiscard]] bool hoisted(Reg reg) const { return home_[reg] && home_[reg]->bank() < warp_bank; }
  [[nodiscard]] bool runs_in_warp(std::uint32_t n) const {
    return (liveness_.live[n] || liveness_.located[n]) && plan_.nodes[n].bank == warp_bank;
  }
  [[nodiscard]] bool kills(const Node& node, Reg reg) const {
    return node.guard == none || reg >= graph_.first_temporary;
  }

  // A register with one definition has that value wherever it is defined at all, so even a guard can be dropped.
  void hoist() {
    for (std::uint32_t n = 0; n < graph_.nodes.size(); ++n) {
      const Node& node = graph_.nodes[n];
      if (!liveness_.live[n] || node.role != Role::pure || flow_.definitions[node.outputs[0]].size() != 1) continue;
      unsigned bank = node.varies;
      for (const Reg input : node.inputs) bank |= hoisted(input) ? home_[input]->bank() : Word{warp_bank};
      if (bank == warp_bank) continue;
      NodeSlots& slots = plan_.nodes[n];
      slots.bank = static_cast<Bank>(bank);
      slots.outputs = {home_[node.outputs[0]].emplace(take(slots.bank, graph_.registers[node.outputs[0]]))};
      for (const Reg input : node.inputs) slots.inputs.push_back(*home_[input]);
    }
  }

  std::vector<Appearances> find_appearances() const {
    std::vector<Appearances> found(graph_.registers.size());
    const auto note = [](std::vector<std::uint32_t>& blocks, std::uint32_t block) {
      if (blocks.empty() || blocks.back() != block) blocks.push_back(block);
    };
    for (std::uint32_t block = 0; block < graph_.blocks.size(); ++block) {
      const auto read = [&](Reg reg) {
        if (reg != none && !hoisted(reg) && (found[reg].killed.empty() || found[reg].killed.back() != block))
          note(found[reg].read_first, block);
      };
      for (std::uint32_t n = graph_.blocks[block].first; n < graph_.blocks[block].end; ++n) {
        const Node& node = graph_.nodes[n];
        if (!runs_in_warp(n)) continue;
        read(node.guard);
        std::ranges::for_each(node.address, read);
        if (!liveness_.live[n]) continue;
        std::ranges::for_each(node.inputs, read);
        for (const Reg output : node.outputs) {
          note(found[output].written, block);
          if (kills(node, output)) note(found[output].killed, block);
        }
      }
    }
    return found;
  }

  std::vector<std::vector<std::uint32_t>> find_predecessors() const {
    std::vector<std::vector<std::uint32_t>> predecessors(graph_.blocks.size());
    for (std::uint32_t block = 0; block < graph_.blocks.size(); ++block) {
      if (graph_.blocks[block].next != none) predecessors[graph_.blocks[block].next].push_back(block);
      for (const std::uint32_t target : graph_.blocks[block].targets)
        if (target != none) predecessors[target].push_back(block);
    }
    return predecessors;
  }

  // Walks back from each register's reads to its definitions.
  std::vector<Range> find_ranges(std::vector<Reg>& live_at_entry) {
    const std::vector<Appearances> appearances = find_appearances();
    const std::vector<std::vector<std::uint32_t>> predecessors = find_predecessors();
    std::vector<Reg> live_in(graph_.blocks.size(), none), written = live_in, killed = live_in;
    std::vector<Range> ranges;
    for (Reg reg = 0; reg < appearances.size(); ++reg) {
      std::vector<std::uint32_t> pending = appearances[reg].read_first;
      if (pending.empty()) continue;
      for (const std::uint32_t block : pending) live_in[block] = reg;
      for (const std::uint32_t block : appearances[reg].written) written[block] = reg;
      for (const std::uint32_t block : appearances[reg].killed) killed[block] = reg;
      Range range{pending.front(), pending.back(), reg};
      while (!pending.empty()) {
        const std::uint32_t block = pending.back();
        pending.pop_back();
        for (const std::uint32_t before : predecessors[block]) {
          range = {std::min(range.first, before), std::max(range.last, before), reg};
          if (std::exchange(written[before], none) == reg) live_out_[before].push_back(reg);
          if (killed[before] != reg && std::exchange(live_in[before], reg) != reg) pending.push_back(before);
        }
      }
      if (live_in[0] == reg) live_at_entry.push_back(reg);
      ranges.push_back(range);
    }
    return ranges;
  }

  void place_crossing_values() {
    std::vector<Reg> live_at_entry;
    std::vector<Range> by_start = find_ranges(live_at_entry), by_end = by_start;
    std::ranges::stable_sort(by_start, {}, &Range::first);
    std::ranges::stable_sort(by_end, {}, &Range::last);
    auto ended = by_end.begin();
    for (const Range& range : by_start) {
      for (; ended->last < range.first; ++ended) release(*home_[ended->reg]);
      home_[range.reg] = take(warp_bank, graph_.registers[range.reg]);
    }
    for (const Reg reg : live_at_entry) plan_.read_before_written.push_back(*home_[reg]);
  }

  Slot place_read(Reg reg, std::uint32_t node) {
    if (hoisted(reg)) return *home_[reg];
    if (!current_[reg]) {
      current_[reg] = first_kill_[reg] < node ? take(scratch_bank, graph_.registers[reg]) : *home_[reg];
      touched_.push_back(reg);
    }
    return *current_[reg];
  }

  void place_node(std::uint32_t n) {
    const Node& node = graph_.nodes[n];
    NodeSlots& slots = plan_.nodes[n];
    std::vector<Slot> freed;
    if (liveness_.live[n]) {
      for (const Reg reg : node.outputs) {
        slots.outputs.push_back(current_[reg].value_or(Slot::sink(graph_.registers[reg])));
        if (!current_[reg] || !kills(node, reg)) continue;
        if (current_[reg]->bank() == scratch_bank) freed.push_back(*current_[reg]);
        current_[reg].reset();
      }
      for (const Reg reg : node.inputs) slots.inputs.push_back(place_read(reg, n));
    }
    for (const Reg reg : node.address) slots.address.push_back(place_read(reg, n));
    if (node.guard != none) slots.guard = place_read(node.guard, n);
    for (const Slot slot : freed) release(slot);
  }

  // From the last node to the first, so a value gets its slot at its last read and gives it up where it is defined.
  void place_in_block(std::uint32_t index) {
    const GraphBlock& block = graph_.blocks[index];
    touched_ = live_out_[index];
    for (const Reg reg : touched_) current_[reg] = home_[reg];
    for (std::uint32_t n = block.end; n-- > block.first;) {
      for (const Reg reg : graph_.nodes[n].outputs) {
        if (liveness_.live[n] && kills(graph_.nodes[n], reg)) first_kill_[reg] = n;
        touched_.push_back(reg);
      }
    }
    for (std::uint32_t n = block.end; n-- > block.first;)
      if (runs_in_warp(n)) place_node(n);
    for (const Reg reg : touched_) {
      current_[reg].reset();
      first_kill_[reg] = none;
    }
  }

  const Graph& graph_;
  const Flow& flow_;
  const Liveness& liveness_;
  SlotPlan plan_;
  std::vector<std::optional<Slot>> home_, current_;  // by register
  std::vector<std::uint32_t> first_kill_;            // in the block at hand
  std::vector<Reg> touched_;
  std::vector<std::vector<Reg>> live_out_;  // of the registers that each block writes
  std::array<std::array<std::vector<Slot>, 3>, bank_count> free_;
};

}  // namespace

SlotPlan assign_slots(const Graph& graph, const Flow& flow, const Liveness& liveness) {
  return SlotAssigner(graph, flow, liveness).run();
}

}  // namespace warpcast::exec
