// What each operator of an expression computes. Nothing here is undefined: integers wrap.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace warpcast::launch {

// clang-format off
enum class Operator : std::uint8_t {
  add, subtract, multiply, divide, remainder, min, max, pow, negate, abs,                // integers or reals
  shift_left, shift_right, bit_and, bit_or, bit_xor, bit_not, cdiv,                      // integers only
  less, less_equal, greater, greater_equal, equal, not_equal, logical_not, both, either, // give 0 or 1
  floor, ceil,                                                                           // give an integer
  sqrt, log2, sin, cos,                                                                  // give a real
};
// clang-format on

[[nodiscard]] constexpr bool needs_integers(Operator op) { return op >= Operator::shift_left && op <= Operator::cdiv; }
[[nodiscard]] constexpr bool gives_truth(Operator op) { return op >= Operator::less && op <= Operator::either; }
[[nodiscard]] constexpr bool gives_integer(Operator op) { return op >= Operator::shift_left && op <= Operator::ceil; }
[[nodiscard]] constexpr bool gives_real(Operator op) { return op >= Operator::sqrt; }
[[nodiscard]] constexpr bool divides(Operator op) {
  return op == Operator::divide || op == Operator::remainder || op == Operator::cdiv;
}

[[nodiscard]] inline std::int64_t truncated(double value) {
  if (std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
  return value > 0   ? std::numeric_limits<std::int64_t>::max()
         : value < 0 ? std::numeric_limits<std::int64_t>::min()
                     : 0;
}

template <class Number>
[[nodiscard]] constexpr bool truth_of(Operator op, Number a, Number b) {
  switch (op) {
    case Operator::less: return a < b;
    case Operator::less_equal: return a <= b;
    case Operator::greater: return a > b;
    case Operator::greater_equal: return a >= b;
    case Operator::equal: return a == b;
    case Operator::not_equal: return a != b;
    case Operator::logical_not: return a == 0;
    case Operator::both: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
  }
}

[[nodiscard]] constexpr std::uint64_t wrapped_power(std::uint64_t base, std::int64_t exponent) {
  std::uint64_t result = exponent < 0 && base != 1 ? 0 : 1;
  for (; exponent > 0; exponent /= 2, base *= base)
    if (exponent % 2 == 1) result *= base;
  return result;
}

// A divisor must not be zero. An operator with one operand ignores `b`.
[[nodiscard]] constexpr std::int64_t compute(Operator op, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a), y = static_cast<std::uint64_t>(b);
  const auto wrapped = [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); };
  switch (op) {
    case Operator::add: return wrapped(x + y);
    case Operator::subtract: return wrapped(x - y);
    case Operator::multiply: return wrapped(x * y);
    case Operator::divide: return b == -1 ? wrapped(-x) : a / b;
    case Operator::remainder: return b == -1 ? 0 : a % b;
    case Operator::cdiv: return b == -1 ? wrapped(-x) : a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0);
    case Operator::min: return std::min(a, b);
    case Operator::max: return std::max(a, b);
    case Operator::pow: return wrapped(wrapped_power(x, b));
    case Operator::negate: return wrapped(-x);
    case Operator::abs: return a < 0 ? wrapped(-x) : a;
    case Operator::shift_left: return y < 64 ? wrapped(x << y) : 0;
    case Operator::shift_right: return a >> std::min<std::uint64_t>(y, 63);
    case Operator::bit_and: return a & b;
    case Operator::bit_or: return a | b;
    case Operator::bit_xor: return a ^ b;
    case Operator::bit_not: return ~a;
    case Operator::floor:
    case Operator::ceil: return a;
    default: return truth_of(op, a, b) ? 1 : 0;
  }
}

[[nodiscard]] inline double compute(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::remainder: return std::fmod(a, b);
    case Operator::min: return std::fmin(a, b);
    case Operator::max: return std::fmax(a, b);
    case Operator::pow: return std::pow(a, b);
    case Operator::negate: return -a;
    case Operator::abs: return std::abs(a);
    case Operator::floor: return std::floor(a);
    case Operator::ceil: return std::ceil(a);
    case Operator::sqrt: return std::sqrt(a);
    case Operator::log2: return std::log2(a);
    case Operator::sin: return std::sin(a);
    case Operator::cos: return std::cos(a);
    default: return truth_of(op, a, b) ? 1 : 0;
  }
}

}  // namespace warpcast::launch
