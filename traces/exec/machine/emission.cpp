// Leaves static single assignment. Each phi has a register that every predecessor of its block sets.
#include <algorithm>
#include <utility>

#include "traces/exec/machine/lane_ops.hpp"
#include "traces/exec/machine/passes.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using Kind = Term::Kind;

template <class AnyNode, class Visit>
void for_reads(AnyNode& node, Visit visit) {
  std::ranges::for_each(node.inputs, visit);
  std::ranges::for_each(node.address, visit);
  if (node.guard != none) visit(node.guard);
}

class Emitter {
 public:
  Emitter(Lifted& lifted, const Blocks& blocks, std::span<const Word> pointer_offsets, Isa isa)
      : lifted_(lifted),
        terms_(lifted.terms),
        blocks_(blocks),
        pointer_offsets_(pointer_offsets),
        isa_(isa),
        graph_(std::move(lifted.graph)),
        phis_(blocks.spans.size()),
        pure_(blocks.spans.size()) {}

  Graph run() {
    find_uses();
    for (Id id = 0; id < uses_.size(); ++id) {
      const Term& term = terms_[id];
      if (term.kind == Kind::variable || (term.kind == Kind::phi && uses_[id].needed))
        uses_[id].reg = uses_[id].incoming = add_register(term.width);
      if (uses_[id].needed && term.kind <= Kind::phi)
        (term.kind == Kind::phi ? phis_ : pure_)[term.block].push_back(id);
    }
    graph_.first_temporary = static_cast<Reg>(graph_.registers.size());
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) emit_block(id);
    return std::move(graph_);
  }

 private:
  struct Uses {
    bool needed = false, emitted = false;
    bool by_ending = false;
    unsigned phi_uses = 0;
    BlockId first = none, last = 0;  // the blocks that read it, but for phis
    Reg reg = none, incoming = none;
  };

  Reg add_register(Width width) {
    graph_.registers.push_back(width);
    return static_cast<Reg>(graph_.registers.size() - 1);
  }

  Uses& need(Id id) {
    uses_.resize(terms_.size());
    if (!std::exchange(uses_[id].needed, true)) pending_.push_back(id);
    return uses_[id];
  }

  void use(Id id, BlockId block, bool by_ending = false) {
    Uses& uses = need(id);
    uses.first = std::min(uses.first, block);
    uses.last = std::max(uses.last, block);
    uses.by_ending |= by_ending;
  }

  void find_uses() {
    for (BlockId block = 0; block < graph_.blocks.size(); ++block) {
      for (std::uint32_t n = graph_.blocks[block].first; n < graph_.blocks[block].end; ++n) {
        const Node& node = lifted_.effects[n].node;
        for_reads(node, [&](Id id) { use(id, block, node.role == Role::ending); });
      }
    }
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      const bool is_phi = terms_[id].kind == Kind::phi;
      for (const Id input : is_phi ? terms_.incoming(id) : std::vector(terms_[id].in.begin(), terms_[id].in.end())) {
        if (input == none || input == id) continue;
        if (is_phi)
          ++need(input).phi_uses;
        else
          use(input, terms_[id].block);
      }
    }
    uses_.resize(terms_.size());
  }

  // Whether a phi's value is no longer wanted once a latch has set that of the next turn.
  [[nodiscard]] bool dies_at_latches(Id phi) const {
    const BlockId header = terms_[phi].block;
    const std::vector<BlockId> latches = blocks_.latches(header);
    if (latches.empty()) return true;
    const Uses& uses = uses_[phi];
    const auto loop = std::ranges::find(blocks_.loops, header, &Loop::header);
    if (loop == blocks_.loops.end() || latches != std::vector{loop->blocks.back()}) return false;
    const CodeSpan& latch = blocks_.spans[latches[0]];
    const auto onward = [&](BlockId to) { return to == header || to > latches[0]; };
    const BlockId last_inside = latches[0] - header + 1 == loop->blocks.size() ? latches[0] : header;
    return uses.phi_uses == 0 && !uses.by_ending && uses.last <= last_inside && onward(latch.next) &&
           std::ranges::all_of(latch.targets, onward);
  }

  Reg register_of(Id id) {
    if (uses_[id].reg == none) uses_[id].reg = add_register(terms_[id].width);
    return uses_[id].reg;
  }

  Node& add_pure(Handler handler, Reg output, std::vector<Reg> inputs) {
    return graph_.nodes.emplace_back(Node{.op = {.run = handler}, .outputs = {output}, .inputs = std::move(inputs)});
  }

  Node& add_vector(VectorOp op, Type type, Reg output, std::vector<Reg> inputs) {
    const VectorCode code = vector_code(op, type, isa_);
    if (code.run == nullptr) throw Unsupported("an instruction has a type that it does not exist for");
    Node& node = add_pure(code.run, output, std::move(inputs));
    node.op.loop = code.loop;
    return node;
  }

  void add_move(Reg to, Reg from) {
    const Width width = graph_.registers[to];
    add_vector(VectorOp::move,
               width == Width::predicate ? Type::pred
               : width == Width::wide    ? Type::u64
                                         : Type::u32,
               to, {from});
  }

  void emit_vector(const Term& term, Reg output, const std::vector<Reg>& inputs) {
    if (term.op == VectorOp::select && term.width == Width::predicate) {
      const Reg differ = add_register(term.width), chosen = add_register(term.width);
      add_vector(VectorOp::bit_xor, Type::pred, differ, {inputs[0], inputs[1]});
      add_vector(VectorOp::bit_and, Type::pred, chosen, {differ, inputs[2]});
      add_vector(VectorOp::bit_xor, Type::pred, output, {chosen, inputs[1]});
      return;
    }
    Node& node = add_vector(term.op, term.mode.type, output, inputs);
    node.compares = term.width == Width::predicate && term.mode.type != Type::pred;
    node.op.mode = {.type = term.mode.type, .variant = term.op == VectorOp::equal ? same : below};
    node.scales_index = term.op == VectorOp::multiply_add_wide && terms_.value_of(term.in[1]).value_or(0) > 1;
  }

  void emit_term(Id id) {
    const Term& term = terms_[id];
    std::vector<Reg> inputs;
    for (const Id input : term.in)
      if (input != none) inputs.push_back(register_of(input));
    if (term.kind == Kind::vector) return emit_vector(term, register_of(id), inputs);
    constexpr Handler handlers[] = {load_immediate, load_parameter, read_bank_word,
                                    read_special,   nullptr,        apply_function};
    Node& node = add_pure(handlers[static_cast<int>(term.kind)], register_of(id), inputs);
    node.op.immediate = term.immediate;
    node.op.mode = term.mode;
    node.op.function = term.function;
    node.compares = term.function == compare_numbers;
    node.origins = term.origins;
    node.varies = term.kind == Kind::special ? term.varies : 0;
    node.reads_constants = term.kind == Kind::bank_word;
    if (term.kind != Kind::parameter) return;
    node.op.mode.type = term.width == Width::wide ? Type::u64 : Type::u32;
    for (const Word pointer : pointer_offsets_)
      if (pointer < term.immediate + bits_of(node.op.mode.type) / 8 && term.immediate < pointer + 8)
        node.origins |= graph_.named_origin(/*parameter=*/true, pointer);
  }

  // With all that it needs, and without recursion: a chain may be as long as the kernel.
  void compute(Id wanted) {
    const auto waits = [&](Id id) { return id != none && terms_[id].kind < Kind::phi && !uses_[id].emitted; };
    for (std::vector<Id> stack{wanted}; !stack.empty();) {
      const Id id = stack.back();
      const auto* const input = std::ranges::find_if(terms_[id].in, waits);
      if (waits(id) && input != terms_[id].in.end()) {
        stack.push_back(*input);
        continue;
      }
      if (waits(id)) emit_term(id);
      uses_[id].emitted = true;
      stack.pop_back();
    }
  }

  // The value of the next turn is computed in the phi's own register, if nothing wants the old one after that.
  bool compute_in_place(Id value, Reg target, BlockId block, std::size_t first_node) {
    const Uses& uses = uses_[value];
    if (terms_[value].kind != Kind::vector || terms_[value].block != block || uses.phi_uses != 1 || uses.last > block)
      return false;
    const Reg own = uses.reg;
    const std::span<Node> nodes = std::span(graph_.nodes).subspan(first_node);
    for (std::size_t n = nodes.size(); n-- > 0;) {
      if (nodes[n].outputs == std::vector{own}) {
        nodes[n].outputs = {uses_[value].reg = target};
        for (Node& later : nodes.subspan(n + 1)) for_reads(later, [&](Reg& reg) { reg = reg == own ? target : reg; });
        return true;
      }
      bool wanted = false;
      for_reads(nodes[n], [&](Reg reg) { wanted |= reg == target; });
      if (wanted) break;
    }
    return false;
  }

  void set_phis(BlockId block, std::size_t first_node) {
    std::set<BlockId> successors(graph_.blocks[block].targets.begin(), graph_.blocks[block].targets.end());
    successors.insert(graph_.blocks[block].next);
    successors.erase(none);
    for (const BlockId to : successors) {
      const std::vector<BlockId>& before = blocks_.spans[to].before;
      const auto edge = static_cast<std::size_t>(std::ranges::find(before, block) - before.begin());
      for (const Id phi : phis_[to]) {
        const Id value = terms_.incoming(phi)[edge];
        if (value == none) continue;
        if (to > block || !compute_in_place(value, uses_[phi].incoming, block, first_node))
          add_move(uses_[phi].incoming, register_of(value));
      }
    }
  }

  // Merging neighbours may widen a load past the end of its array.
  void spare_unused_end(Node& load) const {
    std::size_t used = load.outputs.size();
    while (used > 1 && !uses_[load.outputs[used - 1]].needed) --used;
    load.op.checked_bytes = std::min(load.op.checked_bytes, static_cast<std::uint8_t>(4 * used));
  }

  void emit_effect(Node node) {
    if (node.role == Role::load && node.outputs.size() > 1 && node.op.area != Area::global) spare_unused_end(node);
    for_reads(node, [&](Id id) { compute(id); });
    for_reads(node, [&](Reg& id) { id = register_of(id); });
    for (Reg& id : node.outputs) id = register_of(id);
    graph_.nodes.push_back(std::move(node));
  }

  // Terms keep their place among the effects, so that few are alive at once. What only a phi wants comes last.
  void emit_block(BlockId id) {
    const GraphBlock block = graph_.blocks[id];
    const std::size_t first_node = graph_.nodes.size();
    for (const Id phi : phis_[id])
      if (!dies_at_latches(phi)) add_move(uses_[phi].reg = add_register(terms_[phi].width), uses_[phi].incoming);
    const std::uint32_t body_end = block.end - (block.ending == Ending::jump ? 0 : 1);
    auto term = pure_[id].begin();
    for (std::uint32_t n = block.first; n < body_end; ++n) {
      for (; term != pure_[id].end() && *term < lifted_.effects[n].terms_before; ++term)
        if (uses_[*term].first != none) compute(*term);
      emit_effect(std::move(lifted_.effects[n].node));
    }
    for (const Id rest : pure_[id]) compute(rest);
    set_phis(id, first_node);
    if (body_end != block.end) emit_effect(std::move(lifted_.effects[body_end].node));
    graph_.blocks[id].first = static_cast<std::uint32_t>(first_node);
    graph_.blocks[id].end = static_cast<std::uint32_t>(graph_.nodes.size());
  }

  Lifted& lifted_;
  Terms& terms_;
  const Blocks& blocks_;
  std::span<const Word> pointer_offsets_;
  Isa isa_;
  Graph graph_;
  std::vector<Uses> uses_;  // by term
  std::vector<Id> pending_;
  std::vector<std::vector<Id>> phis_, pure_;  // by block, those that are needed
};

}  // namespace

Graph emit_graph(Lifted& lifted, const Blocks& blocks, std::span<const Word> pointer_offsets, Isa isa) {
  if (lifted.exposes_parameters)
    for (const Word offset : pointer_offsets)
      lifted.graph.exposed |= lifted.graph.named_origin(/*parameter=*/true, offset);
  return Emitter(lifted, blocks, pointer_offsets, isa).run();
}

}  // namespace warpcast::exec::machine
