// Exchanges among lanes that may be at different instructions. Each lane leaves its inputs at the start of the warp's
// bank, the exchange is made there once all have come, and each takes its results from there.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

inline constexpr Word exchange_place_bytes =
    bytes_for(Width::word) + bytes_for(Width::wide) + bytes_for(Width::predicate);
inline constexpr Word exchange_inputs = 3, exchange_bytes = (exchange_inputs + 2) * exchange_place_bytes;

// MicroOp::immediate of offer_inputs() for one of the handlers of warp_ops.hpp.
[[nodiscard]] Wide exchange_code(Handler exchange, Width result);

// Leaves itself in Context::offer.
void offer_inputs(const MicroOp& op, Context& context);
void make_exchange(const MicroOp& offer, LaneMask lanes, Context& context);
void take_results(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
