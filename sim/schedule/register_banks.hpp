// The register file's banks, each of which gives one register a cycle, and the reuse cache in front of them.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "traces/record/program.hpp"

namespace warpcast {

// Follows one stream of instructions on a scheduler that issues one in every cycle.
class RegisterBanks {
 public:
  // With no banks, nothing conflicts.
  explicit RegisterBanks(unsigned banks) : banks_(banks) {}

  // The cycles that the instruction waits for its sources.
  unsigned bubbles(const Encoding& encoding) {
    if (banks_.empty()) return 0;
    for (unsigned slot = 0; slot < encoding.sources.size(); ++slot) read(encoding, slot);
    const unsigned longest = std::ranges::max(banks_, {}, &Bank::reads).reads;
    const unsigned lost = longest - std::min(longest, read_window);
    for (Bank& bank : banks_) {
      bank.reads -= std::min(bank.reads, 1 + lost);
      // Another warp gets in, and its sources take the cache.
      if (encoding.yields || encoding.stall > 1) bank.kept.fill(Encoding::no_register);
    }
    return lost;
  }

 private:
  // An instruction's reads must fall within so many cycles.
  static constexpr unsigned read_window = 3;

  struct Bank {
    unsigned reads = 0;  // still to be made
    std::array<std::uint8_t, 3> kept{Encoding::no_register, Encoding::no_register, Encoding::no_register};
  };

  void read(const Encoding& encoding, unsigned slot) {
    const unsigned first = encoding.sources[slot];
    if (first == Encoding::no_register) return;
    for (unsigned reg = first; reg <= first + (encoding.pairs >> slot & 1U); ++reg) {
      Bank& bank = banks_[reg % banks_.size()];
      if (bank.kept[slot] != reg) ++bank.reads;
      bank.kept[slot] = (encoding.reuse >> slot & 1) != 0 ? static_cast<std::uint8_t>(reg) : Encoding::no_register;
    }
  }

  std::vector<Bank> banks_;
};

}  // namespace warpcast
