// An mbarrier's 64 bits, laid out as machine code initialises them.
#pragma once

#include "traces/exec/ops/numbers.hpp"

namespace warpcast::exec {

struct Mbarrier {
  static constexpr Wide count_mask = (1 << 20) - 1, bytes_mask = (1 << 21) - 1;
  Wide phase = 0, pending = 0, expected = 0, bytes = 0;

  // The counts of arrivals are kept negated.
  [[nodiscard]] static constexpr Mbarrier of(Wide word) {
    return {word >> 63, (0 - (word >> 43)) & count_mask, (0 - (word >> 1)) & count_mask, word >> 21 & bytes_mask};
  }
  [[nodiscard]] constexpr Wide word() const {
    return phase << 63 | ((0 - pending) & count_mask) << 43 | (bytes & bytes_mask) << 21 |
           ((0 - expected) & count_mask) << 1;
  }

  // Bytes that land count negative. `dropped` arrivals are no longer expected in later phases. Returns whether the
  // phase is complete.
  constexpr bool update(Wide arrivals, Wide more_bytes, Wide dropped) {
    pending = (pending - arrivals) & count_mask;
    bytes = (bytes + more_bytes) & bytes_mask;
    expected -= dropped;
    if (pending != 0 || bytes != 0) return false;
    phase ^= 1;
    pending = expected;
    return true;
  }

  // Negative if more have landed than were announced.
  [[nodiscard]] constexpr std::int64_t bytes_due() const { return static_cast<std::int64_t>(bytes << 43) >> 43; }
};

}  // namespace warpcast::exec
