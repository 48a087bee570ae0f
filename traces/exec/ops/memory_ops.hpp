// A memory instruction is several micro-ops: one checks and traces the addresses, and if its data is live, the others
// act on what that one left in Context::located.
#pragma once

#include "traces/exec/ops/vector_ops.hpp"

namespace warpcast::exec {

// The address is the first input plus MicroOp::immediate. With no checked bytes, as for a prefetch, any address will
// do.
[[nodiscard]] VectorCode locate_code(Area area, Width address, Isa isa);
// For an instruction that has an Access in the trace but touches nothing.
void trace_nothing(const MicroOp& op, Context& context);

// One element of Mode::type for each output, or input.
[[nodiscard]] Handler load_handler(Type type);
[[nodiscard]] Handler store_handler(Type type);
// Applies MicroOp::function to each element and its inputs, a lane at a time. The outputs take the old values.
void update_atomically(const MicroOp& op, Context& context);
// An exchange of 128 bits, as two halves. With four inputs, only where memory holds the first two.
void exchange_pair(const MicroOp& op, Context& context);
// Reads a kernel parameter at the offset MicroOp::immediate.
void load_parameter(const MicroOp& op, Context& context);

// After a read in a spin-wait, and after a write that one may read.
void record_wait(const MicroOp& op, Context& context);
void record_signal(const MicroOp& op, Context& context);
// Makes the latest Access the warp's next signal.
Wait make_signal(const MicroOp& op, Context& context);
// For an mbarrier, whose test waits for every arrival of the phase. Mode::variant is an Arrivals::Kind.
void record_phase_wait(const MicroOp& op, Context& context);
void record_arrival(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
