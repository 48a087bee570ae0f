// Hashes of the offsets in a warp's chunk. Most accesses share theirs with an earlier one.
#pragma once

#include <bit>

#include "sim/core/hashing.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

class OffsetHashes {
 public:
  explicit OffsetHashes(const WarpTrace& warp) : words_(warp.words.data()) {}

  // Of each active lane's distance from the first. The access has words, and an active lane.
  [[nodiscard]] std::uint32_t of(const Access& access) {
    Entry& entry = entries_[access.first_word / warp_size % entries_.size()];
    if (entry.first_word != access.first_word || entry.active != access.active)
      entry = {access.first_word, access.active, hash_of(words_ + access.first_word, access.active)};
    return entry.hash;
  }

 private:
  struct Entry {
    std::uint32_t first_word = 0;
    LaneMask active = 0;
    std::uint32_t hash = 0;
  };

  static constexpr auto lane_factors = [] {
    std::array<std::uint32_t, warp_size> factors{};
    for (unsigned lane = 0; lane < warp_size; ++lane) factors[lane] = scramble(lane + 1) | 1;
    return factors;
  }();

  static std::uint32_t hash_of(const std::uint32_t* words, LaneMask active) {
    const std::uint32_t first = words[std::countr_zero(active)];
    const auto term = [&](unsigned lane) {
      const std::uint32_t distance = words[lane] - first;
      return (distance ^ distance >> 15) * lane_factors[lane];
    };
    std::uint32_t sum = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) sum += term(lane);
    for (LaneMask idle = ~active; idle != 0; idle &= idle - 1)
      sum -= term(static_cast<unsigned>(std::countr_zero(idle)));
    return sum;
  }

  const std::uint32_t* words_;
  std::array<Entry, 8> entries_{};
};

}  // namespace warpcast
