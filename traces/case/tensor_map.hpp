// A tensor map (CUtensorMap): how the copy engine cuts boxes out of an array, and the 128 bytes that say so.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace warpcast {

// Numbered as in the map's bytes, which is not as in cuda.h.
enum class MapElement : std::uint8_t { u8, u16, u32, i32, u64, i64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz };

// Dimensions go innermost first.
struct TensorMap {
  static constexpr unsigned bytes = 128, alignment = 64, most_rank = 5;
  using Bytes = std::array<std::byte, bytes>;

  std::uint64_t address = 0;
  unsigned rank = 1;
  MapElement element = MapElement::u8;
  unsigned interleave = 0, swizzle = 0, l2_fetch = 0;  // bytes, or 0 for none
  bool fills_nan = false;                              // outside the array; else zeros
  std::array<std::uint64_t, most_rank> sizes{1, 1, 1, 1, 1}, box{1, 1, 1, 1, 1};
  std::array<std::uint64_t, most_rank> steps{1, 1, 1, 1, 1};  // a box takes every nth element
  std::array<std::uint64_t, most_rank - 1> strides{};         // bytes, from the second dimension on

  [[nodiscard]] unsigned element_bytes() const;
  // Why cuTensorMapEncodeTiled would refuse it, if it would: "its box is ...".
  [[nodiscard]] std::optional<std::string> flaw() const;

  // It must have no flaw.
  [[nodiscard]] Bytes encoded() const;
  [[nodiscard]] static TensorMap decoded(std::span<const std::byte, bytes> map);

  bool operator==(const TensorMap&) const = default;
};

// Where a field lies among the 1024 bits. None crosses a 32-bit word.
struct MapField {
  unsigned bit = 0, width = 0;
};

// Ranks, sizes, boxes and steps are kept less one, and strides in units of 16 bytes. The address comes first.
namespace map_field {
inline constexpr MapField rank{68, 3}, element{71, 4}, interleave{75, 2}, swizzle{77, 2}, fill{79, 1}, l2_fetch{81, 2};
[[nodiscard]] constexpr MapField stride(unsigned n) { return {96 + 32 * n, 32}; }
[[nodiscard]] constexpr MapField stride_top(unsigned n) { return {224 + 4 * n, 4}; }
[[nodiscard]] constexpr MapField size(unsigned n) { return {256 + 32 * n, 32}; }
[[nodiscard]] constexpr MapField step(unsigned n) { return {416 + 3 * n, 3}; }
[[nodiscard]] constexpr MapField box(unsigned n) { return {440 + 8 * n, 8}; }
}  // namespace map_field

}  // namespace warpcast
