// L1 looks up several lines in one pass, as long as their tags lie in different banks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "models/rule_specs.hpp"

namespace warpcast {

// Each bit of the bank is the parity of some bits of the line's number.
[[nodiscard]] inline unsigned tag_bank_of(std::uint64_t line, const CoalescerSpec& rules) {
  const auto low = static_cast<std::uint32_t>(line);
  const auto bank = static_cast<unsigned>(__builtin_parity(low & rules.tag_hash_low) |
                                          __builtin_parity(low & rules.tag_hash_high) << 1);
  return (bank | (low & 4)) & (rules.tag_banks - 1);
}

// Counts the passes that one request's lines take.
class TagPasses {
 public:
  explicit TagPasses(const CoalescerSpec& rules) : rules_(rules) {}

  void add(std::uint64_t line) { counts_ += std::uint64_t{1} << 8 * tag_bank_of(line, rules_); }

  [[nodiscard]] unsigned count() const {
    unsigned most = 0;
    for (std::uint64_t rest = counts_; rest != 0; rest >>= 8) most = std::max(most, static_cast<unsigned>(rest & 0xFF));
    return most;
  }

 private:
  CoalescerSpec rules_;
  std::uint64_t counts_ = 0;  // a byte for each bank
};

}  // namespace warpcast
