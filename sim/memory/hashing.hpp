// Stand-ins for the hardware's unpublished address hashes.
#pragma once

#include <cstdint>

namespace warpcast {

[[nodiscard]] constexpr std::uint32_t scramble(std::uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return static_cast<std::uint32_t>((value ^ value >> 29) * 0xBF58476D1CE4E5B9 >> 32);
}

[[nodiscard]] constexpr std::uint32_t scale_to(std::uint32_t fraction, std::uint32_t count) {
  return static_cast<std::uint32_t>(std::uint64_t{fraction} * count >> 32);
}

// Deals neighbouring numbers evenly among `count` units, and distant ones at random, so that no stride camps on one.
[[nodiscard]] constexpr std::uint32_t deal(std::uint64_t number, std::uint32_t count) {
  return scale_to(static_cast<std::uint32_t>(number) * 0x9E3779B9U + scramble(number >> 10), count);
}

// Deals neighbouring numbers exactly evenly, as L2's hash does: any 64 that are aligned go to different units.
[[nodiscard]] constexpr std::uint32_t deal_in_rounds(std::uint64_t number, std::uint32_t count) {
  const std::uint64_t shuffled = number ^ (scramble(number >> 6) & 63);
  return static_cast<std::uint32_t>(shuffled + scramble(number >> 12)) % count;
}

}  // namespace warpcast
