#include "traces/exec/run/meetings.hpp"

#include <algorithm>
#include <utility>

#include "traces/exec/ops/exchanges.hpp"

namespace warpcast::exec {

void Meetings::arrive(const MicroOp& ending, Context& context) {
  const MicroOp* const offer = std::exchange(context.offer, nullptr);
  const auto join = [&](unsigned lane, LaneMask lanes) {
    const auto named = static_cast<LaneMask>(context.read(ending.in[0], lane));
    const auto party = std::ranges::find_if(
        parties_, [&](const Party& own) { return own.kind == ending.immediate && own.named == named; });
    if (party == parties_.end())
      parties_.push_back({ending.immediate, named, lanes, offer});
    else
      party->present |= lanes;
  };
  if (context.at(ending.in[0]).uniform())
    join(0, context.active);
  else
    for_lanes(context.active, [&](unsigned lane) { join(lane, lane_bits[lane]); });
  waiting_ |= context.active;
}

LaneMask Meetings::settle(LaneMask expected, Context& context) {
  const auto is_complete = [&](const Party& party) { return (party.named & expected & ~party.present) == 0; };
  LaneMask freed = 0;
  for (const Party& party : parties_) {
    if (!is_complete(party) || (party.present & freed) != 0) continue;
    // The tiles of a warp make one exchange between them.
    LaneMask lanes = 0;
    for (const Party& other : parties_) lanes |= other.kind == party.kind && is_complete(other) ? other.present : 0;
    if (party.offer != nullptr) make_exchange(*party.offer, lanes, context);
    freed |= lanes;
  }
  std::erase_if(parties_, is_complete);
  waiting_ &= ~freed;
  return freed;
}

}  // namespace warpcast::exec
