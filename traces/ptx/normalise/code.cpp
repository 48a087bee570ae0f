#include "traces/ptx/normalise/code.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace warpcast::ptx {
namespace {

void bypass_empty_blocks(Code& code) {
  std::vector<BlockId> destination(code.size());
  for (BlockId id = code.size(); id-- > 0;) {
    Block& block = code.blocks[id];
    for (BlockId& target : block.next)
      if (target > id) target = destination[target];
    if (block.end.guarded() && block.next[0] == block.next[1]) block.jump_to(block.next[0]);
    const bool passes = block.nodes.empty() && block.end.opcode == Opcode::bra && block.next.size() == 1 &&
                        block.next[0] != id && block.weight <= 1 && !block.no_unroll;
    destination[id] = passes ? block.next[0] : id;
  }
}

void join_runs(Code& code) {
  for (BlockId id = 0; id < code.size(); ++id) {
    Block& block = code.blocks[id];
    while (block.end.opcode == Opcode::bra && block.next.size() == 1) {
      const BlockId follower_id = block.next[0];
      Block& follower = code.blocks[follower_id];
      if (follower.only_exits()) {
        block.weight += follower.weight;
        block.end = follower.end;
        block.next.clear();
      }
      if (block.next.empty() || follower.before.size() != 1 || !follower.phis.empty()) break;
      std::ranges::move(follower.nodes, std::back_inserter(block.nodes));
      block.end = follower.end;
      block.next = std::exchange(follower.next, {});
      block.weight += follower.weight;
      block.no_unroll |= follower.no_unroll;
      for (const BlockId target : block.next)
        for (Phi& phi : code.blocks[target].phis)
          for (Phi::Input& input : phi.inputs)
            if (input.from == follower_id) input.from = id;
    }
  }
}

}  // namespace

kernel::Successors successors_of(const Code& code) {
  kernel::Successors successors;
  for (const Block& block : code.blocks) successors.push_back(block.next);
  return successors;
}

void Block::jump_to(BlockId target) {
  end = make_node(end, "bra", {{.form = Form::label}});
  next = {target};
}

void Block::branch(Operand condition, BlockId taken, BlockId otherwise) {
  jump_to(taken);
  end.statement.guard = std::move(condition);
  next.push_back(otherwise);
}

void reorder(Code& code) {
  const std::vector<BlockId> order = kernel::reverse_post_order(successors_of(code));
  std::vector<BlockId> renamed(code.size(), no_index);
  std::vector<Block> blocks;
  blocks.reserve(order.size());
  for (const BlockId old : order) {
    renamed[old] = static_cast<BlockId>(blocks.size());
    blocks.push_back(std::move(code.blocks[old]));
    blocks.back().before.clear();
  }
  code.blocks = std::move(blocks);
  for (BlockId id = 0; id < code.size(); ++id) {
    for (BlockId& target : code.blocks[id].next) {
      target = renamed[target];
      std::vector<BlockId>& before = code.blocks[target].before;
      if (before.empty() || before.back() != id) before.push_back(id);
    }
  }
  for (Block& block : code.blocks) {
    for (Phi& phi : block.phis) {
      for (Phi::Input& input : phi.inputs) input.from = renamed[input.from];
      std::erase_if(phi.inputs,
                    [&](Phi::Input input) { return !std::ranges::binary_search(block.before, input.from); });
    }
  }
}

void tidy(Code& code) {
  reorder(code);
  if (!code.in_ssa) {
    bypass_empty_blocks(code);
    reorder(code);
  }
  join_runs(code);
  reorder(code);
}

bool replace_nodes(Code& code, Replacements& replacements) {
  if (replacements.empty()) return false;
  // The old nodes stay allocated to the end, so that no new one takes the address of one that is listed.
  std::vector<std::vector<Node>> old;
  for (Block& block : code.blocks) {
    for (Node& node : old.emplace_back(std::exchange(block.nodes, {}))) {
      if (const auto entry = replacements.find(&node); entry != replacements.end())
        std::ranges::move(entry->second, std::back_inserter(block.nodes));
      else
        block.nodes.push_back(std::move(node));
    }
  }
  return true;
}

const Operand& Definitions::copied(const Operand& operand) const {
  constexpr int most_copies = 8;
  const Operand* source = &operand;
  for (int n = 0; n < most_copies && is_plain_register(*source); ++n) {
    const Node* writer = node[source->index];
    if (writer == nullptr || writer->opcode != Opcode::mov || writer->result() == no_index) break;
    source = &writer->operand(1);
  }
  return *source;
}

Definitions::Definitions(const Code& code)
    : node(code.registers.size()),
      block(code.registers.size(), no_index),
      writers(code.registers.size()),
      uses(code.registers.size()) {
  for (BlockId id = 0; id < code.size(); ++id) {
    for (const Phi& phi : code.blocks[id].phis) {
      block[phi.result] = id;
      ++writers[phi.result];
      for (const Phi::Input& input : phi.inputs) ++uses[input.value];
    }
    for_each_node(code.blocks[id], [&](const Node& own) {
      for_each_use(own, [&](Register r) { ++uses[r]; });
      for_each_result(own, [&](Register r) {
        node[r] = ++writers[r] == 1 ? &own : nullptr;
        block[r] = id;
      });
    });
  }
}

}  // namespace warpcast::ptx
