// Facts about the control flow of tidy code: dominators, loops and liveness.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

class Dominators {
 public:
  explicit Dominators(const Code& code);

  [[nodiscard]] BlockId parent(BlockId block) const { return parent_[block]; }
  [[nodiscard]] bool dominates(BlockId above, BlockId below) const {
    return first_[above] <= first_[below] && first_[below] < first_[above] + size_[above];
  }
  [[nodiscard]] BlockId common(BlockId a, BlockId b) const {
    while (!dominates(a, b)) a = parent_[a];
    return a;
  }
  // Every block before the blocks that it dominates, and those straight after it.
  [[nodiscard]] const std::vector<BlockId>& pre_order() const { return order_; }

 private:
  std::vector<BlockId> parent_, order_;
  std::vector<std::uint32_t> first_, size_;
};

struct Loop {
  BlockId header = 0;
  std::vector<BlockId> blocks;  // in order, with those of inner loops
  std::uint32_t parent = no_index, depth = 1;
};

struct Loops {
  Loops(const Code& code, const Dominators& dominators);

  [[nodiscard]] bool contains(std::uint32_t loop, BlockId block) const;
  [[nodiscard]] std::uint32_t depth(BlockId block) const {
    return innermost[block] == no_index ? 0 : all[innermost[block]].depth;
  }

  std::vector<Loop> all;                 // inner ones first
  std::vector<std::uint32_t> innermost;  // by block
};

// Of code without phis. Each list is sorted.
struct Liveness {
  enum class View : std::uint8_t { statements, machine };
  Liveness(const Code& code, View view);

  std::vector<std::vector<Register>> in, out;
};

}  // namespace warpcast::ptx
