// The queue in which L1 keeps loads that wait for their data. When it is full, L1 takes nothing more.
#pragma once

#include <array>

#include "sim/core/time.hpp"

namespace warpcast {

class PendingLoads {
 public:
  // Takes so many of a queue's `capacity` entries until `done`. Returns when they are free.
  Tick push(unsigned entries, Tick done, unsigned capacity) {
    Tick free;
    filled_ += entries * static_cast<unsigned>(parts_.size());
    for (; filled_ >= capacity; filled_ -= capacity) {
      parts_[next_] = std::max(latest_, done);
      next_ = (next_ + 1) % parts_.size();
      free = std::max(free, parts_[next_]);
      latest_ = no_time;
    }
    latest_ = std::max(latest_, done);
    return free;
  }

 private:
  unsigned filled_ = 0, next_ = 0;
  Tick latest_;
  std::array<Tick, 30> parts_{};  // entries are followed in equal parts, each freed as one
};

}  // namespace warpcast
