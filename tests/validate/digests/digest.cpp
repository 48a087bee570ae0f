#include "tests/validate/digests/digest.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "traces/language/element.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

// Large values count by their ratios, so that a few of them cannot drown the rest.
double tamed(double value) {
  constexpr double not_a_number = 3, beyond_any_double = 1000;
  return std::isnan(value) ? not_a_number : std::clamp(std::asinh(value), -beyond_any_double, beyond_any_double);
}

}  // namespace

double BufferDigest::distance_to(const BufferDigest& other) const {
  double largest = 0;
  for (std::size_t n = 0; n < sums.size(); ++n) largest = std::max(largest, std::abs(sums[n] - other.sums[n]));
  return largest == 0 ? 0 : largest / norm;
}

BufferDigest digest_of(const Buffer& buffer, std::vector<std::byte> contents) {
  for (const Reference& reference : buffer.references) std::fill_n(&contents.at(reference.offset), 8, std::byte{0});
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const std::byte byte : contents) hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001B3;
  BufferDigest digest{text_of("{:016x}", hash)};

  const ScalarType type = buffer.structured ? ScalarType::f32 : buffer.type;
  std::mt19937 signs(1);
  for (std::size_t at = 0; at + size_of(type) <= contents.size(); at += size_of(type)) {
    const double value = tamed(launch::load_scalar(type, &contents[at]));
    const auto bits = signs();
    for (std::size_t n = 0; n < digest.sums.size(); ++n) digest.sums[n] += (bits >> n & 1) != 0 ? value : -value;
    digest.norm += value * value;
  }
  digest.norm = std::sqrt(digest.norm);
  return digest;
}

}  // namespace warpcast::testing
