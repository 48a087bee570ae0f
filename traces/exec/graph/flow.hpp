// Which memory each access may touch, and which nodes matter to an address, a branch or wanted memory.
#pragma once

#include <array>
#include <vector>

#include "traces/exec/graph/epochs.hpp"

namespace warpcast::exec {

struct Flow {
  std::vector<std::vector<std::uint32_t>> definitions;  // nodes, by register
  std::vector<Origins> touches;                         // by node
  Origins escaping = 0;                                 // pointers that a load may give because of this kernel
  Origins written = 0;
  std::vector<Epoch> epochs;  // by node
};

[[nodiscard]] Flow follow_pointers(const Graph& graph);

// For each origin, those that may lead to the same memory in one launch.
struct Aliases {
  std::array<Origins, origin_count> of{};

  [[nodiscard]] Origins widen(Origins origins) const;
  auto operator<=>(const Aliases&) const = default;
};

enum class Purpose : std::uint8_t {
  trace,    // every access is checked and recorded
  effects,  // only what leads to the wanted memory
  outputs,  // every access is checked and audited
  values,   // every access is checked
};

struct Liveness {
  std::vector<bool> live, located;  // by node: whether its data moves, and whether its addresses are needed
  std::vector<bool> needed;         // by register
  Origins read = 0, written = 0;    // by live nodes
  Origins observed = 0;             // what of `read` comes into a register that is needed
};

// `wanted` is the memory whose contents matter after the launch.
[[nodiscard]] Liveness find_live(const Graph& graph, const Flow& flow, const Aliases& aliases, Origins wanted,
                                 Purpose purpose);

}  // namespace warpcast::exec
