// Hashes, most of them stand-ins for the hardware's unpublished ones.
#pragma once

#include <cstdint>

namespace warpcast {

[[nodiscard]] constexpr std::uint32_t scramble(std::uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return static_cast<std::uint32_t>((value ^ value >> 29) * 0xBF58476D1CE4E5B9 >> 32);
}

// A running hash with one more value in it.
[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  const __uint128_t product = static_cast<__uint128_t>(hash * 0xC2B2AE3D27D4EB4F + value + 1) * 0x9E3779B97F4A7C15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

[[nodiscard]] constexpr std::uint32_t scale_to(std::uint32_t fraction, std::uint32_t count) {
  return static_cast<std::uint32_t>(std::uint64_t{fraction} * count >> 32);
}

// By multiplication; `inverse` is 2^64 / divisor, rounded up.
[[nodiscard]] constexpr std::uint32_t remainder_of(std::uint32_t value, std::uint32_t divisor, std::uint64_t inverse) {
  return static_cast<std::uint32_t>((static_cast<__uint128_t>(inverse * value) * divisor) >> 64);
}

// Deals neighbouring numbers evenly among `count` units, and distant ones at random, so that no stride camps on one.
[[nodiscard]] constexpr std::uint32_t deal(std::uint64_t number, std::uint32_t count) {
  return scale_to(static_cast<std::uint32_t>(number) * 0x9E3779B9U + scramble(number >> 10), count);
}

// Deals neighbouring numbers exactly evenly, as L2's hash does: any 64 that are aligned go to different units, where
// there are as many.
class RoundDealer {
 public:
  explicit RoundDealer(std::uint32_t count) : inverse_(~std::uint64_t{0} / count + 1), count_(count) {}

  [[nodiscard]] std::uint32_t operator()(std::uint64_t number) const {
    const std::uint32_t shuffled =
        static_cast<std::uint32_t>(number) ^ static_cast<std::uint32_t>(number >> 6) * 0x9E3779B9U >> 26;
    return remainder_of(shuffled + (scramble(number >> 12) >> 16), count_, inverse_);
  }

 private:
  std::uint64_t inverse_;
  std::uint32_t count_;
};

}  // namespace warpcast
