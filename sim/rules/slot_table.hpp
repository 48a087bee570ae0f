// Numbers distinct keys in the order met, without allocating.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace warpcast {

template <unsigned Capacity>
class SlotTable {
 public:
  // The key's slot. A new key takes slot size(). At most Capacity slots may be taken.
  unsigned slot_of(std::uint64_t key) {
    Entry& entry = entry_of(key);
    if (entry == 0) entry = add(key);
    return entry - 1U;
  }

  [[nodiscard]] unsigned size() const { return size_; }
  [[nodiscard]] std::uint64_t key(unsigned slot) const { return keys_[slot]; }

 private:
  // Not a character type, whose stores would make the compiler reload everything else.
  using Entry = std::uint16_t;
  static constexpr unsigned entries = std::bit_ceil(Capacity <= 64 ? 8 * Capacity : 2 * Capacity);

  Entry add(std::uint64_t key) {
    keys_[size_] = key;
    return static_cast<Entry>(++size_);
  }

  Entry& entry_of(std::uint64_t key) {
    auto at = static_cast<unsigned>(key * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(entries)));
    while (table_[at] != 0 && keys_[table_[at] - 1U] != key) at = (at + 1) % entries;
    return table_[at];
  }

  std::array<Entry, entries> table_{};
  std::array<std::uint64_t, Capacity> keys_;
  unsigned size_ = 0;
};

}  // namespace warpcast
