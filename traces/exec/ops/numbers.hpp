// PTX's number types, and exact conversion between their bits and host numbers.
#pragma once

#include <cstdint>

namespace warpcast::exec {

using Word = std::uint32_t;
using Wide = std::uint64_t;

enum class Type : std::uint8_t {
  u4,
  u8,
  u16,
  u32,
  u64,
  s4,
  s8,
  s16,
  s32,
  s64,
  e4m3,
  e5m2,
  f16,
  bf16,
  tf32,
  f32,
  f64,
  pred
};
enum class Rounding : std::uint8_t { nearest, zero, down, up, away };

[[nodiscard]] constexpr unsigned bits_of(Type type) {
  constexpr unsigned bits[] = {4, 8, 16, 32, 64, 4, 8, 16, 32, 64, 8, 8, 16, 16, 32, 32, 64, 1};
  return bits[static_cast<int>(type)];
}
[[nodiscard]] constexpr bool is_signed(Type type) { return type >= Type::s4 && type <= Type::s64; }
[[nodiscard]] constexpr bool is_float(Type type) { return type >= Type::e4m3 && type <= Type::f64; }
[[nodiscard]] constexpr Wide low_bits(Wide count) { return count >= 64 ? ~Wide{0} : (Wide{1} << count) - 1; }

// An instruction's types and modifiers.
struct Mode {
  Type type = Type::u32, from = Type::u32;
  Rounding rounding = Rounding::nearest;
  std::uint8_t variant = 0;  // each operation's own
  bool pairs = false;        // two 16-bit numbers in a register
  bool flush = false, saturate = false, finite = false, relu = false;
  bool integral = false;  // rounds to a whole number
  bool keep_nan = false, xor_sign = false;
};

// The low bits of `raw` as an integer of this type, sign- or zero-extended.
[[nodiscard]] constexpr Wide extended(Wide raw, Type type) {
  const unsigned spare = 64 - bits_of(type);
  return is_signed(type) ? static_cast<Wide>(static_cast<std::int64_t>(raw << spare) >> spare) : raw << spare >> spare;
}

__extension__ using Huge = __int128;

[[nodiscard]] constexpr Huge integer_of(Wide raw, Type type) {
  return is_signed(type) ? Huge{static_cast<std::int64_t>(extended(raw, type))} : Huge{extended(raw, type)};
}

[[nodiscard]] Wide saturated(Huge value, Type type);

// Every float type is a subset of double. `flush` reads subnormals as zero.
[[nodiscard]] double real_of(Wide raw, Type type, bool flush = false);

// Rounds once to `mode.type`, and applies the mode's flushing and clamping.
[[nodiscard]] Wide bits_from_real(double value, const Mode& mode);
[[nodiscard]] Wide bits_from_integer(Huge value, const Mode& mode);

}  // namespace warpcast::exec
