// Which bytes of a cache line an access touches.
#pragma once

#include <cstdint>

#include "sim/rules/footprint.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {

// The sectors that hold any of these 4-byte words of a line.
[[nodiscard]] constexpr std::uint8_t sectors_of_words(std::uint32_t words) {
  const std::uint32_t nonzero = (((words & 0x7F7F7F7F) + 0x7F7F7F7F) | words) & 0x80808080;
  return static_cast<std::uint8_t>(nonzero * 0x00204081 >> 28);
}

struct LineBytes {
  std::uint64_t low = 0, high = 0;

  // `count` is 1 to 64, and the run stays within the line.
  [[nodiscard]] static LineBytes run(unsigned first, unsigned count) {
    const std::uint64_t bits = ~std::uint64_t{0} >> (64 - count);
    if (first >= 64) return {0, bits << (first - 64)};
    return {bits << first, first == 0 ? 0 : bits >> (64 - first)};
  }

  void add(const LineBytes& other) { low |= other.low, high |= other.high; }
  [[nodiscard]] bool overlaps(const LineBytes& other) const { return ((low & other.low) | (high & other.high)) != 0; }
  [[nodiscard]] unsigned count() const { return count_of(low) + count_of(high); }
  [[nodiscard]] bool has(unsigned byte) const { return ((byte < 64 ? low >> byte : high >> (byte - 64)) & 1) != 0; }

  [[nodiscard]] std::uint8_t sectors() const {
    return static_cast<std::uint8_t>(int{(low << 32) != 0} | int{(low >> 32) != 0} << 1 | int{(high << 32) != 0} << 2 |
                                     int{(high >> 32) != 0} << 3);
  }
  [[nodiscard]] unsigned partial_sectors() const { return count_of(sectors() & LineBytes{~low, ~high}.sectors()); }

  // The words whose last byte is touched.
  [[nodiscard]] std::uint32_t finished_words() const { return every_fourth(low >> 3) | every_fourth(high >> 3) << 16; }

 private:
  static std::uint32_t every_fourth(std::uint64_t bits) {
    bits &= 0x1111111111111111;
    bits = (bits | bits >> 3) & 0x0303030303030303;
    bits = (bits | bits >> 6) & 0x000F000F000F000F;
    return static_cast<std::uint32_t>(bits * 0x0001001001001000 >> 48);
  }
};

}  // namespace warpcast
