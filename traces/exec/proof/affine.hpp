// Values that rise by fixed steps with the block's index and the loop's turn, and how far they can be trusted to.
#pragma once

#include <array>
#include <cstdint>

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

// The three axes of the grid, and then the turns.
inline constexpr unsigned turn_axis = 3, axis_count = 4;
using Slopes = std::array<std::int64_t, axis_count>;

// One lane of a register: `base` at the origin, and wrapping at the register's width.
struct Affine {
  Wide base = 0;
  Slopes slopes{};

  [[nodiscard]] bool moves() const { return slopes != Slopes{}; }
};

// The steps from the origin, along each axis, within which all that has been followed so far holds. It only shrinks,
// and gives up turns before blocks.
struct Box {
  std::array<std::uint64_t, axis_count> last{};

  // To where the value does not change.
  void pin(const Slopes& slopes);
  // To where it stays between two bounds, as it does at the origin.
  void keep_within(Huge origin, const Slopes& slopes, Huge low, Huge high);
};

// What an operation is, as far as slopes go.
struct SlopeRule {
  enum class Kind : std::uint8_t {
    opaque,  // its inputs must not change
    move,
    widen,
    add,
    subtract,
    multiply,  // and add a third input, if there is one
    multiply_wide,
    shift_left,
    shift_right,
    high_half,
    join_halves,
    divide,
    remainder,
    bit_and,
    bit_or,
    bit_xor,
    three_way_logic,
    carry,
    equal,
    less,
    minimum,
    maximum,
    select,
  };

  Kind kind = Kind::opaque;
  Type type = Type::u32;  // of its first input
};

[[nodiscard]] SlopeRule slope_rule_of(const MicroOp& op);

using AffineInputs = std::array<Affine, 4>;

// The slopes of one lane of the result, within a box that this may shrink. An input that is absent is zero.
[[nodiscard]] Slopes slopes_after(SlopeRule rule, const AffineInputs& in, Box& box);

}  // namespace warpcast::exec
