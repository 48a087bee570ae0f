// The event queue: a ring of buckets, each a few cycles wide.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/core/time.hpp"

namespace warpcast {

class Wheel {
 public:
  static constexpr Tick bucket_width = one_cycle * 8;

  Wheel() : buckets_(bucket_count) {}

  [[nodiscard]] Tick now() const { return now_; }
  [[nodiscard]] bool empty() const { return pending_ == 0; }
  // Only while it is empty.
  void move_to(Tick time) { now_ = std::max(now_, bucket_width * (time / bucket_width)); }

  // What now() will be when an event for this time comes. One past the ring's horizon comes early, and its owner posts
  // it again.
  [[nodiscard]] Tick due_time(Tick time) const {
    const Tick clamped = std::clamp(time, now_ + bucket_width, now_ + bucket_width * (bucket_count - 1));
    return Tick{clamped.steps() & -bucket_width.steps()};
  }

  [[gnu::always_inline]] void post(Tick time, std::uint32_t event) {
    Bucket& bucket = bucket_at(due_time(time));
    if (bucket.size() == bucket.capacity()) make_room(bucket);
    bucket.push_back(event);
    ++pending_;
  }

  // Moves on to the next bucket that holds events, and takes them. The wheel is not empty.
  const std::vector<std::uint32_t>& advance() {
    due_.clear();
    spare_.push_back(std::move(due_));
    do now_ += bucket_width;
    while (bucket_at(now_).empty());
    due_ = std::exchange(bucket_at(now_), {});
    pending_ -= due_.size();
    return due_;
  }

 private:
  static constexpr std::size_t bucket_count = 4096;

  using Bucket = std::vector<std::uint32_t>;

  Bucket& bucket_at(Tick time) {
    return buckets_[static_cast<std::uint64_t>(time.steps()) / bucket_width.steps() % bucket_count];
  }

  // An empty bucket takes the storage that was freed last, which the host still has in its cache.
  [[gnu::noinline]] void make_room(Bucket& bucket) {
    if (!bucket.empty() || spare_.empty()) return;
    bucket = std::move(spare_.back());
    spare_.pop_back();
  }

  std::vector<Bucket> buckets_, spare_;
  Bucket due_;
  Tick now_;
  std::uint64_t pending_ = 0;
};

}  // namespace warpcast
