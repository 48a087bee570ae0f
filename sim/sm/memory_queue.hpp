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

  // Takes one that will leave at `leaves`. Returns when a queue of `depth` entries has room for the next.
  Tick push(Tick leaves, unsigned depth) {
    entries_[next_] = latest_ = std::max(latest_, leaves);
    next_ = next_ + 1 < depth ? next_ + 1 : 0;
    return entries_[next_];
  }

 private:
  Tick latest_;
  unsigned next_ = 0;
  std::array<Tick, most_entries> entries_{};
};

}  // namespace warpcast
