// The event queue: a ring of buckets, each a few cycles wide.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/timing/time.hpp"

namespace warpcast {

class Wheel {
 public:
  static constexpr Tick bucket_width = 8 * ticks_per_cycle;

  Wheel() : buckets_(bucket_count) {}

  [[nodiscard]] Tick now() const { return now_; }
  [[nodiscard]] bool empty() const { return pending_ == 0; }
  // Only while it is empty.
  void move_to(Tick time) { now_ = std::max(now_, time / bucket_width * bucket_width); }

  // An event past the ring's horizon comes early, and its owner posts it again.
  void post(Tick time, std::uint32_t event) {
    const Tick clamped = std::clamp(time, now_ + bucket_width, now_ + (bucket_count - 1) * bucket_width);
    buckets_[static_cast<std::uint64_t>(clamped) / bucket_width % bucket_count].push_back(event);
    ++pending_;
  }

  // Moves on to the next bucket that holds events, and takes them. The wheel is not empty.
  const std::vector<std::uint32_t>& advance() {
    due_.clear();
    while (due_.empty()) {
      now_ += bucket_width;
      std::vector<std::uint32_t>& bucket = buckets_[static_cast<std::uint64_t>(now_) / bucket_width % bucket_count];
      if (!bucket.empty()) due_.swap(bucket);
    }
    pending_ -= due_.size();
    return due_;
  }

 private:
  static constexpr Tick bucket_count = 4096;

  std::vector<std::vector<std::uint32_t>> buckets_;
  std::vector<std::uint32_t> due_;
  Tick now_ = 0;
  std::uint64_t pending_ = 0;
};

}  // namespace warpcast
