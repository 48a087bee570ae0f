#include <algorithm>
#include <cfenv>
#include <cmath>

#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using In = const Inputs&;
using How = const Mode&;

double real(In in, unsigned n, How mode) { return real_of(in[n], mode.type, mode.flush); }
Wide sign_bit(How mode) { return Wide{1} << (bits_of(mode.type) - 1); }

// Volatile, so that the compiler keeps the arithmetic between the two changes of the host's rounding.
template <class T, class Compute>
double directed(Rounding rounding, double a, double b, double c, Compute compute) {
  if (rounding == Rounding::nearest) return compute(static_cast<T>(a), static_cast<T>(b), static_cast<T>(c));
  const volatile T x = static_cast<T>(a), y = static_cast<T>(b), z = static_cast<T>(c);
  std::fesetround(rounding == Rounding::zero ? FE_TOWARDZERO : rounding == Rounding::down ? FE_DOWNWARD : FE_UPWARD);
  const volatile T result = compute(x, y, z);
  std::fesetround(FE_TONEAREST);
  return result;
}

// The 16-bit types are computed in double, and rounded from there.
template <class Compute>
Wide exact(In in, How mode, Compute compute) {
  const double a = real(in, 0, mode), b = real(in, 1, mode), c = real(in, 2, mode);
  return bits_from_real(mode.type == Type::f32 ? directed<float>(mode.rounding, a, b, c, compute)
                                               : directed<double>(mode.rounding, a, b, c, compute),
                        mode);
}

Wide fused(In in, How mode) {
  return exact(in, mode, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

template <bool Largest>
Wide extreme(In in, How mode) {
  double a = real(in, 0, mode), b = real(in, 1, mode);
  const bool negative = std::signbit(a) != std::signbit(b);
  if (mode.xor_sign) a = std::fabs(a), b = std::fabs(b);
  double result = (a < b || (a == b && std::signbit(a))) == Largest ? b : a;
  if (std::isnan(a) || std::isnan(b)) result = std::isnan(a) == mode.keep_nan ? a : b;
  return bits_from_real(mode.xor_sign && negative ? -result : result, mode);
}

Wide flushed(In in, How mode) { return mode.flush && real(in, 0, mode) == 0 ? in[0] & sign_bit(mode) : in[0]; }

Wide test_class(In in, How mode) {
  const double value = real(in, 0, mode);
  const int kind = mode.type == Type::f32 ? std::fpclassify(static_cast<float>(value)) : std::fpclassify(value);
  const unsigned found = kind == FP_NAN         ? not_a_number
                         : kind == FP_INFINITE  ? infinite
                         : kind == FP_ZERO      ? zero
                         : kind == FP_SUBNORMAL ? subnormal
                                                : normal;
  return (found & mode.variant) != 0;
}

// The approximate instructions give the correctly rounded result, which lies within the hardware's error.
constexpr ScalarOp float_table[] = {
    {"add", "tt", [](In in, How m) { return exact(in, m, [](auto a, auto b, auto) { return a + b; }); }},
    {"sub", "tt", [](In in, How m) { return exact(in, m, [](auto a, auto b, auto) { return a - b; }); }},
    {"mul", "tt", [](In in, How m) { return exact(in, m, [](auto a, auto b, auto) { return a * b; }); }},
    {"div", "tt", [](In in, How m) { return exact(in, m, [](auto a, auto b, auto) { return a / b; }); }},
    {"rcp", "t", [](In in, How m) { return exact(in, m, [](auto a, auto, auto) { return 1 / a; }); }},
    {"sqrt", "t", [](In in, How m) { return exact(in, m, [](auto a, auto, auto) { return std::sqrt(a); }); }},
    {"fma", "ttt", fused},
    {"mad", "ttt", fused},
    {"min", "tt", extreme<false>},
    {"max", "tt", extreme<true>},
    {"abs", "t", [](In in, How m) { return flushed(in, m) & ~sign_bit(m); }},
    {"neg", "t", [](In in, How m) { return flushed(in, m) ^ sign_bit(m); }},
    {"copysign", "tt", [](In in, How m) { return (in[0] & sign_bit(m)) | (in[1] & ~sign_bit(m)); }},
    {"rsqrt", "t", [](In in, How m) { return bits_from_real(1 / std::sqrt(real(in, 0, m)), m); }},
    {"sin", "t", [](In in, How m) { return bits_from_real(std::sin(real(in, 0, m)), m); }},
    {"cos", "t", [](In in, How m) { return bits_from_real(std::cos(real(in, 0, m)), m); }},
    {"lg2", "t", [](In in, How m) { return bits_from_real(std::log2(real(in, 0, m)), m); }},
    {"ex2", "t", [](In in, How m) { return bits_from_real(std::exp2(real(in, 0, m)), m); }},
    {"tanh", "t", [](In in, How m) { return bits_from_real(std::tanh(real(in, 0, m)), m); }},
    {":class", "t", test_class},
};

double whole(double value, Rounding rounding) {
  if (rounding == Rounding::zero) return std::trunc(value);
  return rounding == Rounding::down ? std::floor(value)
         : rounding == Rounding::up ? std::ceil(value)
                                    : std::nearbyint(value);
}

Wide integer_from_real(double value, How mode) {
  if (std::isnan(value)) return mode.from == Type::f64 || bits_of(mode.type) == 64 ? sign_bit(mode) : 0;
  return saturated(static_cast<Huge>(std::clamp(whole(value, mode.rounding), -0x1p65, 0x1p65)), mode.type);
}

}  // namespace

const ScalarOp* float_op(std::string_view name) {
  for (const ScalarOp& op : float_table)
    if (op.name == name) return &op;
  return nullptr;
}

Wide compare_numbers(const Inputs& in, const Mode& mode) {
  const auto outcome = [](auto a, auto b) { return a < b ? below : a == b ? same : a > b ? above : unordered; };
  const Outcome found = is_float(mode.type) ? outcome(real(in, 0, mode), real(in, 1, mode))
                                            : outcome(integer_of(in[0], mode.type), integer_of(in[1], mode.type));
  return (found & mode.variant) != 0;
}

Wide convert_number(const Inputs& in, const Mode& mode) {
  if (!is_float(mode.from)) {
    const Huge value = integer_of(in[0], mode.from);
    if (is_float(mode.type)) return bits_from_integer(value, mode);
    return mode.saturate ? saturated(value, mode.type) : extended(static_cast<Wide>(value), mode.type);
  }
  // In a conversion, .ftz concerns only the f32 side.
  const double value = real_of(in[0], mode.from, mode.flush && mode.from == Type::f32);
  if (!is_float(mode.type)) return extended(integer_from_real(value, mode), mode.type);
  Mode result = mode;
  result.flush = mode.flush && mode.type == Type::f32;
  return bits_from_real(mode.integral ? whole(value, mode.rounding) : value, result);
}

}  // namespace warpcast::exec
