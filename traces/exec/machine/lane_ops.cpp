#include "traces/exec/machine/lane_ops.hpp"

#include <cstring>

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec::machine {

void read_first_lane(const MicroOp& op, Context& context) {
  if (context.mask == 0) return;
  const Wide value = context.read(op.in[0], static_cast<unsigned>(std::countr_zero(context.mask)));
  // Lanes that the guard stops get it too, as they would from a uniform register.
  const LaneMask passing = context.mask;
  context.set_mask(context.active);
  context.write_uniform(op.out, value);
  context.set_mask(passing);
}

void read_parked_lanes(const MicroOp& op, Context& context) { context.write_uniform(op.out, context.parked); }

void read_bank_word(const MicroOp& op, Context& context) {
  Word value = 0;
  std::memcpy(&value, context.launch->constants.data() + op.immediate, sizeof value);
  context.write_uniform(op.out, value);
}

void first_in_each_bank(const MicroOp& op, Context& context) {
  const Word* addresses = context.lanes<Word>(op.in[0]);
  LaneMask banks = 0, first = 0;
  for_lanes(context.mask, [&](unsigned lane) {
    const LaneMask bank = lane_bits[addresses[lane] % 128 >> op.mode.variant];
    if ((banks & bank) == 0) first |= lane_bits[lane];
    banks |= bank;
  });
  context.write_predicate(op.out, first);
}

}  // namespace warpcast::exec::machine
