// A scheduler's choice among its warps: the first that can issue, and of those the oldest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "sim/core/time.hpp"
#include "sim/schedule/costs.hpp"

namespace warpcast {

// Each warp has a key: the cycle from which it can issue, and below that its place in order of age. So the least key is
// the choice, and a few vector instructions find it.
class WarpOrder {
 public:
  struct Choice {
    Tick time = never;  // rounded down to a cycle, and earlier still for a time that is out of reach
    std::uint32_t place = 0;
  };

  WarpOrder(unsigned warps, std::pmr::memory_resource* memory) : groups_((warps + 3) / 4, memory) {}

  [[nodiscard]] std::uint32_t slot(std::uint32_t place) const { return groups_[place / 4].slots[place % 4]; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::uint32_t place_of(std::uint32_t wanted) const {
    std::uint32_t place = 0;
    while (place < size_ && slot(place) != wanted) ++place;
    return place;
  }

  // Gives the warp the last place, which it returns. It cannot issue until it is set.
  std::uint32_t make_youngest(std::uint32_t warp) {
    std::uint32_t place = place_of(warp);
    if (place == size_) ++size_;
    for (; place + 1 < size_; ++place) {
      const Group& next = groups_[(place + 1) / 4];
      Group& own = groups_[place / 4];
      own.times[place % 4] = next.times[(place + 1) % 4];
      own.pipes[place % 4] = next.pipes[(place + 1) % 4];
      own.slots[place % 4] = next.slots[(place + 1) % 4];
    }
    groups_[place / 4].slots[place % 4] = warp;
    set(place, never, Pipe::none);
    return place;
  }

  void set(std::uint32_t place, Tick ready, Pipe pipe) {
    groups_[place / 4].times[place % 4] = key_of(ready);
    groups_[place / 4].pipes[place % 4] = static_cast<std::int32_t>(pipe);
  }

  // Keys hold a few million cycles. If this returns true, every warp must be set again.
  [[nodiscard]] bool move_on(Tick now) {
    if (now - epoch_ < Tick{reach / 2}) return false;
    epoch_ = one_cycle * (now / one_cycle);
    return true;
  }

  // The warp at `place` is ready for `pipe` at `ready`, and all that want `taken` must wait until `free`.
  struct Change {
    std::uint32_t place;
    Tick ready;
    Pipe pipe, taken;
    Tick free;
  };

  [[gnu::always_inline]] Choice choose(const Change& change, Tick clock) {
    const Four place = all(static_cast<std::int32_t>(change.place)), ready = all(key_of(change.ready));
    const Four pipe = all(static_cast<std::int32_t>(change.pipe)), taken = all(static_cast<std::int32_t>(change.taken));
    const Four free = all(key_of(change.free)), floor = all(key_of(clock));
    Four least = all(unreachable), places{0, 1, 2, 3};
    for (Group& group : groups_) {
      const Four changed = places == place;
      group.pipes = changed ? pipe : group.pipes;
      group.times = larger(changed ? ready : group.times, group.pipes == taken ? free : floor);
      least = smaller(least, larger(group.times, floor) | places);
      places += 4;
    }
    return choice_of(least);
  }

  [[nodiscard]] Choice choose(Tick clock) { return choose({~0U, never, Pipe::none, Pipe::count, no_time}, clock); }

 private:
  using Four [[gnu::vector_size(16)]] = std::int32_t;

  static constexpr std::int32_t place_bits = 0xFF, reach = 1 << 30, unreachable = 0x7FFFFF00;
  static_assert(one_cycle.steps() == place_bits + 1);

  struct Group {
    Four times{unreachable, unreachable, unreachable, unreachable}, pipes{};
    std::array<std::uint32_t, 4> slots{};
  };

  static Four all(std::int32_t value) { return Four{value, value, value, value}; }
  static Four larger(Four a, Four b) { return a > b ? a : b; }
  static Four smaller(Four a, Four b) { return a < b ? a : b; }

  [[nodiscard]] std::int32_t key_of(Tick time) const {
    const std::int64_t since = std::clamp<std::int64_t>((time - epoch_).steps(), -reach, reach);
    return time == never ? unreachable : static_cast<std::int32_t>(since) & ~place_bits;
  }

  [[nodiscard]] Choice choice_of(Four keys) const {
    keys = smaller(keys, Four{keys[2], keys[3], keys[0], keys[1]});
    const std::int32_t key = std::min(keys[0], keys[1]);
    return {key >= unreachable ? never : epoch_ + Tick{key & ~place_bits},
            static_cast<std::uint32_t>(key & place_bits)};
  }

  std::pmr::vector<Group> groups_;
  Tick epoch_;
  std::uint32_t size_ = 0;
};

}  // namespace warpcast
