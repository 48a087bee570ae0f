// What passes between a warp and the SM's memory units.
#pragma once

#include <cstdint>

#include "sim/core/time.hpp"
#include "sim/feed/stream.hpp"

namespace warpcast {

// `now` is the simulation's clock, which `at` may be a little ahead of.
struct Requester {
  Tick now, at;
  std::uint32_t sm = 0, warp_slot = 0;  // the slot counts over the whole GPU
};

struct Answer {
  Tick done;      // the data is in registers, or the write is acknowledged
  Tick accepted;  // the unit has taken it from its scheduler's queue
  Tick sent;      // a write has left the SM
  Tick held;      // until then a backlog beyond the SM keeps it in the queue
};

}  // namespace warpcast
