#include "traces/exec/graph/code.hpp"

#include <algorithm>

#include "traces/exec/graph/slots.hpp"
#include "traces/exec/ops/audit.hpp"
#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory_ops.hpp"

namespace warpcast::exec {
namespace {

// The targets of the edges that close a cycle in a depth-first search.
std::vector<bool> find_loop_heads(const Graph& graph) {
  enum class Visit : std::uint8_t { never, open, closed };
  std::vector<Visit> visits(graph.blocks.size());
  std::vector<bool> heads(graph.blocks.size());
  std::vector<std::pair<std::uint32_t, std::size_t>> path;
  if (!graph.blocks.empty()) path.emplace_back(0, 0);
  while (!path.empty()) {
    const GraphBlock& block = graph.blocks[path.back().first];
    const std::size_t edge = path.back().second++;
    visits[path.back().first] = edge > block.targets.size() ? Visit::closed : Visit::open;
    if (edge > block.targets.size()) {
      path.pop_back();
      continue;
    }
    const std::uint32_t to = edge < block.targets.size() ? block.targets[edge] : block.next;
    if (to != none && visits[to] == Visit::open) heads[to] = true;
    if (to != none && visits[to] == Visit::never) path.emplace_back(to, 0);
  }
  return heads;
}

// The blocks that some backward edge spans, which all blocks on a cycle are.
std::vector<bool> find_repeatable(const Graph& graph) {
  std::vector<bool> repeatable(graph.blocks.size());
  std::uint32_t earliest = none;
  for (auto n = static_cast<std::uint32_t>(graph.blocks.size()); n-- > 0;) {
    earliest = std::min(earliest, graph.blocks[n].next);
    for (const std::uint32_t target : graph.blocks[n].targets) earliest = std::min(earliest, target);
    repeatable[n] = earliest <= n;
  }
  return repeatable;
}

// By node: the loop that a comparison may end.
std::vector<std::uint32_t> find_loop_tests(const kernel::Outline& outline, const Graph& graph, const Flow& flow) {
  std::vector<std::uint32_t> tests(graph.nodes.size(), none);
  std::vector<bool> seen(graph.registers.size());
  for (std::uint32_t block = 0; block < graph.blocks.size(); ++block) {
    if (!outline.blocks[block].leaves_loop || graph.blocks[block].ending != Ending::branch) continue;
    for (std::vector<Reg> pending{graph.nodes[graph.blocks[block].end - 1].guard}; !pending.empty();) {
      const Reg predicate = pending.back();
      pending.pop_back();
      if (seen[predicate]) continue;
      seen[predicate] = true;
      for (const std::uint32_t n : flow.definitions[predicate]) {
        if (graph.nodes[n].compares) tests[n] = outline.blocks[block].loop;
        for (const Reg input : graph.nodes[n].inputs)
          if (graph.registers[input] == Width::predicate) pending.push_back(input);
      }
    }
  }
  return tests;
}

class Layout {
 public:
  Layout(const kernel::Outline& outline, const Graph& graph, const Flow& flow, const Aliases& aliases,
         const Liveness& liveness, Purpose purpose)
      : outline_(outline),
        graph_(graph),
        flow_(flow),
        liveness_(liveness),
        purpose_(purpose),
        plan_(assign_slots(graph, flow, liveness)),
        changing_(aliases.widen(flow.written)),
        own_writes_((aliases.widen(liveness.observed) & liveness.written & origin::global) != 0
                        ? 0
                        : aliases.widen(liveness.written) & origin::global),
        loop_heads_(find_loop_heads(graph)),
        repeatable_(find_repeatable(graph)),
        loop_tests_(find_loop_tests(outline, graph, flow)) {
    for (std::uint32_t block = 0; block < graph.blocks.size(); ++block)
      for (std::uint32_t n = graph.blocks[block].first; n < graph.blocks[block].end; ++n)
        if (is_poll(block, n)) polled_[graph.nodes[n].mbarrier] |= aliases.widen(flow.touches[n]);
  }

  std::unique_ptr<const Code> run() {
    std::vector<std::pair<std::size_t, std::size_t>> spans;
    for (std::uint32_t n = 0; n < graph_.blocks.size(); ++n) {
      const std::size_t first = code_->ops.size();
      add_block(n);
      spans.emplace_back(first, code_->ops.size() - (graph_.blocks[n].ending == Ending::jump ? 0 : 1));
    }
    for (std::size_t n = 0; n < spans.size(); ++n) {
      code_->blocks[n].first = code_->ops.data() + spans[n].first;
      code_->blocks[n].end = code_->ops.data() + spans[n].second;
    }
    mark_awaited();
    code_->traces = purpose_ == Purpose::trace;
    code_->bank_bytes = plan_.bank_bytes;
    code_->read_before_written = plan_.read_before_written;
    code_->moves_data_in |= liveness_.read | liveness_.written;
    return std::move(code_);
  }

 private:
  [[nodiscard]] bool reads_shared_state(std::uint32_t n) const {
    const Node& node = graph_.nodes[n];
    return liveness_.live[n] && node.reads_memory() && !node.image &&
           (flow_.touches[n] & (origin::global | origin::of(origin::shared) | origin::of(origin::mbarrier))) != 0;
  }
  [[nodiscard]] bool is_poll(std::uint32_t block, std::uint32_t n) const {
    const Node& node = graph_.nodes[n];
    return (node.mbarrier ? node.role == Role::load : outline_.blocks[block].spins) && reads_shared_state(n);
  }

  void mark_awaited() {
    if (std::ranges::all_of(code_->blocks, [](const CodeBlock& block) { return block.early_joins.empty(); })) return;
    for (const CodeBlock& block : code_->blocks) {
      for (const std::uint32_t join : block.early_joins) code_->blocks[join].flags |= CodeBlock::awaited;
      if (block.reconverge != none && (block.ending == Ending::branch || block.ending == Ending::table))
        code_->blocks[block.reconverge].flags |= CodeBlock::awaited;
    }
  }

  MicroOp with_slots(MicroOp op, const std::vector<Slot>& outputs, const std::vector<Slot>& inputs) {
    std::vector<Slot>& all = code_->slot_lists.emplace_back(outputs);
    all.insert(all.end(), inputs.begin(), inputs.end());
    op.slots = all.data();
    op.outputs = static_cast<std::uint8_t>(outputs.size());
    op.inputs = static_cast<std::uint8_t>(inputs.size());
    if (!outputs.empty()) op.out = outputs[0];
    std::copy_n(inputs.begin(), std::min(inputs.size(), op.in.size()), op.in.begin());
    op.traced &= purpose_ == Purpose::trace;
    return op;
  }

  MicroOp guarded(MicroOp op, std::uint32_t n) const {
    op.guarded = graph_.nodes[n].guard != none;
    op.guard = plan_.nodes[n].guard;
    return op;
  }

  // Neighbours under one guard share one change of the mask.
  void switch_guard(const MicroOp& wanted) {
    const bool same = wanted.guarded == guard_.guarded &&
                      (!wanted.guarded || (wanted.guard == guard_.guard && wanted.guard_flip == guard_.guard_flip));
    if (same && !guard_overwritten_) return;
    guard_ = wanted;
    guard_.run = set_guard;
    guard_overwritten_ = false;
    code_->ops.push_back(guard_);
  }

  void add_after_access(Handler handler, MicroOp op) {
    op.run = handler;
    code_->ops.push_back(op);
  }

  void add_location(std::uint32_t n, bool moves) {
    const Node& node = graph_.nodes[n];
    MicroOp locate = with_slots(moves ? node.op : guarded(node.op, n), {}, plan_.nodes[n].address);
    locate.immediate = node.offset;
    if (node.array != none) {
      MicroOp& check = code_->ops.emplace_back(locate);
      check.run = check_index;
      check.site = node.array;
    }
    locate.run = node.locate.run;
    locate.loop = node.locate.loop;
    locate.moves_data = moves;
    locate.only_traces = locate.traced && !moves && locate.lanes == all_lanes;
    code_->ops.push_back(locate);
  }

  void add_node(std::uint32_t block, std::uint32_t n) {
    const Node& node = graph_.nodes[n];
    const NodeSlots& slots = plan_.nodes[n];
    MicroOp op = with_slots(node.op, slots.outputs, slots.inputs);
    op.tests_loop = loop_tests_[n] != none;
    if (op.tests_loop) op.site = loop_tests_[n];
    if (slots.bank != warp_bank) return code_->hoisted[slots.bank].push_back(op);
    const bool moves = liveness_.live[n] && node.role != Role::ending;
    switch_guard(moves ? guarded(op, n) : MicroOp{});
    if (liveness_.located[n]) add_location(n, moves);
    if (!liveness_.live[n]) return;
    code_->ops.push_back(moves ? op : guarded(op, n));
    guard_overwritten_ = guard_.guarded && std::ranges::find(slots.outputs, guard_.guard) != slots.outputs.end();
    if (node.address.empty() || node.image) return;
    // A forged generic address must find memory there too.
    if (node.op.area == Area::generic) code_->moves_data_in |= ~origin::global;
    if (purpose_ == Purpose::outputs && (flow_.touches[n] & (changing_ | origin::on_chip)) != 0 && !node.mbarrier)
      add_after_access(audit_access, op);
    if (purpose_ == Purpose::trace && node.role == Role::load && (flow_.touches[n] & own_writes_) != 0)
      add_after_access(read_own_writes, op);
    if (is_poll(block, n)) add_after_access(node.mbarrier ? record_phase_wait : record_wait, op);
    if (node.writes_memory() && node.stores_inputs && (flow_.touches[n] & polled_[node.mbarrier]) != 0)
      add_after_access(node.mbarrier ? record_arrival : record_signal, op);
  }

  [[nodiscard]] std::uint8_t flags_of(std::uint32_t block, std::uint32_t n) const {
    const Node& node = graph_.nodes[n];
    if (!repeatable_[block] || outline_.blocks[block].spins || !node.synchronises || !reads_shared_state(n)) return 0;
    if (std::ranges::none_of(node.outputs, [&](Reg reg) { return liveness_.needed[reg]; })) return 0;
    return CodeBlock::polls |
           (node.role == Role::atomic && (flow_.touches[n] & origin::global) != 0 ? CodeBlock::takes_work : 0);
  }

  void add_block(std::uint32_t index) {
    const GraphBlock& source = graph_.blocks[index];
    CodeBlock block{.next = source.next,
                    .taken = source.targets.empty() ? none : source.targets[0],
                    .reconverge = outline_.blocks[index].reconverge,
                    .instructions = std::max(outline_.program->segments[index].input_instructions, 1U),
                    .ending = source.ending,
                    .heads_loop = loop_heads_[index],
                    .table = &source.targets,
                    .early_joins = outline_.blocks[index].early_joins};
    bool watched = block.heads_loop, reads_global = false;
    if (outline_.blocks[index].spins)
      block.flags = CodeBlock::spins | (loop_heads_[index] ? CodeBlock::starts_turn : 0);
    for (std::uint32_t n = source.first; n < source.end; ++n) {
      if (liveness_.live[n] || liveness_.located[n]) add_node(index, n);
      block.events += graph_.nodes[n].op.traced ? 1 : 0;
      block.flags |= flags_of(index, n);
      reads_global |= reads_shared_state(n) && (flow_.touches[n] & origin::global) != 0;
      watched |= loop_tests_[n] != none;
    }
    switch_guard({});
    code_->communicates |= block.flags != 0 && reads_global;
    if (source.needs_whole_warp) block.flags |= CodeBlock::needs_whole_warp;
    if (watched) block.flags |= CodeBlock::watched;
    code_->blocks.push_back(block);
  }

  const kernel::Outline& outline_;
  const Graph& graph_;
  const Flow& flow_;
  const Liveness& liveness_;
  Purpose purpose_;
  SlotPlan plan_;
  Origins changing_;
  Origins own_writes_;  // the global memory of which each block has a view of its own
  std::vector<bool> loop_heads_, repeatable_;
  std::vector<std::uint32_t> loop_tests_;
  std::array<Origins, 2> polled_{};  // by plain loads, and by mbarrier tests
  std::unique_ptr<Code> code_ = std::make_unique<Code>();
  MicroOp guard_;
  bool guard_overwritten_ = false;
};

}  // namespace

std::unique_ptr<const Code> lay_out(const kernel::Outline& outline, const Graph& graph, const Flow& flow,
                                    const Aliases& aliases, const Liveness& liveness, Purpose purpose) {
  return Layout(outline, graph, flow, aliases, liveness, purpose).run();
}

}  // namespace warpcast::exec
