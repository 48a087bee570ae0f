// What must stay in order within one block.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

// One machine instruction, or a node that has none. Edges only lead to later items.
struct Item {
  struct Edge {
    std::uint32_t to = 0, latency = 0;
  };

  std::uint32_t node = 0;
  const Instruction* instruction = nullptr;
  bool completes_node = false;  // the statement takes its place in the PTX here
  std::vector<Edge> edges;
  std::uint32_t waits_for = 0;
};

[[nodiscard]] std::vector<Item> find_dependences(const std::vector<Node>& nodes);

// What ptxas assumes when it schedules, in cycles. The simulator has its own figures.
[[nodiscard]] std::uint32_t assumed_latency(const Instruction& instruction, const Node& node);

// Whether two accesses may touch the same bytes, given that equal registers hold equal values.
[[nodiscard]] bool may_overlap(const Node& a, const Node& b);

}  // namespace warpcast::ptx
