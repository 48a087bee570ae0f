#include "traces/case/tensor_map.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "traces/support/format.hpp"

namespace warpcast {
namespace {

using MapWords = std::array<std::uint32_t, TensorMap::bytes / 4>;

std::uint64_t mask_of(MapField field) { return (std::uint64_t{1} << field.width) - 1; }

// A choice among 0, `least`, twice that and so on.
unsigned code_of(unsigned bytes, unsigned least) { return static_cast<unsigned>(std::bit_width(bytes / least)); }
unsigned bytes_of(std::uint64_t code, unsigned least) { return code == 0 ? 0 : least << (code - 1); }

bool is_choice(unsigned bytes, unsigned least, unsigned most) {
  return bytes == 0 || (std::has_single_bit(bytes) && bytes >= least && bytes <= most);
}

std::optional<std::string> flaw_of_dimension(const TensorMap& map, unsigned n) {
  if (map.sizes[n] - 1 >= std::uint64_t{1} << 32) return text_of("it has a size of {}, not 1 to 2^32", map.sizes[n]);
  if (map.box[n] - 1 >= 256) return text_of("its box has a side of {}, not 1 to 256", map.box[n]);
  if (map.steps[n] - 1 >= 8) return text_of("it has a step of {}, not 1 to 8", map.steps[n]);
  const unsigned unit = std::max(map.interleave, 16U);
  if (n > 0 && (map.strides[n - 1] % unit != 0 || map.strides[n - 1] >> 40 != 0))
    return text_of("it has a stride of {} bytes, not a multiple of {} below 2^40", map.strides[n - 1], unit);
  return std::nullopt;
}

}  // namespace

unsigned TensorMap::element_bytes() const {
  constexpr unsigned by_element[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return by_element[static_cast<int>(element)];
}

std::optional<std::string> TensorMap::flaw() const {
  if (rank - 1 >= most_rank) return text_of("it has {} dimensions, not 1 to {}", rank, most_rank);
  if (element > MapElement::tf32_ftz) return "its type is unknown";
  if (!is_choice(swizzle, 32, 128)) return text_of("its swizzle is {}, not 0, 32, 64 or 128", swizzle);
  if (!is_choice(l2_fetch, 64, 256)) return text_of("its L2 promotion is {}, not 0, 64, 128 or 256", l2_fetch);
  if (!is_choice(interleave, 16, 32)) return text_of("its interleave is {}, not 0, 16 or 32", interleave);
  if (interleave != 0 && rank < 3) return "it is interleaved, with fewer than 3 dimensions";
  if (interleave == 32 && swizzle != 32) return "it has an interleave of 32 without a swizzle of 32";
  if (const unsigned unit = std::max(interleave, 16U); address % unit != 0)
    return text_of("its array does not start at a multiple of {} bytes", unit);
  if (fills_nan && element < MapElement::f16) return "it fills integers with NaN";
  for (unsigned n = 0; n < rank; ++n)
    if (std::optional<std::string> found = flaw_of_dimension(*this, n)) return found;
  const std::uint64_t row = box[0] * element_bytes();
  if (interleave == 0 && row % 16 != 0) return text_of("a row of its box has {} bytes, not a multiple of 16", row);
  if (interleave == 0 && swizzle != 0 && row > swizzle)
    return text_of("a row of its box has {} bytes, more than its swizzle of {}", row, swizzle);
  return std::nullopt;
}

TensorMap::Bytes TensorMap::encoded() const {
  MapWords words{static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(address >> 32)};
  const auto put = [&](MapField field, std::uint64_t value) {
    words[field.bit / 32] |= static_cast<std::uint32_t>((value & mask_of(field)) << field.bit % 32);
  };
  put(map_field::rank, rank - 1);
  put(map_field::element, static_cast<unsigned>(element));
  put(map_field::interleave, code_of(interleave, 16));
  put(map_field::swizzle, code_of(swizzle, 32));
  put(map_field::fill, fills_nan ? 1 : 0);
  put(map_field::l2_fetch, code_of(l2_fetch, 64));
  for (unsigned n = 0; n < rank; ++n) {
    put(map_field::size(n), sizes[n] - 1);
    put(map_field::box(n), box[n] - 1);
    put(map_field::step(n), steps[n] - 1);
    if (n == 0) continue;
    put(map_field::stride(n - 1), strides[n - 1] >> 4);
    put(map_field::stride_top(n - 1), strides[n - 1] >> 36);
  }
  return std::bit_cast<Bytes>(words);
}

TensorMap TensorMap::decoded(std::span<const std::byte, bytes> map) {
  MapWords words;
  std::memcpy(words.data(), map.data(), bytes);
  const auto get = [&](MapField field) { return words[field.bit / 32] >> field.bit % 32 & mask_of(field); };
  TensorMap result{.address = words[0] | std::uint64_t{words[1]} << 32,
                   .rank = static_cast<unsigned>(get(map_field::rank)) + 1,
                   .element = static_cast<MapElement>(get(map_field::element)),
                   .interleave = bytes_of(get(map_field::interleave), 16),
                   .swizzle = bytes_of(get(map_field::swizzle), 32),
                   .l2_fetch = bytes_of(get(map_field::l2_fetch), 64),
                   .fills_nan = get(map_field::fill) != 0};
  for (unsigned n = 0; n < std::min(result.rank, most_rank); ++n) {
    result.sizes[n] = get(map_field::size(n)) + 1;
    result.box[n] = get(map_field::box(n)) + 1;
    result.steps[n] = get(map_field::step(n)) + 1;
    if (n > 0) result.strides[n - 1] = get(map_field::stride(n - 1)) << 4 | get(map_field::stride_top(n - 1)) << 36;
  }
  return result;
}

}  // namespace warpcast
