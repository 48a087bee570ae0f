// 64-bit integers as sums of registers times constants, computed late, and in 32 bits where their range allows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "traces/language/operators.hpp"
#include "traces/sketch/code.hpp"

namespace warpcast::sketch {

struct Term {
  RegisterId id = 0;
  std::int64_t factor = 1;

  auto operator<=>(const Term&) const = default;
};

struct Sum {
  std::int64_t constant = 0;
  std::vector<Term> terms;  // oldest register first

  [[nodiscard]] static Sum of(const Operand& operand) { return {0, {{operand.id}}}; }
  [[nodiscard]] Sum plus(const Sum& other, std::int64_t factor = 1) const;
  [[nodiscard]] Sum times(std::int64_t factor) const { return Sum{}.plus(*this, factor); }
};

class Integers {
 public:
  explicit Integers(Code& code) : code_(code) {}

  [[nodiscard]] Range range(const Sum& sum) const;
  [[nodiscard]] std::optional<std::int64_t> constant(const Sum& sum) const;
  [[nodiscard]] bool per_thread(const Sum& sum) const;

  // Its low 32 bits; all of it; whichever `width` names.
  [[nodiscard]] Operand word(const Sum& sum);
  [[nodiscard]] Operand wide(const Sum& sum) { return added_to({}, sum, 1); }
  [[nodiscard]] Operand sized(const Sum& sum, Width width) { return width == Width::word ? word(sum) : wide(sum); }
  // base + sum * scale in 64 bits. `base` may be empty.
  [[nodiscard]] Operand added_to(Operand base, const Sum& sum, std::int64_t scale);

  // Any operator that takes and gives integers. A constant divisor must not be zero.
  [[nodiscard]] Sum apply(launch::Operator op, const Sum& a, const Sum& b);
  [[nodiscard]] Sum select(const Operand& predicate, const Sum& a, const Sum& b);
  // The same value, where only values in that range can matter.
  [[nodiscard]] Sum assumed(const Sum& sum, Range known);
  // The predicate's register, or the outcome if the ranges settle it.
  struct Truth {
    std::optional<bool> known;
    Operand predicate;
  };
  [[nodiscard]] Truth compare(launch::Operator op, const Sum& a, const Sum& b);

 private:
  // "s32", "u32" or "s64": the narrowest that holds every value of the range.
  [[nodiscard]] static std::string type_for(const Range& range);
  [[nodiscard]] Sum binary(const std::string& name, bool by_bits, const Sum& a, const Sum& b, Range result);
  [[nodiscard]] Sum shortened(const Sum& sum);
  // The sum in one register, whose value is known to lie in that range.
  [[nodiscard]] Sum gathered(const Sum& sum, Range known);
  // A sum that is too wide for 32 bits only because a little is added to a word: the word's term, and the rest.
  [[nodiscard]] std::optional<std::pair<Term, Sum>> word_and_rest(const Sum& sum) const;
  [[nodiscard]] std::optional<Sum> narrow_remainder(const Sum& a, std::int64_t divisor, Range result);
  [[nodiscard]] Sum multiply(const Sum& a, const Sum& b);
  [[nodiscard]] Sum divide(const Sum& a, const Sum& b);
  [[nodiscard]] Sum divide_by(const Sum& a, std::int64_t divisor);
  [[nodiscard]] Sum divide_up(const Sum& a, const Sum& b);
  [[nodiscard]] Sum remainder(const Sum& a, const Sum& b);
  [[nodiscard]] Sum low_bits(const Sum& a, std::int64_t mask);
  [[nodiscard]] Sum shift(bool left, const Sum& a, const Sum& b);
  [[nodiscard]] Sum bitwise(launch::Operator op, const Sum& a, const Sum& b);
  [[nodiscard]] Sum extreme(bool least, const Sum& a, const Sum& b);

  Code& code_;
};

// The smallest range of the form [0, 2^n) or [-2^n, 2^n) around it.
[[nodiscard]] Range bit_hull(const Range& range);

}  // namespace warpcast::sketch
