// The instructions of a trace that has only memory accesses, and so no registers to tell what waits for what.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "traces/formats/text/launch_builder.hpp"

namespace warpcast {

// A warp's loads overlap, up to `loads_in_flight` of them; a store or an atomic waits for the loads before it.
class BareAccesses {
 public:
  static constexpr unsigned loads_in_flight = 8;
  using Kind = std::uint32_t;

  explicit BareAccesses(LaunchBuilder& builder) : builder_(builder) {}

  Kind define(const Operation& operation);
  [[nodiscard]] const Operation& operation(Kind kind) const { return builder_.operation(kinds_[kind][0]); }
  void add(OpenWarp& warp, Kind kind, LaneMask active, const LaneAddresses& lanes);

 private:
  LaunchBuilder& builder_;
  // A load has a variant for each register that it may fill, made when first needed.
  std::vector<std::array<OperationId, loads_in_flight>> kinds_;
};

}  // namespace warpcast
