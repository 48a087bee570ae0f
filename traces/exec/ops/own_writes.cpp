#include "traces/exec/ops/own_writes.hpp"

#include <cstring>

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

void read_own_writes(const MicroOp& op, Context& context) {
  Lanes<const std::byte*> from;
  LaneMask written = 0;
  for_lanes(context.located.active, [&](unsigned lane) {
    from[lane] = context.block->cluster->own_writes.find(context.located.generic(lane));
    if (from[lane] != nullptr) written |= lane_bits[lane];
  });
  const unsigned size = bits_of(op.mode.type) / 8;
  for (unsigned k = 0; written != 0 && k < op.outputs; ++k) {
    if (op.output(k).is_sink()) continue;
    Lanes<Wide> values = context.read(op.output(k));
    for_lanes(written, [&](unsigned lane) {
      Wide raw = 0;
      std::memcpy(&raw, from[lane] + k * size, size);
      values[lane] = extended(raw, op.mode.type);
    });
    context.write_any(op.output(k), values);
  }
}

}  // namespace warpcast::exec
