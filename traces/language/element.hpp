// The types of buffers' elements, and numbers as their bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/language/expression.hpp"
#include "traces/language/scalar_type.hpp"

namespace warpcast::launch {

// A scalar, or a vector such as f32x4.
struct Element {
  ScalarType type = ScalarType::u8;
  unsigned lanes = 1;

  [[nodiscard]] unsigned bytes() const { return size_of(type) * lanes; }
  // As CUDA aligns its vector types.
  [[nodiscard]] unsigned alignment() const { return lanes == 3 ? size_of(type) : bytes() < 16 ? bytes() : 16; }
  [[nodiscard]] std::string name() const;
  bool operator==(const Element&) const = default;
};

// "f32", "u8x4", and CUDA's own names: "float", "uchar4".
[[nodiscard]] std::optional<Element> element_named(std::string_view name);
[[nodiscard]] std::string suggest_element(std::string_view given);

[[nodiscard]] constexpr bool is_floating(ScalarType type) { return type >= ScalarType::f16; }
[[nodiscard]] constexpr bool is_signed(ScalarType type) {
  return !is_floating(type) && static_cast<int>(type) % 2 == 1;
}

// Integers wrap, reals round to nearest; a real becomes an integer by rounding towards zero.
void store_scalars(ScalarType type, const std::int64_t* values, std::size_t count, std::byte* out);
void store_scalars(ScalarType type, const double* values, std::size_t count, std::byte* out);
void store_number(ScalarType type, const Value& number, std::byte* out);
[[nodiscard]] double load_scalar(ScalarType type, const std::byte* scalar);

// Throws InputError unless the number is whole and fits that many bytes, signed or unsigned.
[[nodiscard]] Value fitted_integer(const Value& number, unsigned bytes, const Place& place);

}  // namespace warpcast::launch
