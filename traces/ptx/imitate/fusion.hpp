// Which PTX instructions cost nothing, and which share one machine instruction with their user.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "traces/ptx/normalise/code.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {

struct Choice {
  std::string_view recipe;
  std::vector<const Operand*> inputs;
};

class Fusion {
 public:
  Fusion(const Code& code, const Definitions& definitions)
      : definitions_(definitions), loops_(code, Dominators(code)) {}

  // Whether its users read its inputs directly: a copy, a constant, half of a pair, a negated float.
  [[nodiscard]] bool is_free(const Node& node) const;
  [[nodiscard]] Choice choose(const Node& node, BlockId block) const;

 private:
  [[nodiscard]] const Node* writer(const Operand& operand) const;
  [[nodiscard]] const Node* producer(const Operand& operand, BlockId block, bool sole) const;
  [[nodiscard]] bool is_constant(const Operand& operand) const;
  [[nodiscard]] const Node* extension(const Operand& operand) const;
  [[nodiscard]] bool is_free_conversion(const Node& node) const;
  [[nodiscard]] std::optional<Choice> fuse_add(const Node& node, std::size_t side, BlockId block, bool shared) const;
  [[nodiscard]] std::optional<Choice> fuse_other(const Node& node, std::size_t side, BlockId block) const;
  [[nodiscard]] std::optional<Choice> fuse_selection(const Node& node, BlockId block) const;
  [[nodiscard]] Choice fuse_logic(const Node& node, BlockId block) const;
  [[nodiscard]] Choice wide_product(const Node& node, const Operand* addend) const;

  const Definitions& definitions_;
  Loops loops_;
};

}  // namespace warpcast::ptx
