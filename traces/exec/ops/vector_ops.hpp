// The common arithmetic. It works on base and stride where it can, and else on all lanes with vector instructions.
#pragma once

#include "traces/exec/ops/targets.hpp"

namespace warpcast::exec {

enum class VectorOp : std::uint8_t {
  // Of 32- and 64-bit integers, signed or not.
  move,
  add,
  subtract,
  multiply,
  multiply_add,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  select,
  equal,
  less,
  // Of 32-bit integers.
  minimum,
  maximum,
  divide,
  remainder,
  multiply_high,
  multiply_wide,
  multiply_add_wide,
  widen,
  to_float,
  count_ones,
  // Of floats, beside add, subtract, multiply, multiply_add, divide, minimum, maximum, equal and less.
  less_equal,
  truncate,
  // Between 64 bits and their halves.
  low_half,
  high_half,
  join_halves,
};

[[nodiscard]] constexpr Width result_width(VectorOp op, Type type) {
  switch (op) {
    case VectorOp::equal:
    case VectorOp::less:
    case VectorOp::less_equal: return Width::predicate;
    case VectorOp::multiply_wide:
    case VectorOp::multiply_add_wide:
    case VectorOp::widen:
    case VectorOp::join_halves: return Width::wide;
    case VectorOp::low_half:
    case VectorOp::high_half: return Width::word;
    default: return width_of(type);
  }
}

struct VectorCode {
  Handler run = nullptr;
  LaneLoop loop = nullptr;
};

// Empty where the type has no such operation. Predicates have move, bit_and, bit_or and bit_xor.
// A comparison flips the lanes that MicroOp::immediate names.
[[nodiscard]] VectorCode vector_code(VectorOp op, Type type, Isa isa);

}  // namespace warpcast::exec
