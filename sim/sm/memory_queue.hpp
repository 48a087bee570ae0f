// A scheduler's queues of memory instructions.
#pragma once

#include <array>

#include "sim/core/time.hpp"

namespace warpcast {

// The order in which one unit takes a scheduler's instructions: that of their issue.
struct ServiceOrder {
  Tick drained;  // when the latest leaves its queue
  // The same if nothing were held up beyond the SM. Requests meet that backlog there, and must not wait for it twice.
  Tick served;

  void add(Tick own_served, Tick held_until) {
    served = std::max(served, own_served);
    drained = std::max({drained, served, held_until});
  }
};

class MemoryQueue {
 public:
  static constexpr unsigned most_entries = 32;

  // Returns when a queue of `depth` entries has room for the next.
  Tick push(Tick leaves, unsigned depth) {
    entries_[pushed_++ % most_entries] = leaves;
    return entries_[(pushed_ - depth) % most_entries];
  }

 private:
  unsigned pushed_ = 0;
  std::array<Tick, most_entries> entries_{};
};

}  // namespace warpcast
