// A scheduler's queue of memory instructions, which leave it in order.
#pragma once

#include <array>

#include "sim/core/time.hpp"

namespace warpcast {

class MemoryQueue {
 public:
  static constexpr unsigned most_entries = 32;

  // When the latest instruction leaves.
  [[nodiscard]] Tick drained_at() const { return latest_; }
  // The same if no write were held up beyond the SM. Requests meet that backlog there, and must not wait for it twice.
  [[nodiscard]] Tick served_at() const { return served_; }

  // Returns when a queue of `depth` entries has room for the next.
  Tick push(Tick served, Tick held_until, unsigned depth) {
    served_ = std::max(served_, served);
    entries_[next_] = latest_ = std::max({latest_, served, held_until});
    next_ = next_ + 1 < depth ? next_ + 1 : 0;
    return entries_[next_];
  }

 private:
  Tick latest_, served_;
  unsigned next_ = 0;
  std::array<Tick, most_entries> entries_{};
};

}  // namespace warpcast
