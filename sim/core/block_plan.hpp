// Which blocks of a grid are timed, on how many SMs, and which others follow them.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "sim/core/units.hpp"

namespace warpcast {

// Blocks that do the same, each on its own part of the arrays. The leader is timed, and the others keep in step.
struct Gang {
  std::uint64_t leader = 0;
  std::uint32_t followers = 0;
  const std::uint32_t* columns = nullptr;  // by array: its place in `shifts`
  const Shift* shifts = nullptr;           // for each array that the blocks touch, one for each follower

  // From the leader's part to each follower's.
  [[nodiscard]] std::span<const Shift> shifts_in(std::uint32_t array) const {
    return {shifts + std::size_t{columns[array]} * followers, followers};
  }
};

struct BlockRange {
  std::uint64_t first = 0, end = 0;
};

class BlockPlan {
 public:
  // What the gangs point into.
  struct Tables {
    std::vector<std::vector<std::uint32_t>> columns;
    std::vector<Shift> shifts;
    std::vector<std::uint64_t> unshifted;  // by array: the followers whose part of it is their leader's
  };

  // Each of the blocks is timed.
  BlockPlan(BlockRange blocks, std::uint32_t sms) : first_(blocks.first), size_(blocks.end - blocks.first), sms_(sms) {}
  BlockPlan(std::vector<Gang> gangs, Tables tables, std::uint32_t sms)
      : size_(gangs.size()), sms_(sms), gangs_(std::move(gangs)), tables_(std::move(tables)) {}
  BlockPlan(BlockPlan&&) = default;
  BlockPlan& operator=(BlockPlan&&) = default;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint32_t sms() const { return sms_; }
  [[nodiscard]] bool sampled() const { return !gangs_.empty(); }
  [[nodiscard]] std::uint64_t unshifted_followers(std::size_t array) const { return tables_.unshifted[array]; }

  // By place in the order of dispatch.
  [[nodiscard]] const Gang* gang(std::uint64_t place) const { return sampled() ? &gangs_[place] : nullptr; }
  [[nodiscard]] std::uint64_t block(std::uint64_t place) const {
    return sampled() ? gangs_[place].leader : first_ + place;
  }
  [[nodiscard]] std::uint32_t members(std::uint64_t place) const { return sampled() ? 1 + gangs_[place].followers : 1; }

 private:
  std::uint64_t first_ = 0, size_;
  std::uint32_t sms_;
  std::vector<Gang> gangs_;
  Tables tables_;
};

}  // namespace warpcast
