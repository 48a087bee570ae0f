// The lines under some lanes of an access, byte by byte: the general form of what every coalescer starts from.
#pragma once

#include <algorithm>

#include "sim/rules/line_bytes.hpp"
#include "sim/rules/slot_table.hpp"
#include "sim/rules/tag_banks.hpp"

namespace warpcast {

inline constexpr unsigned widest_access = 64;
inline constexpr CoalescerSpec unbanked_tags{.tag_banks = 1};

class TouchedLines {
 public:
  // The lanes of an atomic take turns at the tag banks of `turns`, and a line is listed for each turn that it has.
  // Other accesses give null.
  TouchedLines(const LaneAddresses& lanes, LaneMask active, unsigned width, const CoalescerSpec* turns = nullptr) {
    for (std::uint64_t turn = 0; active != 0; turn += next_turn) {
      const LaneMask served = turns == nullptr ? active : next_atomic_pass(lanes, active, width, *turns);
      active &= ~served;
      for_each_bit(served, [&](unsigned n) {
        const auto first = static_cast<unsigned>(lanes[n] % line_bytes);
        const unsigned here = std::min(width, line_bytes - first);
        add(turn + lanes[n] / line_bytes, LineBytes::run(first, here));
        if (here < width) add(turn + lanes[n] / line_bytes + 1, LineBytes::run(0, width - here));
      });
    }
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

  // Each bank takes the line of its first waiting lane. A lane also waits behind any that wants its bytes of that bank,
  // though of another line; L1 without banks compares whole addresses.
  static LaneMask next_atomic_pass(const LaneAddresses& lanes, LaneMask waiting, unsigned width,
                                   const CoalescerSpec& rules) {
    constexpr unsigned most_banks = 8;
    std::array<std::uint64_t, most_banks> chosen{};
    std::array<LineBytes, most_banks> wanted{};
    LaneMask served = 0;
    for_each_bit(waiting, [&](unsigned n) {
      const std::uint64_t line = lanes[n] / line_bytes;
      const unsigned bank = tag_bank_of(line, rules);
      const auto first = static_cast<unsigned>(lanes[n] % line_bytes);
      const LineBytes bytes = LineBytes::run(first, std::min(width, line_bytes - first));
      if ((wanted[bank].low | wanted[bank].high) == 0) chosen[bank] = line;
      if (chosen[bank] == line && !wanted[bank].overlaps(bytes)) served |= lane_bits[n];
      if (chosen[bank] == line || rules.tag_banks > 1) wanted[bank].add(bytes);
    });
    return served;
  }

  void add(std::uint64_t line, LineBytes touched) {
    const unsigned known = size();
    const unsigned slot = known != 0 && slots_.key(last_) == line ? last_ : slots_.slot_of(line);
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
