#include "traces/ptx/imitate/divergence.hpp"

#include <algorithm>

namespace warpcast::ptx {
namespace {

bool varies_by_itself(const Node& node) {
  const bool names_lane = std::ranges::any_of(node.statement.operands, [](const Operand& operand) {
    return operand.form == Form::special && (operand.name.starts_with("%tid") || operand.name.starts_with("%lane"));
  });
  if (node.opcode == Opcode::ld)
    return node.is_volatile || node.space == StateSpace::local || node.space == StateSpace::generic;
  return names_lane || node.effect != Effect::pure;
}

bool parts_lanes(const Code& code, const Block& block, const std::vector<bool>& varying) {
  bool varies = false;
  for_each_use(block.end, [&](Register r) { varies |= varying[r]; });
  return varies && std::ranges::count_if(block.next, [&](BlockId to) { return !code.blocks[to].only_exits(); }) > 1;
}

}  // namespace

Divergence::Divergence(const Code& code)
    : meeting(code), varying(code.registers.size()), partial(code.size()), parts(code.size()), joins(code.size()) {
  const Definitions definitions(code);
  for (bool changed = true; changed;) {
    changed = false;
    for (BlockId id = 0; id < code.size(); ++id) {
      const Block& block = code.blocks[id];
      for (const Node& node : block.nodes) {
        bool varies = false;
        for_each_use(node, [&](Register r) { varies |= varying[r]; });
        if (node.is(Opcode::vote) || node.is(Opcode::redux)) continue;
        for_each_result(node, [&](Register r) {
          if (varying[r] || !(varies || (partial[id] && definitions.writers[r] > 1) || varies_by_itself(node))) return;
          varying[r] = true;
          changed |= definitions.writers[r] > 1;
        });
      }
      if (parts[id] || !parts_lanes(code, block, varying)) continue;
      parts[id] = changed = true;
      if (meeting.certain[id] != no_index) joins[meeting.certain[id]] = true;
      for (const BlockId join : meeting.early[id]) joins[join] = true;
      for (std::vector<BlockId> pending = block.next; !pending.empty();) {
        const BlockId at = pending.back();
        pending.pop_back();
        if (at == meeting.last(id) || partial[at]) continue;
        partial[at] = true;
        pending.insert(pending.end(), code.blocks[at].next.begin(), code.blocks[at].next.end());
      }
    }
  }
}

}  // namespace warpcast::ptx
