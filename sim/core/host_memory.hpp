// Host memory for the simulator's large tables, which are read at random.
#pragma once

#include <memory_resource>

namespace warpcast {

// Huge pages, where the system gives them: on small ones, most look-ups in a cache's tags would miss the host's TLB.
[[nodiscard]] std::pmr::memory_resource* huge_pages();

// Packs many tables into huge pages. Nothing is given back until it is destroyed.
class Arena : public std::pmr::monotonic_buffer_resource {
 public:
  Arena() : monotonic_buffer_resource(first_size, huge_pages()) {}

 private:
  // Small simulations stay within this, which is below a huge page and so is not cleared ahead of use.
  static constexpr std::size_t first_size = 1 << 20;
};

// Starts fetching it into the host's cache. The empty statement keeps GCC from taking a function that only prefetches
// for one without effect.
inline void hint_host(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace warpcast
