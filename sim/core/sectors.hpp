// Masks over a line: four bits for its sectors, or 32 for its 4-byte words.
#pragma once

#include <cstdint>

namespace warpcast {

[[nodiscard]] constexpr unsigned sector_count(unsigned sectors) { return 0x4332322132212110ULL >> (4 * sectors) & 7; }

[[nodiscard]] constexpr std::uint32_t words_of(unsigned sectors) { return (sectors * 0x00204081U & 0x01010101) * 0xFF; }

[[nodiscard]] constexpr unsigned whole_sectors(std::uint32_t words) {
  words &= words >> 4;
  words &= words >> 2;
  words &= words >> 1;
  return (words & 0x01010101) * 0x01020408 >> 24 & 15;
}

}  // namespace warpcast
