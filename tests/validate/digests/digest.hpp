// A few numbers that stand for the contents of a buffer.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "traces/case/case.hpp"

namespace warpcast::testing {

struct BufferDigest {
  std::string hash;  // of every bit
  // Sums of the values under random signs. Rounding moves them little, and one wrong value among many moves them more.
  std::array<double, 3> sums{};
  double norm = 0;  // the root of the sum of the values' squares

  // The largest difference of the sums, over this one's norm.
  [[nodiscard]] double distance_to(const BufferDigest& other) const;
};

// Pointers and handles, which each side has of its own, count as zeros.
[[nodiscard]] BufferDigest digest_of(const Buffer& buffer, std::vector<std::byte> contents);

}  // namespace warpcast::testing
