#include <algorithm>
#include <unordered_set>

#include "traces/exec/machine/passes.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

class SpinTest {
 public:
  SpinTest(Lifted& lifted, const Loop& loop) : lifted_(lifted), terms_(lifted.terms), loop_(loop) {}

  bool passes() {
    // Longer loops do more than wait, and the search for counters is quadratic.
    constexpr std::size_t most_instructions = 400;
    std::size_t instructions = 0;
    std::vector<Id> exits;
    for (const BlockId id : loop_.blocks) {
      const GraphBlock& block = lifted_.graph.blocks[id];
      if ((instructions += lifted_.segments[id].instructions.size()) > most_instructions ||
          block.ending == Ending::barrier)
        return false;
      for (std::uint32_t n = block.first; n < block.end; ++n)
        if (!only_waits(lifted_.effects[n].node)) return false;
      const bool leaves =
          !holds(block.next) || std::ranges::any_of(block.targets, [&](BlockId to) { return !holds(to); });
      if (leaves && block.ending == Ending::table) return false;
      if (leaves && block.ending == Ending::branch) exits.push_back(lifted_.effects[block.end - 1].node.guard);
    }
    const std::unordered_set<Id> deciding = reached_from(exits);
    return std::ranges::any_of(deciding, [&](Id id) { return maker_of(id) != nullptr && is_poll(*maker_of(id)); }) &&
           std::ranges::none_of(deciding, [&](Id id) { return counts(id); });
  }

 private:
  [[nodiscard]] bool holds(BlockId id) const { return std::ranges::binary_search(loop_.blocks, id); }
  [[nodiscard]] const Node* maker_of(Id id) const {
    return terms_[id].kind == Term::Kind::result ? &lifted_.effects[terms_[id].immediate].node : nullptr;
  }

  [[nodiscard]] bool is_poll(const Node& node) const {
    if (node.role == Role::load)
      return !node.image && !node.outputs.empty() && node.op.area != Area::local && node.op.area != Area::constant &&
             node.op.area != Area::parameter;
    if (node.role != Role::atomic || node.mbarrier || !node.op.traced) return false;
    const auto does = [&](std::string_view name) { return node.op.function == integer_op(name)->function; };
    return ((does("add") || does("xor")) && terms_.equals(node.inputs[0], 0)) ||
           std::ranges::any_of(std::array{":cas", ":exch", "or", "and", "max", "min"}, does);
  }

  bool only_waits(const Node& node) {
    if (!is_poll(node)) return !node.writes_memory();
    std::vector<Id> operands = node.inputs;
    operands.push_back(node.address[0]);
    return std::ranges::none_of(reached_from(operands), [&](Id id) { return terms_[id].kind >= Term::Kind::phi; });
  }

  // A poll that is repeated only by the lanes that still wait depends on nothing.
  std::vector<Id> sources_of(Id id) {
    const Term& term = terms_[id];
    if (term.kind == Term::Kind::phi) return terms_.incoming(id);
    if (const Node* maker = maker_of(id))
      return is_poll(*maker) ? std::vector<Id>{} : maker->address.empty() ? maker->inputs : maker->address;
    if (term.is(VectorOp::select) && (maker_of(term.in[0]) != nullptr || maker_of(term.in[1]) != nullptr))
      return {term.in[0], term.in[1]};
    return {term.in.begin(), term.in.end()};
  }

  std::unordered_set<Id> reached_from(std::vector<Id> pending) {
    std::unordered_set<Id> found;
    while (!pending.empty()) {
      const Id id = pending.back();
      pending.pop_back();
      if (id == none || !holds(terms_[id].block) || !found.insert(id).second) continue;
      for (const Id source : sources_of(id)) pending.push_back(source);
    }
    return found;
  }

  // Whether it is a clock, or is computed from its own value in an earlier turn.
  bool counts(Id id) {
    if (maker_of(id) != nullptr && maker_of(id)->op.run == read_special) return true;
    return terms_[id].kind != Term::Kind::phi && !terms_[id].is(VectorOp::select) &&
           reached_from(sources_of(id)).contains(id);
  }

  Lifted& lifted_;
  Terms& terms_;
  const Loop& loop_;
};

}  // namespace

void find_spin_waits(Lifted& lifted, const Blocks& blocks, kernel::Outline& outline) {
  for (const Loop& loop : blocks.loops)
    if (SpinTest(lifted, loop).passes())
      for (const BlockId id : loop.blocks) outline.blocks[id].spins = true;
}

}  // namespace warpcast::exec::machine
