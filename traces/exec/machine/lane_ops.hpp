// The micro-ops that only machine code needs.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec::machine {

void read_first_lane(const MicroOp& op, Context& context);
// The lanes that are alive on other paths.
void read_parked_lanes(const MicroOp& op, Context& context);
// The word of the constant space at the offset MicroOp::immediate.
void read_bank_word(const MicroOp& op, Context& context);
// Of the lanes whose shared addresses lie in one bank, only the first passes. A bank has 1 << Mode::variant bytes.
void first_in_each_bank(const MicroOp& op, Context& context);

}  // namespace warpcast::exec::machine
