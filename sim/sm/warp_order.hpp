// A scheduler's choice among its warps: the first that can issue; of those, one of the oldest block; and within a block
// the one that has waited longest for a turn.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "sim/core/time.hpp"
#include "sim/schedule/costs.hpp"

namespace warpcast {

// Each warp has a key: the cycle from which it can issue, below that its rank, and then its place. So the least key is
// the choice, and a few vector instructions find it.
class WarpOrder {
 public:
  // Keys tell apart times up to so far from now.
  static constexpr Tick reach = one_cycle * 8192;

  struct Choice {
    Tick time = never;  // rounded down to a cycle, and earlier still for a time that is out of reach
    std::uint32_t place = 0;
  };

  // The warp at `place` is ready for `pipe` at `ready`, and all that want `taken` must wait until `free`.
  struct Change {
    std::uint32_t place;
    Tick ready;
    Pipe pipe, taken;
    Tick free;
  };

  explicit WarpOrder(std::pmr::memory_resource* memory) : groups_(memory) {}

  // Returns its place. The warps of a block are added one after another.
  std::uint32_t add(std::uint32_t slot, bool starts_block) {
    const std::uint32_t place = size_++;
    if (place % 4 == 0) groups_.emplace_back();
    at(&Group::slots, place) = static_cast<std::int32_t>(slot);
    at(&Group::tags, place) = static_cast<std::int32_t>(place * rank_unit + place);
    const std::int32_t last = static_cast<std::int32_t>(place) * rank_unit;
    for (Group& group : groups_)
      if (!starts_block) group.lasts = group.lasts == last - rank_unit ? all(last) : group.lasts;
    at(&Group::lasts, place) = last;
    return place;
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::uint32_t slot(std::uint32_t place) const {
    return static_cast<std::uint32_t>(groups_[place / 4].slots[place % 4]);
  }

  // Ranks the block of this warp after all others.
  void make_youngest(std::uint32_t place) {
    const std::int32_t last = at(&Group::lasts, place);
    const std::int32_t rise = static_cast<std::int32_t>(size_ - 1) * rank_unit - last;
    if (rise == 0) return;
    Four members{};
    for (const Group& group : groups_) members += group.lasts == last;
    const std::int32_t fall = (members[0] + members[1] + members[2] + members[3]) * rank_unit;
    for (Group& group : groups_) {
      const Four moved = ((group.lasts == last) & rise) | ((group.lasts > last) & fall);
      group.tags += moved;
      group.lasts += moved;
    }
  }

  void set(std::uint32_t place, Tick ready, Pipe pipe) {
    at(&Group::times, place) = key_of(ready);
    at(&Group::pipes, place) = static_cast<std::int32_t>(pipe);
  }

  // If this returns true, every warp must be set again.
  [[nodiscard]] bool move_on(Tick now) {
    if (now - epoch_ < reach) return false;
    epoch_ = one_cycle * (now / one_cycle);
    return true;
  }

  // With `rotates`, the warp has had its turn, and goes behind the others of its block.
  [[gnu::always_inline]] Choice choose(const Change& change, Tick clock, bool rotates) {
    const std::int32_t own = at(&Group::tags, change.place);
    const std::int32_t moved = rotates ? at(&Group::lasts, change.place) | (own & place_bits) : own;
    const Four tag = all(own), new_tag = all(moved), end = all((moved | place_bits) + 1);
    const Four pipe = all(static_cast<std::int32_t>(change.pipe)), taken = all(static_cast<std::int32_t>(change.taken));
    const Four ready = all(key_of(change.ready)), free = all(key_of(change.free)), floor = all(key_of(clock));
    Four least = all(unreachable);
    for (Group& group : groups_) {
      const Four changed = group.tags == tag;
      group.tags = changed ? new_tag : group.tags - ((group.tags > tag) & (group.tags < end) & rank_unit);
      group.pipes = changed ? pipe : group.pipes;
      group.times = larger(changed ? ready : group.times, group.pipes == taken ? free : floor);
      least = smaller(least, larger(group.times, floor) | group.tags);
    }
    return choice_of(least);
  }

  [[nodiscard]] Choice choose(Tick clock) const {
    Four least = all(unreachable);
    for (const Group& group : groups_) least = smaller(least, larger(group.times, all(key_of(clock))) | group.tags);
    return choice_of(least);
  }

 private:
  using Four [[gnu::vector_size(16)]] = std::int32_t;

  static constexpr std::int32_t place_bits = 0xFF, rank_unit = 0x100, tag_bits = 0xFFFF, unreachable = 0x7FFF0000;
  static constexpr std::int32_t keys_a_tick = (tag_bits + 1) / one_cycle.steps();

  struct alignas(16) Group {
    Four times{unreachable, unreachable, unreachable, unreachable}, pipes{};
    Four tags{tag_bits, tag_bits, tag_bits, tag_bits};
    Four lasts{-tag_bits, -tag_bits, -tag_bits, -tag_bits};  // the last rank of each one's block
    Four slots{};
  };

  static Four all(std::int32_t value) { return Four{value, value, value, value}; }
  static Four larger(Four a, Four b) { return a > b ? a : b; }
  static Four smaller(Four a, Four b) { return a < b ? a : b; }

  std::int32_t& at(Four Group::*field, std::uint32_t place) {
    return reinterpret_cast<std::int32_t*>(&(groups_[place / 4].*field))[place % 4];
  }

  [[nodiscard]] std::int32_t key_of(Tick time) const {
    const std::int64_t since = std::clamp((time - epoch_).steps(), -reach.steps(), 3 * reach.steps());
    return time == never ? unreachable : static_cast<std::int32_t>(since * keys_a_tick) & ~tag_bits;
  }

  [[nodiscard]] Choice choice_of(Four keys) const {
    keys = smaller(keys, Four{keys[2], keys[3], keys[0], keys[1]});
    const std::int32_t key = std::min(keys[0], keys[1]);
    return {key >= unreachable ? never : epoch_ + Tick{(key & ~tag_bits) / keys_a_tick},
            key >= unreachable ? 0 : static_cast<std::uint32_t>(key & place_bits)};
  }

  std::pmr::vector<Group> groups_;
  Tick epoch_;
  std::uint32_t size_ = 0;
};

}  // namespace warpcast
