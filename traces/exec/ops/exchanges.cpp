#include "traces/exec/ops/exchanges.hpp"

#include <algorithm>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/warp_ops.hpp"

namespace warpcast::exec {
namespace {

constexpr Handler exchange_handlers[] = {shuffle, vote, match_any, match_all, reduce_lanes, elect};

Slot exchange_slot(unsigned place, Width width) {
  const Word within =
      width == Width::word ? 0 : bytes_for(Width::word) + (width == Width::wide ? 0 : bytes_for(Width::wide));
  return {warp_bank, width, place * exchange_place_bytes + within};
}

}  // namespace

Wide exchange_code(Handler exchange, Width result) {
  return static_cast<Wide>(std::ranges::find(exchange_handlers, exchange) - exchange_handlers) << 8 |
         static_cast<Wide>(result);
}

void offer_inputs(const MicroOp& op, Context& context) {
  for (unsigned n = 0; n < op.inputs; ++n)
    context.write_any(exchange_slot(n, op.in[n].width()), context.read(op.in[n]));
  context.offer = &op;
}

void make_exchange(const MicroOp& offer, LaneMask lanes, Context& context) {
  const Slot results[] = {exchange_slot(exchange_inputs, static_cast<Width>(offer.immediate & 0xFF)),
                          exchange_slot(exchange_inputs + 1, Width::predicate)};
  MicroOp op{.out = results[0], .mode = offer.mode, .function = offer.function, .slots = results};
  for (unsigned n = 0; n < offer.inputs; ++n) op.in[n] = exchange_slot(n, offer.in[n].width());
  const LaneMask running = std::exchange(context.mask, lanes);
  context.keep[warp_bank] = ~lanes;
  exchange_handlers[offer.immediate >> 8](op, context);
  context.set_mask(running);
}

void take_results(const MicroOp& op, Context& context) {
  for (unsigned n = 0; n < op.outputs; ++n)
    context.write_any(op.output(n), context.read(exchange_slot(exchange_inputs + n, op.output(n).width())));
}

}  // namespace warpcast::exec
