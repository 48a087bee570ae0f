// Cytron's construction, with phis only where the register is alive.
#include <algorithm>
#include <utility>

#include "traces/ptx/normalise/flow.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {
namespace {

// Gives every loop one block that leads only to it, where invariants can go.
void add_preheaders(Code& code) {
  const Dominators dominators(code);
  const BlockId count = code.size();
  for (BlockId header = 0; header < count; ++header) {
    std::vector<BlockId> outside = code.blocks[header].before;
    if (std::erase_if(outside, [&](BlockId from) { return dominators.dominates(header, from); }) == 0) continue;
    if (outside.size() == 1 && code.blocks[outside[0]].next.size() == 1) continue;
    const BlockId preheader = code.add_block();
    code.blocks[preheader].end = code.blocks[header].end;
    code.blocks[preheader].jump_to(header);
    for (const BlockId from : outside) std::ranges::replace(code.blocks[from].next, header, preheader);
  }
  if (code.size() != count) reorder(code);
}

std::vector<std::vector<BlockId>> dominance_frontiers(const Code& code, const Dominators& dominators) {
  std::vector<std::vector<BlockId>> frontiers(code.size());
  for (BlockId join = 0; join < code.size(); ++join)
    for (BlockId at : code.blocks[join].before)
      for (; at != dominators.parent(join) && (frontiers[at].empty() || frontiers[at].back() != join);
           at = dominators.parent(at))
        frontiers[at].push_back(join);
  return frontiers;
}

// Each phi starts out with its original register as its result. Returns those, by block.
std::vector<std::vector<Register>> place_phis(Code& code, const Dominators& dominators) {
  const Liveness liveness(code, Liveness::View::statements);
  const auto frontiers = dominance_frontiers(code, dominators);
  std::vector<std::vector<BlockId>> writers(code.registers.size());
  for (BlockId id = 0; id < code.size(); ++id)
    for (const Node& node : code.blocks[id].nodes) for_each_result(node, [&](Register r) { writers[r].push_back(id); });
  std::vector<std::vector<Register>> merged(code.size());
  std::vector<Register> considered(code.size(), no_index);
  for (Register r = 0; r < writers.size(); ++r) {
    for (std::vector<BlockId>& pending = writers[r]; !pending.empty();) {
      const BlockId at = pending.back();
      pending.pop_back();
      for (const BlockId join : frontiers[at]) {
        if (std::exchange(considered[join], r) == r || !std::ranges::binary_search(liveness.in[join], r)) continue;
        code.blocks[join].phis.push_back({.result = r});
        merged[join].push_back(r);
        pending.push_back(join);
      }
    }
  }
  return merged;
}

class Renamer {
 public:
  explicit Renamer(Code& code)
      : code_(code), types_(std::exchange(code.registers, {})), current_(types_.size(), no_index), unset_(current_) {}

  void run(const Dominators& dominators, const std::vector<std::vector<Register>>& merged) {
    std::vector<std::pair<BlockId, std::size_t>> open;
    for (const BlockId id : dominators.pre_order()) {
      for (; !open.empty() && open.back().first != dominators.parent(id); open.pop_back())
        for (; undo_.size() > open.back().second; undo_.pop_back()) current_[undo_.back().first] = undo_.back().second;
      open.emplace_back(id, undo_.size());
      Block& block = code_.blocks[id];
      for (Phi& phi : block.phis) define(phi.result);
      for_each_node(block, [&](Node& node) { rename(node); });
      for (const BlockId target : block.next) {
        std::vector<Phi>& phis = code_.blocks[target].phis;
        for (std::size_t n = 0; n < phis.size(); ++n)
          if (phis[n].inputs.empty() || phis[n].inputs.back().from != id)
            phis[n].inputs.push_back({id, name_of(merged[target][n])});
      }
    }
  }

 private:
  // What is read before any write becomes a register that has no writer.
  Register name_of(Register r) {
    if (current_[r] != no_index) return current_[r];
    if (unset_[r] == no_index) unset_[r] = code_.add_register(types_[r]);
    return unset_[r];
  }

  void define(Register& r) {
    undo_.emplace_back(r, current_[r]);
    r = current_[r] = code_.add_register(types_[r]);
  }

  void rename(Node& node) {
    for_each_use(node, [&](Register& r) { r = name_of(r); });
    if (node.keeps_old_value()) {
      node.fresh = true;
      for_each_result(node, [&](Register r) { node.fresh &= current_[r] == no_index; });
      if (!node.fresh) for_each_result(node, [&](Register r) { node.previous.push_back(name_of(r)); });
    }
    for_each_result(node, [&](Register& r) { define(r); });
  }

  Code& code_;
  std::vector<Type> types_;
  std::vector<Register> current_, unset_;
  std::vector<std::pair<Register, Register>> undo_;
};

}  // namespace

void enter_ssa(Code& code) {
  add_preheaders(code);
  const Dominators dominators(code);
  const auto merged = place_phis(code, dominators);
  Renamer(code).run(dominators, merged);
  code.in_ssa = true;
}

}  // namespace warpcast::ptx
