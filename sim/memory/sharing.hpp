// How much of the data that a sample of blocks touches is also used by other parts of the grid.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "sim/memory/hashing.hpp"

namespace warpcast {

class SharingCensus {
 public:
  static constexpr unsigned followed_one_in = 32;

  struct Use {
    std::uint32_t first_run = 0;
    bool shared = false;
  };

  void note(std::uint64_t line, std::uint32_t run) {
    if (scramble(line) % followed_one_in == 0) note_in(lines_, line, run);
  }

  // A single hot counter matters, so these are not thinned out, up to a bound.
  void note_atomic(std::uint64_t line, std::uint32_t run) {
    constexpr std::size_t most = 1 << 14;
    if (!shared_atomics_ && atomic_lines_.size() < most) shared_atomics_ = note_in(atomic_lines_, line, run);
  }

  // On the whole GPU, blocks with close numbers run on different SMs, and mostly in different clusters. On a slice
  // they meet, and save each other requests to L2.
  void note_hit(std::uint32_t block, std::uint32_t filler) {
    saved_by_neighbours_ += ((block - filler) & 255) != 0 ? 1 : 0;
  }
  void note_merge() { ++merges_; }

  [[nodiscard]] std::uint64_t hits_on_others_lines() const { return saved_by_neighbours_; }
  [[nodiscard]] std::uint64_t merges() const { return merges_; }
  [[nodiscard]] const std::unordered_map<std::uint64_t, Use>& lines() const { return lines_; }
  [[nodiscard]] bool shared_atomics() const { return shared_atomics_; }

 private:
  static bool note_in(std::unordered_map<std::uint64_t, Use>& uses, std::uint64_t line, std::uint32_t run) {
    Use& use = uses.try_emplace(line, Use{run}).first->second;
    return use.shared |= use.first_run != run;
  }

  std::unordered_map<std::uint64_t, Use> lines_, atomic_lines_;
  std::uint64_t saved_by_neighbours_ = 0, merges_ = 0;
  bool shared_atomics_ = false;
};

}  // namespace warpcast
