#include "traces/exec/ops/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace warpcast::exec {
namespace {

struct Format {
  int exponent_bits, fraction_bits;
  int padding = 0;  // unused low bits
  bool has_infinity = true;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] Wide sign() const { return Wide{1} << (exponent_bits + fraction_bits); }
  [[nodiscard]] Wide nan() const { return sign() - 1; }
  [[nodiscard]] Wide infinity() const { return has_infinity ? low_bits(exponent_bits) << fraction_bits : nan(); }
};

[[gnu::always_inline]] inline Format format_of(Type type) {
  switch (type) {
    case Type::e4m3: return {4, 3, 0, false};
    case Type::e5m2: return {5, 2};
    case Type::f16: return {5, 10};
    case Type::bf16: return {8, 7};
    case Type::tf32: return {8, 10, 13};
    case Type::f64: return {11, 52};
    default: return {8, 23};
  }
}

bool rounds_outward(Rounding rounding, bool negative) { return rounding == (negative ? Rounding::down : Rounding::up); }

Wide shift_rounding(Wide magnitude, int shift, bool negative, Rounding rounding) {
  if (shift <= 0) return magnitude << -shift;
  if (shift > 64) return rounds_outward(rounding, negative) ? 1 : 0;
  const Wide kept = shift == 64 ? 0 : magnitude >> shift, rest = magnitude & low_bits(shift);
  const Wide half = Wide{1} << (shift - 1);
  if (rounding == Rounding::nearest) return kept + (rest > half || (rest == half && (kept & 1) != 0));
  if (rounding == Rounding::away) return kept + (rest >= half);
  return kept + (rest != 0 && rounds_outward(rounding, negative));
}

// Encodes magnitude * 2^exponent.
Wide encode(bool negative, Wide magnitude, int exponent, const Mode& mode) {
  const Format format = format_of(mode.type);
  Wide bits = 0;
  if (magnitude != 0) {
    const int top = std::max(63 - std::countl_zero(magnitude) + exponent, 1 - format.bias());
    // The leading one adds itself to the exponent field, so a carry out of the fraction needs no special case.
    bits = (static_cast<Wide>(top + format.bias() - 1) << format.fraction_bits) +
           shift_rounding(magnitude, top - format.fraction_bits - exponent, negative, mode.rounding);
  }
  if (bits >= format.infinity()) {
    const bool overflows = mode.rounding == Rounding::nearest || mode.rounding == Rounding::away ||
                           rounds_outward(mode.rounding, negative);
    bits = format.infinity() - (overflows && !mode.finite ? 0 : 1);
  }
  if (mode.flush && bits >> format.fraction_bits == 0) bits = 0;
  return (bits | (negative ? format.sign() : 0)) << format.padding;
}

}  // namespace

Wide saturated(Huge value, Type type) {
  const Huge most = low_bits(bits_of(type) - (is_signed(type) ? 1 : 0));
  return static_cast<Wide>(std::clamp(value, is_signed(type) ? -most - 1 : Huge{0}, most));
}

double real_of(Wide raw, Type type, bool flush) {
  if (type == Type::f64) return std::bit_cast<double>(raw);
  if (type == Type::f32 && (!flush || (raw & 0x7F80'0000) != 0)) return std::bit_cast<float>(static_cast<Word>(raw));
  const Format format = format_of(type);
  raw >>= format.padding;
  const Wide bits = raw & format.nan(), fraction = bits & low_bits(format.fraction_bits);
  const int field = static_cast<int>(bits >> format.fraction_bits);
  double value = 0;
  if (bits >= format.infinity()) {
    const bool infinite = format.has_infinity && fraction == 0;
    value = infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  } else if (field != 0) {
    value = std::bit_cast<double>(static_cast<Wide>(field - format.bias() + 1023) << 52 |
                                  fraction << (52 - format.fraction_bits));
  } else if (!flush && fraction != 0) {
    value = std::ldexp(static_cast<double>(fraction), 1 - format.bias() - format.fraction_bits);
  }
  return (raw & format.sign()) != 0 ? -value : value;
}

Wide bits_from_real(double value, const Mode& mode) {
  if (mode.saturate) value = value > 0 ? std::min(value, 1.0) : 0.0;
  if (mode.relu && value <= 0) value = 0;
  if (mode.type == Type::f64) return std::isnan(value) ? Wide{0xFFF8} << 48 : std::bit_cast<Wide>(value);
  const Format format = format_of(mode.type);
  if (std::isnan(value)) return format.nan() << format.padding;
  const bool negative = std::signbit(value);
  if (std::isinf(value))
    return ((format.infinity() - (mode.finite ? 1 : 0)) | (negative ? format.sign() : 0)) << format.padding;
  const Wide raw = std::bit_cast<Wide>(value), fraction = raw & low_bits(52);
  const int field = static_cast<int>(raw >> 52 & 0x7FF);
  return encode(negative, field == 0 ? fraction : fraction | Wide{1} << 52, std::max(field, 1) - 1075, mode);
}

Wide bits_from_integer(Huge value, const Mode& mode) {
  if (mode.saturate) value = std::clamp<Huge>(value, 0, 1);
  return encode(value < 0, static_cast<Wide>(value < 0 ? -value : value), 0, mode);
}

}  // namespace warpcast::exec
