// Simulated time, and contention for it.
#pragma once

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstdint>

namespace warpcast {

// A moment or a duration, in steps that are fine enough for units that run on other clocks than the SM's.
class Tick {
 public:
  constexpr Tick() = default;
  explicit constexpr Tick(std::int64_t steps) : steps_(steps) {}

  [[nodiscard]] constexpr std::int64_t steps() const { return steps_; }
  constexpr auto operator<=>(const Tick&) const = default;

  constexpr Tick& operator+=(Tick other) { return *this = *this + other; }
  friend constexpr Tick operator+(Tick a, Tick b) { return Tick{a.steps_ + b.steps_}; }
  friend constexpr Tick operator-(Tick a, Tick b) { return Tick{a.steps_ - b.steps_}; }
  friend constexpr Tick operator*(Tick time, std::integral auto count) {
    return Tick{time.steps_ * static_cast<std::int64_t>(count)};
  }
  friend constexpr Tick operator/(Tick time, std::integral auto count) {
    return Tick{time.steps_ / static_cast<std::int64_t>(count)};
  }
  // How many whole times `part` fits.
  friend constexpr std::int64_t operator/(Tick time, Tick part) { return time.steps_ / part.steps_; }

 private:
  std::int64_t steps_ = 0;
};

inline constexpr Tick no_time{0}, one_cycle{256}, never{std::int64_t{1} << 62};

[[nodiscard]] constexpr Tick ticks(double cycles) {
  return Tick{static_cast<std::int64_t>(cycles * static_cast<double>(one_cycle.steps()) + 0.5)};
}
[[nodiscard]] constexpr double cycles_of(Tick time) {
  return static_cast<double>(time.steps()) / static_cast<double>(one_cycle.steps());
}
// So much for each cycle of `time`.
[[nodiscard]] constexpr Tick for_each_cycle(Tick time, Tick each) { return time * each.steps() / one_cycle.steps(); }
// Rounds towards zero.
[[nodiscard]] constexpr Tick stretched(Tick time, double factor) {
  return Tick{static_cast<std::int64_t>(static_cast<double>(time.steps()) * factor)};
}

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
  Tick free_at_, busy_;
};

}  // namespace warpcast
