// Gives every value of the live nodes a place, keeping a warp's own state as small as it can be.
#pragma once

#include <array>
#include <vector>

#include "traces/exec/graph/flow.hpp"

namespace warpcast::exec {

struct NodeSlots {
  Bank bank = warp_bank;  // below warp_bank, the node is hoisted there
  std::vector<Slot> outputs, inputs, address;
  Slot guard;
};

struct SlotPlan {
  std::vector<NodeSlots> nodes;
  std::array<Word, bank_count> bank_bytes{};
  std::vector<Slot> read_before_written;
};

[[nodiscard]] SlotPlan assign_slots(const Graph& graph, const Flow& flow, const Liveness& liveness);

}  // namespace warpcast::exec
