// The lines under some lanes of an access, byte by byte: the general form of what every coalescer starts from.
#pragma once

#include <algorithm>

#include "sim/rules/line_bytes.hpp"
#include "sim/rules/slot_table.hpp"

namespace warpcast {

inline constexpr unsigned widest_access = 64;

class TouchedLines {
 public:
  // With `take_turns`, a line is listed once for each lane on its most wanted word, as atomics need.
  TouchedLines(const LaneAddresses& lanes, LaneMask active, unsigned width, bool take_turns = false) {
    for_each_bit(active, [&](unsigned n) {
      const auto first = static_cast<unsigned>(lanes[n] % line_bytes);
      const unsigned here = std::min(width, line_bytes - first);
      add(lanes[n] / line_bytes, LineBytes::run(first, here), take_turns);
      if (here < width) add(lanes[n] / line_bytes + 1, LineBytes::run(0, width - here), take_turns);
    });
  }

  [[nodiscard]] unsigned size() const { return slots_.size(); }
  [[nodiscard]] std::uint64_t line(unsigned slot) const { return slots_.key(slot) % next_turn; }
  [[nodiscard]] LineBytes bytes(unsigned slot) const { return {low_[slot], high_[slot]}; }

  [[nodiscard]] unsigned byte_count() const {
    unsigned total = 0;
    for (unsigned slot = 0; slot < size(); ++slot) total += bytes(slot).count();
    return total;
  }

 private:
  static constexpr std::uint64_t next_turn = std::uint64_t{1} << 58;

  void add(std::uint64_t line, LineBytes touched, bool take_turns) {
    const unsigned known = size();
    unsigned slot = known != 0 && slots_.key(last_) == line && !take_turns ? last_ : slots_.slot_of(line);
    while (take_turns && slot != known && bytes(slot).overlaps(touched)) slot = slots_.slot_of(line += next_turn);
    if (slot != known) touched.add(bytes(slot));
    low_[slot] = touched.low;
    high_[slot] = touched.high;
    last_ = slot;
  }

  SlotTable<2 * warp_size> slots_;
  std::array<std::uint64_t, 2 * warp_size> low_, high_;
  unsigned last_ = 0;
};

}  // namespace warpcast
