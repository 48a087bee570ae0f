// What the passes that rewrite loads and stores share.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {

// By block: the memories that may be written between the end of its immediate dominator and its start.
[[nodiscard]] std::vector<std::uint8_t> clobbered_on_entry(const Code& code, const Dominators& dominators);

// A load or store of whole registers that the passes may rewrite.
[[nodiscard]] bool is_ordinary_access(const Code& code, const Node& node);

[[nodiscard]] inline const Operand& data_of(const Node& node) {
  return node.operand(node.opcode == Opcode::ld ? 0 : 1);
}

}  // namespace warpcast::ptx
