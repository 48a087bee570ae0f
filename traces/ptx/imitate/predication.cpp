// Short branches become guarded instructions.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "traces/ptx/imitate/divergence.hpp"
#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {
namespace {

// The most machine instructions that ptxas predicates. It goes further to let a global load start early.
constexpr unsigned uniform_limit = 6, divergent_limit = 8, two_sided_limit = 13, load_limit = 20;

class Predicator {
 public:
  explicit Predicator(Code& code)
      : code_(code), liveness_(code, Liveness::View::statements), divergence_(code), joined_(code.size()) {}

  bool run() {
    bool changed = false;
    for (BlockId id = 0; id < code_.size(); ++id)
      if (is_untouched(id) && code_.blocks[id].end.guarded()) changed |= convert(id) || join_tests(id);
    return changed;
  }

 private:
  // What is known of edges and registers is out of date round a joined test until the next run.
  [[nodiscard]] bool is_untouched(BlockId id) const {
    return !joined_[id] && std::ranges::none_of(code_.blocks[id].next, [&](BlockId to) { return joined_[to]; });
  }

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
        bool fits = node.effect == Effect::pure || node.opcode == Opcode::ld || node.opcode == Opcode::st ||
                    node.is(Opcode::tex);
        for_each_result(node, [&](Register r) { fits &= r != condition; });
        if (!fits) return false;
        cost += node.cost;
        if (node.effect == Effect::load && (node.space == StateSpace::global || node.is(Opcode::tex)))
          limit = load_limit;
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

  // `a || b` and `a && b` branch twice to one place. Where `b` is cheap, both are computed and one branch is left.
  bool join_tests(BlockId id) {
    Block& block = code_.blocks[id];
    for (const int way : {0, 1}) {
      const BlockId second = block.next[way], common = block.next[1 - way];
      const Block& test = code_.blocks[second];
      if (second == id || test.before.size() != 1 || !test.end.guarded() || test.next.size() != 2 ||
          std::ranges::count(test.next, common) != 1)
        continue;
      Operand enters = *block.end.statement.guard, leaves = *test.end.statement.guard;
      if (std::ranges::any_of(test.nodes, [](const Node& node) { return node.effect != Effect::pure; }) ||
          !is_worth_it({second}, enters.index))
        continue;
      enters.negated ^= way == 1;
      leaves.negated ^= test.next[0] == common;
      const BlockId rest = test.next[test.next[0] == common ? 1 : 0];
      absorb(block, second, enters, {common, common});
      block.branch(reg(conjunction(block, test.end, enters, leaves)), rest, common);
      joined_[id] = joined_[second] = true;
      return true;
    }
    return false;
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
    if (added) entry->second = conjunction(block, node, own, guard);
    return entry->second;
  }

  Register conjunction(Block& block, const Node& like, const Operand& a, const Operand& b) {
    const auto plain = [&](const Operand& predicate) {
      if (!predicate.negated) return predicate;
      const Register inverse = code_.add_register({Kind::predicate, 1});
      block.nodes.push_back(make_node(like, "not.pred", {reg(inverse), reg(predicate.index)}));
      return reg(inverse);
    };
    const Register result = code_.add_register({Kind::predicate, 1});
    Node node = make_node(like, "and.pred", {reg(result), plain(a), plain(b)});
    block.nodes.push_back(std::move(node));
    return result;
  }

  Code& code_;
  Liveness liveness_;
  Divergence divergence_;
  std::vector<bool> joined_;
};

}  // namespace

void convert_branches(Code& code) {
  constexpr int deepest = 5;
  for (int depth = 0; depth < deepest && Predicator(code).run(); ++depth) tidy(code);
}

}  // namespace warpcast::ptx
