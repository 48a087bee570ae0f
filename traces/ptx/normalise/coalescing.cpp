// Leaves SSA form: every phi becomes copies through a register of its own, and then registers that never hold different
// values at once are made one.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "traces/ptx/normalise/flow.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {
namespace {

struct Range {
  std::uint32_t start = 0, end = 0;
  Register value = 0;
};

struct Copy {
  Register to = 0, from = 0;
  std::uint32_t depth = 0;
};

bool is_copy(const Code& code, const Node& node) {
  return node.opcode == Opcode::mov && !node.guarded() && node.result() != no_index &&
         is_plain_register(node.operand(1)) && code.same_shape(node.result(), node.operand(1).index);
}

// The union of two sorted lists, unless they overlap with different values.
bool unite(std::vector<Range>& into, const std::vector<Range>& other) {
  std::vector<Range> all(into.size() + other.size()), result;
  std::ranges::merge(into, other, all.begin(), {}, &Range::start, &Range::start);
  for (const Range& range : all) {
    if (!result.empty() && range.start <= result.back().end && range.value == result.back().value)
      result.back().end = std::max(result.back().end, range.end);
    else if (!result.empty() && range.start < result.back().end)
      return false;
    else
      result.push_back(range);
  }
  into = std::move(result);
  return true;
}

class Coalescer {
 public:
  explicit Coalescer(Code& code) : code_(code), constants_(code.registers.size()), unset_(code.registers.size()) {
    const Definitions definitions(code);
    for (Register r = 0; r < unset_.size(); ++r) {
      const Node* node = definitions.node[r];
      unset_[r] = definitions.writers[r] == 0;
      if (node == nullptr || node->opcode != Opcode::mov || node->guarded() || node->result() != r) continue;
      if (node->operand(1).form < Form::integer || node->operand(1).form > Form::real) continue;
      constants_[r] = static_cast<std::uint32_t>(setters_.size() + 1);
      setters_.push_back(*node);
    }
  }

  void run() {
    delay_steps();
    for (Block& block : code_.blocks) untie(block);
    for (Block& block : code_.blocks) replace_phis(block);
    find_copies();
    find_ranges();
    coalesce();
    rewrite();
  }

 private:
  // A constant is set again rather than kept in a register. A ghost stands for the copy of nothing.
  Node copy(const Node& like, Register to, Register from) const {
    if (from < constants_.size() && constants_[from] != 0) {
      Node setter = setters_[constants_[from] - 1];
      setter.operand(0) = reg(to);
      return setter;
    }
    const bool unset = from < unset_.size() && unset_[from];
    Node node = make_move(like, to, unset ? immediate(0) : reg(from), code_.registers[to]);
    node.ghost = unset;
    return node;
  }

  // A counter that is stepped after its last use needs no second register.
  void delay_steps() {
    std::vector<bool> carried(code_.registers.size());
    for (BlockId id = 0; id < code_.size(); ++id)
      for (const Phi& phi : code_.blocks[id].phis)
        for (const Phi::Input& input : phi.inputs) carried[input.value] = carried[input.value] || input.from >= id;
    const auto is_step = [&](const Node& node) {
      return node.opcode == Opcode::add && node.result() != no_index && carried[node.result()] &&
             node.operand(2).form == Form::integer;
    };
    for (Block& block : code_.blocks) {
      if (std::ranges::none_of(block.nodes, is_step)) continue;
      std::map<Register, Node> held;
      for (Node& node : std::exchange(block.nodes, {})) {
        for_each_use(node, [&](Register r) {
          if (auto step = held.extract(r)) block.nodes.push_back(std::move(step.mapped()));
        });
        if (const Register result = node.result(); is_step(node))
          held.emplace(result, std::move(node));
        else
          block.nodes.push_back(std::move(node));
      }
      for (auto& step : held) block.nodes.push_back(std::move(step.second));
    }
  }

  void untie(Block& block) {
    if (std::ranges::all_of(block.nodes, [](const Node& node) { return node.previous.empty(); })) return;
    for (Node& node : std::exchange(block.nodes, {})) {
      const std::vector<Register> previous = std::exchange(node.previous, {});
      std::size_t n = 0;
      if (!previous.empty())
        for_each_result(node, [&](Register r) { block.nodes.push_back(copy(node, r, previous[n++])); });
      block.nodes.push_back(std::move(node));
    }
  }

  void replace_phis(Block& block) {
    std::vector<Node> entry;
    for (const Phi& phi : std::exchange(block.phis, {})) {
      const Register carrier = code_.add_register(code_.registers[phi.result]);
      entry.push_back(copy(block.end, phi.result, carrier));
      for (const Phi::Input& input : phi.inputs) {
        Block& from = code_.blocks[input.from];
        from.nodes.push_back(copy(from.end, carrier, input.value));
      }
    }
    block.nodes.insert(block.nodes.begin(), std::make_move_iterator(entry.begin()),
                       std::make_move_iterator(entry.end()));
  }

  void find_copies() {
    const Loops loops(code_, Dominators(code_));
    copied_.resize(code_.registers.size());
    for (BlockId id = 0; id < code_.size(); ++id) {
      for (const Node& node : code_.blocks[id].nodes) {
        if (!is_copy(code_, node)) continue;
        copies_.push_back({node.result(), node.operand(1).index, loops.depth(id)});
        copied_[copies_.back().to] = copied_[copies_.back().from] = true;
      }
    }
    std::ranges::stable_sort(copies_, std::greater{}, &Copy::depth);
  }

  void open(Register r, std::uint32_t at, Register value) {
    if (copied_[r]) ranges_[r].push_back({at, at + 1, value});
  }

  void extend(Register r, std::uint32_t end) {
    if (copied_[r] && !ranges_[r].empty()) ranges_[r].back().end = end;
  }

  // Node n reads at 2n and writes at 2n + 1. Values are only compared within a block.
  void find_ranges() {
    const Liveness liveness(code_, Liveness::View::statements);
    ranges_.resize(code_.registers.size());
    std::uint32_t at = 0;
    auto unique = static_cast<Register>(code_.registers.size());
    for (BlockId id = 0; id < code_.size(); ++id) {
      for (const Register r : liveness.in[id]) open(r, at, unique++);
      for_each_node(code_.blocks[id], [&](const Node& node) {
        for_each_use(node, [&](Register r) { extend(r, at + 1); });
        for_each_result(node, [&](Register r) {
          if (node.keeps_old_value()) extend(r, at + 1);
          open(r, at + 1, is_copy(code_, node) ? ranges_[node.operand(1).index].back().value : unique++);
        });
        at += 2;
      });
      for (const Register r : liveness.out[id]) extend(r, at);
    }
  }

  Register leader(Register r) {
    while (leaders_[r] != r) r = leaders_[r] = leaders_[leaders_[r]];
    return r;
  }

  void coalesce() {
    leaders_.resize(code_.registers.size());
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (const Copy& copy : copies_) {
      const Register to = leader(copy.to), from = leader(copy.from);
      if (to == from || !unite(ranges_[to], ranges_[from])) continue;
      leaders_[from] = to;
      ranges_[from] = {};
    }
  }

  void rewrite() {
    for (Block& block : code_.blocks) {
      for_each_node(block, [&](Node& node) {
        for_each_use(node, [&](Register& r) { r = leader(r); });
        for_each_result(node, [&](Register& r) { r = leader(r); });
      });
    }
    const std::vector<std::uint32_t> uses = Definitions(code_).uses;
    for (Block& block : code_.blocks) {
      std::erase_if(block.nodes, [&](const Node& node) {
        if (node.opcode != Opcode::mov || node.result() == no_index) return false;
        return node.ghost || uses[node.result()] == 0 ||
               (is_copy(code_, node) && node.result() == node.operand(1).index);
      });
    }
  }

  Code& code_;
  std::vector<Node> setters_;
  std::vector<std::uint32_t> constants_;  // 1 + the index into setters_, or 0
  std::vector<bool> unset_, copied_;
  std::vector<Register> leaders_;
  std::vector<Copy> copies_;
  std::vector<std::vector<Range>> ranges_;
};

}  // namespace

void leave_ssa(Code& code) {
  Coalescer(code).run();
  code.in_ssa = false;
  tidy(code);
}

}  // namespace warpcast::ptx
