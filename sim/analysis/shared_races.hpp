// Conflicts in a block's shared memory between one barrier and the next.
#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "sim/analysis/conflicts.hpp"

namespace warpcast {

// What one warp did to shared memory between two barriers of the whole block.
struct SharedUse {
  struct Touch {
    SiteId site = 0;
    Op op = Op::load;
    std::uint32_t width = 0;
    LaneMask active = 0;
    std::array<std::uint32_t, warp_size> offsets{};
  };

  std::vector<Touch> touches;
  // Warps have other ways to wait for one another. The touches before the last that may let another warp go on, and
  // those after the first that may have waited for one, are taken to be in order with each other.
  std::size_t released = 0, acquired = SIZE_MAX;
  bool fenced = false, raises_flag = false;  // by a store after a fence, which any load may be looking for
  std::uint64_t hash = 0;

  void add(const Access& access, const Instruction& instruction, Op op, const std::uint32_t* words);
  void release() { released = touches.size(); }
  void acquire() { acquired = std::min(acquired, touches.size()); }
};

class SharedRaces {
 public:
  SharedRaces(const LaunchInfo& launch, Conflicts& conflicts) : launch_(launch), conflicts_(conflicts) {}

  // One for each warp.
  void check(std::uint64_t block, std::span<SharedUse> uses);

 private:
  // The warps that wrote some bytes of a word at one site.
  struct Write {
    SiteId site = 0;
    Op op = Op::store;
    std::uint8_t bytes = 0;
    bool released = false, acquired = false;
    std::uint32_t warps = 0;
    std::array<std::uint32_t, 2> threads{};  // of its first two warps
    std::uint32_t next = 0;
  };
  struct Word {
    std::uint32_t round = 0, first_write = 0;  // the second counts from 1, and holds in that round
    std::uint32_t stored_by = 0;               // a bit for each warp that has stored to it so far
  };

  template <class Visit>
  void for_each_word(const SharedUse& use, std::uint32_t warp, std::size_t index, const Visit& visit);
  void compare(const Write& own, std::uint32_t word);
  void note(const Write& own, Word& word);
  void note_peeks(const SharedUse& use);

  const LaunchInfo& launch_;
  Conflicts& conflicts_;
  std::unordered_set<std::uint64_t> checked_;
  std::vector<Word> words_;
  std::vector<Write> writes_;
  std::uint32_t round_ = 0;
  std::uint64_t block_ = 0;
};

}  // namespace warpcast
