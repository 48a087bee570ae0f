// The table behind simplify(): what each register is, and which expressions are already at hand.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "traces/ptx/imitate/known_bits.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {

// A register plus a constant. Without a register `base` is no_index.
struct Displaced {
  Register base = no_index;
  std::uint64_t offset = 0;
};

// Blocks must be entered after those that dominate them.
class Values {
 public:
  Values(Code& code, const Dominators& dominators);

  void enter(BlockId block) { block_ = block; }
  // Appends the node to the block, unless an equal one is at hand.
  void add(Node node);
  // The result of a new or equal node, whose first operand is filled in here.
  Register compute(const Node& like, std::string_view name, Type type, std::vector<Operand> inputs);
  void replace(Register r, Register by);
  void finish();

  [[nodiscard]] Register resolved(Register r) const;
  // The unguarded node that writes it.
  [[nodiscard]] const Node* writer(const Operand& operand) const;
  [[nodiscard]] std::optional<std::uint64_t> constant(const Operand& operand) const;
  [[nodiscard]] KnownBits bits(Register r) const { return bits_[r]; }
  // x + c, if the operand is one and x may be used here in its place.
  [[nodiscard]] std::optional<Displaced> as_sum(const Operand& operand) const;
  [[nodiscard]] bool is_local(Register r) const { return homes_[r] == block_; }
  [[nodiscard]] const Code& code() const { return code_; }

 private:
  void grow();

  Code& code_;
  const Dominators& dominators_;
  BlockId block_ = 0;
  std::vector<std::vector<Node*>> blocks_;
  std::deque<Node> nodes_;
  std::vector<Register> replacements_;
  std::vector<const Node*> writers_;
  std::vector<BlockId> homes_;
  std::vector<KnownBits> bits_;
  std::unordered_map<std::uint64_t, const Node*> expressions_;  // the latest with each hash
};

// Moves constants out of the address's register and into its offset.
void fold_address(Node& node, Values& values);

}  // namespace warpcast::ptx
