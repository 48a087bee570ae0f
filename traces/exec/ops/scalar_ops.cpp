#include "traces/exec/ops/scalar_ops.hpp"

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

Wide evaluate(LaneFunction function, const Inputs& in, const Mode& mode) {
  if (!mode.pairs) return function(in, mode);
  const Inputs high = {in[0] >> 16, in[1] >> 16, in[2] >> 16, in[3] >> 16};
  return (function(in, mode) & 0xFFFF) | (function(high, mode) & 0xFFFF) << 16;
}

void apply_function(const MicroOp& op, Context& context) {
  Inputs in{};
  unsigned varying = 0;
  for (unsigned n = 0; n < op.inputs; ++n) {
    const Slot slot = op.input(n);
    if (slot.width() != Width::predicate && context.at(slot).uniform())
      in[n] = context.read(slot, 0);
    else
      varying |= 1U << n;
  }
  if (varying == 0) return context.write_uniform(op.out, evaluate(op.function, in, op.mode));

  std::array<Lanes<Wide>, 4> sources;
  for_lanes(varying, [&](unsigned n) { sources[n] = context.read(op.input(n)); });
  Lanes<Wide> results{};
  for_lanes(context.mask, [&](unsigned lane) {
    for_lanes(varying, [&](unsigned n) { in[n] = sources[n][lane]; });
    results[lane] = evaluate(op.function, in, op.mode);
  });
  context.write_any(op.out, results);
}

}  // namespace warpcast::exec
