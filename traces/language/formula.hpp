// The expression of an `expr(...)` fill, computed for a batch of indices at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "traces/language/fill.hpp"

namespace warpcast::launch {

inline constexpr std::size_t fill_batch = 256;

class Formula {
 public:
  // `i` is the scalar's index, and random(M) its random number. Every other name is looked up now.
  Formula(const Node& node, const Scope& scope, RandomStream stream);

  // At most fill_batch scalars. Throws InputError if one divides by zero.
  void write(ScalarType type, std::uint64_t first, std::size_t count, std::byte* out) const;

 private:
  enum class Kind : std::uint8_t { constant, index, random, operation, choice, cast };
  struct Batch {
    std::uint64_t first;
    std::size_t count;
    const bool* wanted;  // which results count: a division by zero that `?:` guards against is no error
  };
  template <class Number>
  using Numbers = std::array<Number, fill_batch>;

  template <class Number>
  void run(const Batch& batch, Numbers<Number>& out) const;
  template <class Number>
  void run_own(const Batch& batch, Numbers<Number>& out) const;
  template <class Number>
  void run_choice(const Batch& batch, Numbers<Number>& out) const;
  template <class Number>
  void run_operation(const Batch& batch, Numbers<Number>& out) const;

  Kind kind_ = Kind::constant;
  Operator op_ = Operator::add;
  bool real_ = false;           // of the result
  bool real_operands_ = false;  // of the computation
  Value constant_;
  RandomStream stream_;
  std::vector<Formula> operands_;
  Place place_;
};

}  // namespace warpcast::launch
