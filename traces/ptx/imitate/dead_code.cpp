#include <algorithm>

#include "traces/ptx/imitate/passes.hpp"

namespace warpcast::ptx {
namespace {

bool is_removable(const Code& code, const Node& node) {
  if (node.effect == Effect::load) return !node.is_volatile && (!code.as_written || node.space == StateSpace::param);
  // Lanes at another instruction may want what an exchange is given.
  return node.effect == Effect::pure || (node.effect == Effect::collective && !node.is_exchange());
}

std::vector<bool> find_needed(const Code& code) {
  std::vector<bool> needed(code.registers.size());
  std::vector<const Node*> writers(code.registers.size());
  std::vector<const Phi*> phis(code.registers.size());
  std::vector<Register> pending;
  const auto need = [&](Register r) {
    if (!needed[r]) pending.push_back(r);
    needed[r] = true;
  };
  for (const Block& block : code.blocks) {
    for (const Phi& phi : block.phis) phis[phi.result] = &phi;
    for_each_node(block, [&](const Node& node) {
      if (is_removable(code, node))
        for_each_result(node, [&](Register r) { writers[r] = &node; });
      else
        for_each_use(node, need);
    });
  }
  while (!pending.empty()) {
    const Register r = pending.back();
    pending.pop_back();
    if (writers[r] != nullptr) for_each_use(*writers[r], need);
    if (phis[r] != nullptr)
      for (const Phi::Input& input : phis[r]->inputs) need(input.value);
  }
  return needed;
}

// An atomic whose old value nobody wants does not make the warp wait.
void make_reduction(Node& node) {
  if (node.has("cas") || node.has("exch") || node.has("acquire") || node.has("acq_rel")) return;
  node.kind = &kind_named(node.statement.opcode = "red");
  node.statement.operands.erase(node.statement.operands.begin());
  node.has_result = false;
  node.previous.clear();
}

}  // namespace

void remove_dead_code(Code& code) {
  const std::vector<bool> needed = find_needed(code);
  const auto is_unused = [&](const Node& node) {
    bool unused = true;
    for_each_result(node, [&](Register r) { unused &= !needed[r]; });
    return unused;
  };
  for (Block& block : code.blocks) {
    std::erase_if(block.phis, [&](const Phi& phi) { return !needed[phi.result]; });
    std::erase_if(block.nodes, [&](const Node& node) { return is_removable(code, node) && is_unused(node); });
    for (Node& node : block.nodes)
      if (node.opcode == Opcode::atom && node.has_result && is_unused(node)) make_reduction(node);
  }
}

}  // namespace warpcast::ptx
