#include "traces/ptx/normalise/flow.hpp"

#include <algorithm>

namespace warpcast::ptx {
namespace {

// For each register, the blocks that read it before writing it, and those that write it.
struct Occurrences {
  std::vector<std::vector<BlockId>> exposed, written;

  void read(Register r, BlockId block) {
    if (!ends_with(written[r], block) && !ends_with(exposed[r], block)) exposed[r].push_back(block);
  }
  void write(Register r, BlockId block) {
    if (!ends_with(written[r], block)) written[r].push_back(block);
  }
  void add(const Node& node, BlockId block, Liveness::View view) {
    if (view == Liveness::View::statements) {
      for_each_use(node, [&](Register r) { read(r, block); });
      for_each_result(node, [&](Register r) { node.keeps_old_value() ? read(r, block) : write(r, block); });
      return;
    }
    for (const Instruction& instruction : node.machine) {
      for (const Register r : instruction.reads) read(r, block);
      for (const Register r : instruction.writes) write(r, block);
    }
  }
  static bool ends_with(const std::vector<BlockId>& list, BlockId block) {
    return !list.empty() && list.back() == block;
  }
};

}  // namespace

Dominators::Dominators(const Code& code)
    : parent_(kernel::immediate_dominators(successors_of(code), 0)),
      order_(code.size()),
      first_(code.size()),
      size_(code.size(), 1) {
  for (BlockId id = code.size(); id-- > 1;) size_[parent_[id]] += size_[id];
  std::vector<std::uint32_t> used(code.size(), 1);
  for (BlockId id = 1; id < code.size(); ++id) {
    first_[id] = first_[parent_[id]] + used[parent_[id]];
    used[parent_[id]] += size_[id];
    order_[first_[id]] = id;
  }
}

Loops::Loops(const Code& code, const Dominators& dominators) : innermost(code.size(), no_index) {
  std::vector<BlockId> visited_for(code.size(), no_index);
  for (BlockId header = code.size(); header-- > 0;) {
    std::vector<BlockId> pending;
    for (const BlockId latch : code.blocks[header].before)
      if (dominators.dominates(header, latch)) pending.push_back(latch);
    if (pending.empty()) continue;
    Loop loop{.header = header, .blocks = {header}};
    visited_for[header] = header;
    while (!pending.empty()) {
      const BlockId at = pending.back();
      pending.pop_back();
      if (visited_for[at] == header) continue;
      visited_for[at] = header;
      loop.blocks.push_back(at);
      pending.insert(pending.end(), code.blocks[at].before.begin(), code.blocks[at].before.end());
    }
    std::ranges::sort(loop.blocks);
    const auto index = static_cast<std::uint32_t>(all.size());
    for (const BlockId block : loop.blocks) {
      if (innermost[block] == no_index)
        innermost[block] = index;
      else if (Loop& inner = all[innermost[block]]; inner.parent == no_index)
        inner.parent = index;
    }
    all.push_back(std::move(loop));
  }
  for (auto loop = all.rbegin(); loop != all.rend(); ++loop)
    if (loop->parent != no_index) loop->depth = all[loop->parent].depth + 1;
}

bool Loops::contains(std::uint32_t loop, BlockId block) const {
  return loop == no_index || std::ranges::binary_search(all[loop].blocks, block);
}

Liveness::Liveness(const Code& code, View view) : in(code.size()), out(code.size()) {
  Occurrences found;
  found.exposed.resize(code.registers.size());
  found.written.resize(code.registers.size());
  for (BlockId id = 0; id < code.size(); ++id)
    for_each_node(code.blocks[id], [&](const Node& node) { found.add(node, id, view); });
  std::vector<Register> writes(code.size(), no_index);
  for (Register r = 0; r < code.registers.size(); ++r) {
    for (const BlockId block : found.written[r]) writes[block] = r;
    for (std::vector<BlockId>& pending = found.exposed[r]; !pending.empty();) {
      const BlockId at = pending.back();
      pending.pop_back();
      if (Occurrences::ends_with(in[at], r)) continue;
      in[at].push_back(r);
      for (const BlockId from : code.blocks[at].before) {
        if (!Occurrences::ends_with(out[from], r)) out[from].push_back(r);
        if (writes[from] != r) pending.push_back(from);
      }
    }
  }
}

}  // namespace warpcast::ptx
