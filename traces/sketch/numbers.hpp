// A sketch's values: integers, reals and truths, with C's conversions between them.
#pragma once

#include <optional>
#include <vector>

#include "traces/language/element.hpp"
#include "traces/sketch/integers.hpp"

namespace warpcast::sketch {

struct Number {
  // In the order of promotion. A literal real takes the precision of what it meets.
  enum class Kind : std::uint8_t { truth, integer, literal, single, twofold };

  Kind kind = Kind::integer;
  Sum sum;
  double literal = 0;
  Operand operand;               // a truth's predicate, or a real's register
  std::vector<Operand> factors;  // if it is a product, which an addition can fuse
  Operand unrounded;             // if it is a real's floor or ceiling, which a cast can take in 32 bits
  bool rounded_up = false;

  [[nodiscard]] static Number of(Sum sum) { return {.sum = std::move(sum)}; }
  [[nodiscard]] bool is_real() const { return kind >= Kind::literal; }
};

// One number, or those of a vector.
struct Numbers {
  std::vector<Number> lanes;
  // If it is an element just as loaded, its words: a copy then need not take it apart.
  launch::Element element;
  std::vector<Operand> words;
};

class Arithmetic {
 public:
  Arithmetic(Code& code, Integers& integers) : code_(code), integers_(integers) {}

  // Reals round towards zero.
  [[nodiscard]] Sum integer(const Number& number);
  // `kind` is single or twofold.
  [[nodiscard]] Operand real(const Number& number, Number::Kind kind);
  [[nodiscard]] Integers::Truth truth(const Number& number);
  [[nodiscard]] static Number from(const Integers::Truth& truth);

  // Throws InputError at `place` for an operator that these values do not have.
  [[nodiscard]] Number apply(launch::Operator op, const Number& a, const Number& b, const Place& place);
  [[nodiscard]] Number select(const Operand& predicate, const Number& a, const Number& b);
  [[nodiscard]] Number cast(const Number& number, ScalarType type);

  // Elements as the 32-bit words that are loaded and stored; a word holds `word_bytes` of them.
  [[nodiscard]] Numbers unpack(const std::vector<Operand>& words, launch::Element element, unsigned word_bytes);
  [[nodiscard]] std::vector<Operand> pack(const Numbers& value, launch::Element element, unsigned word_bytes);
  [[nodiscard]] Operand in_register(const Operand& operand, Width width = Width::word);
  // The low and the high word.
  [[nodiscard]] std::vector<Operand> halves(const Operand& wide);

 private:
  [[nodiscard]] Number logical(launch::Operator op, const Number& a, const Number& b);
  [[nodiscard]] Number apply_real(launch::Operator op, const Number& a, const Number& b, const Place& place);
  [[nodiscard]] Operand negated(const Operand& value, Number::Kind kind);
  // Empty unless one side is a product.
  [[nodiscard]] std::optional<Number> fused(bool subtracts, const Number& a, const Number& b);
  [[nodiscard]] Number unpack_small(const Operand& word, ScalarType type, unsigned shift, bool alone);
  [[nodiscard]] Operand bits_of(const Number& number, ScalarType type);

  Code& code_;
  Integers& integers_;
};

[[nodiscard]] Range range_of(ScalarType type);
[[nodiscard]] Number real_number(Operand operand, Number::Kind kind);

}  // namespace warpcast::sketch
