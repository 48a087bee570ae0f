// A kernel as a graph of blocks, which is what every pass works on.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "traces/ptx/normalise/node.hpp"

namespace warpcast::ptx {

using kernel::BlockId;

struct Phi {
  struct Input {
    BlockId from = 0;
    Register value = 0;
  };
  Register result = 0;
  std::vector<Input> inputs;
};

struct Block {
  std::vector<Phi> phis;
  std::vector<Node> nodes;  // barriers may stand anywhere among them
  // bra, brx, exit or trap, without labels. Only bra has a guard, and then `next` is {taken, not taken}.
  Node end;
  std::vector<BlockId> next, before;
  std::uint32_t weight = 0;  // the input's instructions that it stands for
  bool no_unroll = false, spins = false;

  [[nodiscard]] bool only_exits() const { return nodes.empty() && end.opcode == Opcode::exit; }
  void jump_to(BlockId target);
  void branch(Operand condition, BlockId taken, BlockId otherwise);
};

// A call that was replaced by the body of its function.
struct InlinedCall {
  SourcePosition position;
  std::uint32_t line = 0;          // in the PTX
  std::uint32_t outer = no_index;  // the call that it lay in
};

struct Code {
  std::vector<Block> blocks;  // after tidy(): all reachable, in reverse post-order, and none leads to the first
  std::vector<Type> registers;
  std::vector<InlinedCall> calls;
  std::vector<std::uint32_t> call_by_origin;  // into `calls`; no_index in the kernel's own body
  std::uint32_t frame_alignment = 8;          // of local memory
  bool in_ssa = false, as_written = false;

  Register add_register(Type type) {
    registers.push_back(type);
    return static_cast<Register>(registers.size() - 1);
  }
  [[nodiscard]] BlockId size() const { return static_cast<BlockId>(blocks.size()); }
  BlockId add_block() {
    blocks.emplace_back();
    return size() - 1;
  }
  [[nodiscard]] bool is_predicate(Register r) const { return registers[r].kind == Kind::predicate; }
  [[nodiscard]] bool same_shape(Register a, Register b) const {
    return registers[a].bytes == registers[b].bytes && is_predicate(a) == is_predicate(b);
  }
};

[[nodiscard]] kernel::Successors successors_of(const Code& code);

// Drops unreachable blocks, renumbers the rest, and fills in `before`.
void reorder(Code& code);
// As reorder(), and also joins straight runs of blocks and, outside SSA form, bypasses empty ones.
void tidy(Code& code);

using Replacements = std::unordered_map<const Node*, std::vector<Node>>;

// Returns whether there were any.
bool replace_nodes(Code& code, Replacements& replacements);

// The nodes, then the end.
template <class AnyBlock, class Visit>
void for_each_node(AnyBlock& block, Visit&& visit) {
  for (auto& node : block.nodes) visit(node);
  visit(block.end);
}

// Who writes and how often each register is read. Valid until a block's nodes are added or removed.
struct Definitions {
  explicit Definitions(const Code& code);

  // Looks through registers that only one mov sets.
  [[nodiscard]] const Operand& copied(const Operand& operand) const;

  std::vector<const Node*> node;  // null unless exactly one node writes it
  std::vector<BlockId> block;     // of its last writer, phis included; no_index if there is none
  std::vector<std::uint32_t> writers, uses;
};

}  // namespace warpcast::ptx
