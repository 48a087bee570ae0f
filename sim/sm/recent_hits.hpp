// Loads of many lines that hit throughout a moment ago. Asked again, they need no look-ups.
#pragma once

#include <array>
#include <cstdint>

#include "sim/feed/stream.hpp"

namespace warpcast {

class RecentHits {
 public:
  static constexpr unsigned least_lines = 4;

  RecentHits() = default;
  // A line that was just used outlives the next few that the cache takes in.
  explicit RecentHits(std::uint64_t cache_lines) : life_(cache_lines / 8) {}

  [[nodiscard]] static std::uint64_t signature(std::uint64_t frame, const Word* word, const Word* end) {
    std::uint64_t sum = frame;
    for (; word != end; ++word) sum += (*word ^ *word >> 13) * (*word | 1);
    return (sum ^ sum >> 31) * 0x9E3779B97F4A7C15 | 1;
  }

  [[nodiscard]] bool recall(std::uint64_t signature) const {
    const Entry& entry = entries_[signature >> (64 - index_bits)];
    return entry.signature == signature && installs_ - entry.installs < life_;
  }
  void remember(std::uint64_t signature) { entries_[signature >> (64 - index_bits)] = {signature, installs_}; }
  void count_install() { ++installs_; }
  void forget() { installs_ += life_; }

 private:
  static constexpr unsigned index_bits = 6;

  struct Entry {
    std::uint64_t signature = 0, installs = 0;
  };

  std::uint64_t installs_ = 0, life_ = 0;
  std::array<Entry, 1U << index_bits> entries_{};
};

}  // namespace warpcast
