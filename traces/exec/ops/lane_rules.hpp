// What each vector operation does to one lane and, where the result is again a line, to base and stride.
// The lines that a rule is given are uniform, or have one pattern, which is also that of its result.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "traces/exec/ops/targets.hpp"

namespace warpcast::exec::rules {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, Wide, Word>;

template <class T>
WARPCAST_INLINE T number(Wide bits) {
  return std::bit_cast<T>(static_cast<Bits<T>>(bits));
}

// A GPU gives one NaN, whatever the inputs; hosts differ.
template <class T>
WARPCAST_INLINE Bits<T> bits(T value) {
  if constexpr (std::is_same_v<T, float>) return value != value ? Word{0x7FFFFFFF} : std::bit_cast<Word>(value);
  if constexpr (std::is_same_v<T, double>) return value != value ? Wide{0xFFF8} << 48 : std::bit_cast<Wide>(value);
  return std::bit_cast<Bits<T>>(value);
}

// The values at the least and the largest step of a line, if it does not wrap between them.
template <class T>
WARPCAST_INLINE bool ends(Line line, T& first, T& last) {
  const std::int64_t stride = number<std::make_signed_t<T>>(line.stride);
  first = number<T>(line.base);
  return stride == static_cast<std::int32_t>(stride) && !__builtin_add_overflow(first, stride * line.span, &last);
}

template <class T>
WARPCAST_INLINE bool widened(Line line, Line& out) {
  T first, last;
  if (!ends(line, first, last)) return false;
  out.base = static_cast<Wide>(first);
  out.stride = static_cast<Wide>(number<std::int32_t>(line.stride));
  return true;
}

WARPCAST_INLINE bool product(Line a, Line b, Line c, Line& out) {
  out = {a.base * b.base + c.base, a.base * b.stride + a.stride * b.base + c.stride};
  return a.stride == 0 || b.stride == 0;
}

// The bits in which some lanes of a line differ, and all below them.
template <class T>
WARPCAST_INLINE T varying_bits(Line line) {
  T first, last;
  if (!ends(line, first, last)) return ~T{0};
  return first == last ? 0 : ~T{0} >> std::countl_zero(first ^ last);
}

template <unsigned Arity, class Result, class First = Result, class Second = First, class Third = Result>
struct Rule {
  static constexpr unsigned arity = Arity;
  static constexpr int last_counts = 0;  // 1 or -1 if the last input is simply added or subtracted
  using Out = Result;
  using A = First;
  using B = Second;
  using C = Third;
  WARPCAST_INLINE static bool line(Line, Line, Line, Line&) { return false; }
};

template <class To, class From = To>
struct Move : Rule<1, To, From> {
  WARPCAST_INLINE static To lane(From a, From, To) { return static_cast<To>(a); }
  WARPCAST_INLINE static bool line(Line a, Line, Line, Line& out) {
    if constexpr (sizeof(To) > sizeof(From)) return widened<From>(a, out);
    out = a;
    return true;
  }
};

struct CountOnes : Rule<1, Word> {
  WARPCAST_INLINE static Word lane(Word a, Word, Word) { return static_cast<Word>(std::popcount(a)); }
};

template <class T>
struct Add : Rule<2, T> {
  static constexpr int last_counts = 1;
  WARPCAST_INLINE static T lane(T a, T b, T) { return a + b; }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    out = {a.base + b.base, a.stride + b.stride};
    return std::is_integral_v<T>;
  }
};

template <class T>
struct Subtract : Rule<2, T> {
  static constexpr int last_counts = -1;
  WARPCAST_INLINE static T lane(T a, T b, T) { return a - b; }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    out = {a.base - b.base, a.stride - b.stride};
    return std::is_integral_v<T>;
  }
};

template <class T, unsigned Arity>
struct Multiply : Rule<Arity, T> {
  static constexpr int last_counts = Arity - 2;
  WARPCAST_INLINE static T lane(T a, T b, T c) {
    if constexpr (Arity == 2)
      return a * b;
    else if constexpr (std::is_integral_v<T>)
      return a * b + c;
    else
      return std::fma(a, b, c);
  }
  WARPCAST_INLINE static bool line(Line a, Line b, Line c, Line& out) {
    return std::is_integral_v<T> && product(a, b, c, out);
  }
};

template <class T, unsigned Arity>
struct MultiplyWide : Rule<Arity, Wide, T> {
  static constexpr int last_counts = Arity - 2;
  WARPCAST_INLINE static Wide lane(T a, T b, Wide c) {
    using Long = std::conditional_t<std::is_signed_v<T>, std::int64_t, Wide>;
    return static_cast<Wide>(Long{a} * Long{b}) + c;
  }
  WARPCAST_INLINE static bool line(Line a, Line b, Line c, Line& out) {
    return widened<T>(a, a) && widened<T>(b, b) && product(a, b, c, out);
  }
};

template <class T>
struct MultiplyHigh : Rule<2, T> {
  WARPCAST_INLINE static T lane(T a, T b, T) { return static_cast<T>(MultiplyWide<T, 2>::lane(a, b, 0) >> 32); }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    if (a.stride == 0) std::swap(a, b);
    T first, last;
    if (b.stride != 0 || !ends(a, first, last)) return false;
    out = {bits(lane(first, number<T>(b.base), 0)), 0};
    return out.base == bits(lane(last, number<T>(b.base), 0));
  }
};

enum class Logic { both, either, differ };

template <class T, Logic Kind>
struct Bitwise : Rule<2, T> {
  WARPCAST_INLINE static T lane(T a, T b, T) {
    return Kind == Logic::both ? a & b : Kind == Logic::either ? a | b : a ^ b;
  }
  // A uniform operand that is all zeros or all ones over the varying bits treats every lane alike.
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    if (a.stride == 0) std::swap(a, b);
    const T varying = varying_bits<T>(a), over = static_cast<T>(b.base) & varying;
    if (b.stride != 0 || (over != 0 && over != varying)) return false;
    const bool passes = (over == 0) != (Kind == Logic::both);
    out = {lane(static_cast<T>(a.base), static_cast<T>(b.base), 0), passes                  ? a.stride
                                                                    : Kind == Logic::differ ? 0 - a.stride
                                                                                            : 0};
    return true;
  }
};

template <class T>
struct ShiftLeft : Rule<2, T, T, Word> {
  WARPCAST_INLINE static T lane(T a, Word b, T) { return T{b} < 8 * sizeof(T) ? a << T{b} : 0; }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    const auto count = static_cast<Word>(b.base);
    out = {lane(static_cast<T>(a.base), count, 0), lane(static_cast<T>(a.stride), count, 0)};
    return b.stride == 0;
  }
};

template <class T>
struct ShiftRight : Rule<2, T, T, Word> {
  WARPCAST_INLINE static T lane(T a, Word b, T) {
    constexpr Bits<T> top = 8 * sizeof(T) - 1;
    const Bits<T> count = b;
    if constexpr (std::is_signed_v<T>)
      return a >> (count < top ? count : top);
    else
      return count <= top ? a >> count : 0;
  }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    T first, last;
    if (b.stride != 0 || !ends(a, first, last)) return false;
    const auto count = static_cast<Word>(b.base);
    out = {bits(lane(first, count, 0)), 0};
    if (lane(first, count, 0) == lane(last, count, 0)) return true;
    if (count >= 32 || (a.stride & low_bits(count)) != 0) return false;
    out.stride = static_cast<Wide>(number<std::make_signed_t<T>>(a.stride) >> count);
    return true;
  }
};

template <class T, bool Largest>
struct Extreme : Rule<2, T> {
  WARPCAST_INLINE static T lane(T a, T b, T) {
    if constexpr (std::is_integral_v<T>) {
      return (a < b) == Largest ? b : a;
    } else {
      // NaN loses to a number, and -0 is below +0.
      const Word x = std::bit_cast<Word>(a), y = std::bit_cast<Word>(b);
      const T tie = std::bit_cast<T>(Largest ? x & y : x | y);
      return a == b ? tie : ((Largest ? a > b : a < b) || b != b) ? a : b;
    }
  }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    if constexpr (std::is_integral_v<T>) {
      T a_first, a_last, b_first, b_last;
      if (!ends(a, a_first, a_last) || !ends(b, b_first, b_last)) return false;
      const bool below = a_first <= b_first && a_last <= b_last;
      out = below == Largest ? b : a;
      return below || (a_first >= b_first && a_last >= b_last);
    }
    return false;
  }
};

// A double holds the quotient of two 32-bit integers closely enough to truncate, and vector units can divide doubles.
template <class T, bool Remainder>
struct Divide : Rule<2, T> {
  WARPCAST_INLINE static T quotient(T a, T b) {
    const bool negates = std::is_signed_v<T> && b == T(-1);
    const T whole = static_cast<T>(static_cast<double>(a) / static_cast<double>(b == 0 || negates ? T{1} : b));
    return b == 0 ? T(-1) : negates ? static_cast<T>(0 - static_cast<Word>(a)) : whole;
  }
  WARPCAST_INLINE static T lane(T a, T b, T) {
    return Remainder ? static_cast<T>(bits(a) - bits(quotient(a, b)) * bits(b)) : quotient(a, b);
  }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    T first, last;
    const T divisor = number<T>(b.base);
    if (b.stride != 0 || !ends(a, first, last)) return false;
    out = {bits(lane(first, divisor, 0)), Remainder ? a.stride : 0};
    return quotient(first, divisor) == quotient(last, divisor);
  }
};

struct DivideFloats : Rule<2, float> {
  WARPCAST_INLINE static float lane(float a, float b, float) { return a / b; }
};

template <class T>
struct ToFloat : Rule<1, float, T> {
  WARPCAST_INLINE static float lane(T a, T, float) { return static_cast<float>(a); }
};

struct Truncate : Rule<1, std::int32_t, float> {
  WARPCAST_INLINE static std::int32_t lane(float a, float, std::int32_t) {
    constexpr float limit = 2147483648.0F;
    const auto inside = static_cast<std::int32_t>(std::fabs(a) < limit ? a : 0.0F);
    return a >= limit    ? std::numeric_limits<std::int32_t>::max()
           : a <= -limit ? std::numeric_limits<std::int32_t>::min()
                         : inside;
  }
};

struct HighHalf : Rule<1, Word, Wide> {
  WARPCAST_INLINE static Word lane(Wide a, Wide, Word) { return static_cast<Word>(a >> 32); }
  WARPCAST_INLINE static bool line(Line a, Line, Line, Line& out) {
    Wide reach;
    const bool falls = number<std::int64_t>(a.stride) < 0;
    if (__builtin_mul_overflow(falls ? 0 - a.stride : a.stride, a.span, &reach) || reach >> 32 != 0) return false;
    const Wide last = falls ? a.base - reach : a.base + reach;
    out = {a.base >> 32, 0};
    return last >> 32 == out.base;
  }
};

struct JoinHalves : Rule<2, Wide, Word> {
  WARPCAST_INLINE static Wide lane(Word a, Word b, Wide) { return a | Wide{b} << 32; }
  WARPCAST_INLINE static bool line(Line a, Line b, Line, Line& out) {
    if (!widened<Word>(a, out)) return false;
    out = {out.base + (b.base << 32), out.stride + (b.stride << 32)};
    return true;
  }
};

}  // namespace warpcast::exec::rules
