// Short branches become guarded instructions.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "traces/ptx/lower/divergence.hpp"
#include "traces/ptx/lower/flow.hpp"
#include "traces/ptx/lower/passes.hpp"

namespace warpcast::ptx {
namespace {

// The most machine instructions that ptxas predicates. It goes further to let a global load start early.
constexpr unsigned uniform_limit = 6, divergent_limit = 8, two_sided_limit = 13, load_limit = 20;

class Predicator {
 public:
  explicit Predicator(Code& code) : code_(code), liveness_(code, Liveness::View::statements), divergence_(code) {}

  bool run() {
    bool changed = false;
    for (BlockId id = 0; id < code_.size(); ++id)
      if (code_.blocks[id].end.guarded()) changed |= convert(id);
    return changed;
  }

 private:
  // Where the side leads, if it is one block that only this branch enters.
  [[nodiscard]] BlockId join_after(BlockId side) const {
    const Block& block = code_.blocks[side];
    return block.before.size() == 1 && block.end.opcode == Opcode::bra && block.next.size() == 1 ? block.next[0]
                                                                                                 : no_index;
  }

  [[nodiscard]] bool is_worth_it(const std::vector<BlockId>& sides, Register condition) const {
    unsigned cost = 0, costly_sides = 0, limit = divergence_.varying[condition] ? divergent_limit : uniform_limit;
    for (const BlockId side : sides) {
      const unsigned before = cost;
      for (const Node& node : code_.blocks[side].nodes) {
        bool fits =
            node.effect == Effect::pure || node.opcode == Opcode::ld || node.opcode == Opcode::st || node.is("tex");
        for_each_result(node, [&](Register r) { fits &= r != condition; });
        if (!fits) return false;
        cost += node.cost;
        if (node.effect == Effect::load && (node.space == StateSpace::global || node.is("tex"))) limit = load_limit;
      }
      costly_sides += cost != before ? 1 : 0;
    }
    return cost <= (costly_sides == 2 ? std::max(limit, two_sided_limit) : limit);
  }

  bool convert(BlockId id) {
    Block& block = code_.blocks[id];
    const BlockId taken = block.next[0], other = block.next[1];
    const BlockId join = join_after(other) == taken               ? taken
                         : join_after(taken) == other             ? other
                         : join_after(taken) == join_after(other) ? join_after(taken)
                                                                  : no_index;
    if (join == no_index || join == id || taken == other) return false;
    std::vector<BlockId> sides{other, taken};
    std::erase(sides, join);
    const Operand condition = *block.end.statement.guard;
    if (!is_worth_it(sides, condition.index)) return false;
    for (const BlockId side : sides) {
      Operand guard = condition;
      guard.negated = condition.negated != (side == other);
      absorb(block, side, guard, {join, side == other ? taken : other});
    }
    block.jump_to(join);
    return true;
  }

  void absorb(Block& block, BlockId side, const Operand& guard, std::array<BlockId, 2> outside) {
    block.weight += code_.blocks[side].weight;
    std::unordered_map<std::uint64_t, Register> combined;
    for (Node& node : std::exchange(code_.blocks[side].nodes, {})) {
      bool seen_outside = false;
      for_each_result(node, [&](Register r) {
        for (const BlockId place : outside) seen_outside |= std::ranges::binary_search(liveness_.in[place], r);
      });
      // Arithmetic that only this side reads may as well run in every lane.
      if (seen_outside || node.effect != Effect::pure) {
        node.fresh = !seen_outside && !node.keeps_old_value();
        node.statement.guard = node.guarded() ? reg(both(block, node, guard, combined)) : guard;
      }
      for_each_result(node, [&](Register r) {
        combined.erase(2ULL * r);
        combined.erase(2ULL * r + 1);
      });
      block.nodes.push_back(std::move(node));
    }
  }

  Register both(Block& block, const Node& node, const Operand& guard,
                std::unordered_map<std::uint64_t, Register>& combined) {
    const Operand& own = *node.statement.guard;
    const auto [entry, added] = combined.try_emplace(2ULL * own.index + (own.negated ? 1 : 0));
    if (!added) return entry->second;
    const auto plain = [&](const Operand& predicate) {
      if (!predicate.negated) return predicate;
      const Register inverse = code_.add_register({Kind::predicate, 1});
      block.nodes.push_back(make_node(node, "not.pred", {reg(inverse), reg(predicate.index)}));
      return reg(inverse);
    };
    entry->second = code_.add_register({Kind::predicate, 1});
    Node conjunction = make_node(node, "and.pred", {reg(entry->second), plain(own), plain(guard)});
    block.nodes.push_back(std::move(conjunction));
    return entry->second;
  }

  Code& code_;
  Liveness liveness_;
  Divergence divergence_;
};

}  // namespace

void convert_branches(Code& code) {
  constexpr int deepest = 3;
  for (int depth = 0; depth < deepest && Predicator(code).run(); ++depth) tidy(code);
}

}  // namespace warpcast::ptx
