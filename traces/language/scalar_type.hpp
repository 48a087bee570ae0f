// The types that an element of a buffer may have.
#pragma once

#include <cstdint>

namespace warpcast {

enum class ScalarType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64 };

[[nodiscard]] constexpr unsigned size_of(ScalarType type) {
  constexpr unsigned sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return sizes[static_cast<int>(type)];
}

}  // namespace warpcast
