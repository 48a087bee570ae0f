// Which of a program's allocations L2 still holds, taking each as a whole.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "traces/live/device_memory.hpp"

namespace warpcast::program {

class RecentMemory {
 public:
  explicit RecentMemory(std::uint64_t l2_bytes) : capacity_(l2_bytes) {}

  void touch(const live::Allocation& allocation) {
    std::erase_if(held_, [&](const Held& other) { return other.serial == allocation.serial; });
    held_.insert(held_.begin(), {allocation.serial, allocation.data.size()});
    std::uint64_t bytes = 0;
    held_.erase(std::ranges::find_if(held_, [&](const Held& one) { return (bytes += one.bytes) > capacity_; }),
                held_.end());
  }

  [[nodiscard]] bool holds(const live::Allocation& allocation) const {
    return std::ranges::find(held_, allocation.serial, &Held::serial) != held_.end();
  }

 private:
  struct Held {
    std::uint64_t serial = 0, bytes = 0;
  };

  std::uint64_t capacity_;
  std::vector<Held> held_;  // the latest first
};

}  // namespace warpcast::program
