// Simulated time, and contention for it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace warpcast {

// Fine enough for units that run on other clocks than the SM's.
using Tick = std::int64_t;
inline constexpr Tick ticks_per_cycle = 256;

[[nodiscard]] constexpr Tick ticks(double cycles) { return static_cast<Tick>(cycles * ticks_per_cycle + 0.5); }

// A unit that serves one request at a time. Every port along a request's way is reserved when the request is issued,
// against the simulation's clock, so that reservations come in time order and leave no false gaps.
class Port {
 public:
  // Returns when the unit is done with this request.
  Tick reserve(Tick now, Tick busy) {
    busy_ += busy;
    return free_at_ = std::max(free_at_, now) + busy;
  }

  // Returns how long the request stands in the queue.
  Tick queue(Tick now, Tick busy) { return reserve(now, busy) - busy - now; }

  [[nodiscard]] Tick free_at() const { return free_at_; }
  [[nodiscard]] Tick busy() const { return busy_; }

 private:
  Tick free_at_ = 0, busy_ = 0;
};

}  // namespace warpcast
