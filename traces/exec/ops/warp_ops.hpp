// Operations across the lanes of a warp, and the special registers.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

// Each of these is told apart by Mode::variant.
enum class Shuffle : std::uint8_t { up, down, butterfly, index };
enum class Vote : std::uint8_t { all, any, uniform, ballot };
// MicroOp::immediate gives the dimension, or how far to shift a 64-bit value down.
enum class Special : std::uint8_t {
  thread,
  block_shape,
  block,
  grid_shape,
  lane,
  warp,
  lanes_equal,
  lanes_below,
  lanes_up_to,
  lanes_above,
  lanes_from,
  multiprocessor,
  dynamic_shared,
  total_shared,
  reserved_shared,
  workspace,
  cluster,  // its index in the grid
  cluster_shape,
  clusters,
  block_in_cluster,
  rank,
  cluster_size,
  clock,
  active_lanes,
};

// A trace knows no GPU, so %smid and %nsmid speak of one with this many.
inline constexpr Word nominal_multiprocessors = 128;

void shuffle(const MicroOp& op, Context& context);       // value, found <- value, lane, bounds
void vote(const MicroOp& op, Context& context);          // result <- predicate, members
void match_any(const MicroOp& op, Context& context);     // lanes <- value, members
void match_all(const MicroOp& op, Context& context);     // lanes <- value, members
void reduce_lanes(const MicroOp& op, Context& context);  // result <- value, members; by MicroOp::function
void elect(const MicroOp& op, Context& context);         // leader <- members
void read_special(const MicroOp& op, Context& context);
void load_immediate(const MicroOp& op, Context& context);
// Stops the kernel with an error. A variant of 1 is a failed assert.
void trap(const MicroOp& op, Context& context);

// Between 8 by 8 matrices held a 16-byte row a lane, and held as fragments. A variant of 1 transposes.
void rows_to_fragments(const MicroOp& op, Context& context);
void fragments_to_rows(const MicroOp& op, Context& context);
void transpose_fragment(const MicroOp& op, Context& context);

// MicroOp::immediate of multiply_matrices, whose inputs are the registers of A, B and C. Mode::type is that of D.
struct MatrixShape {
  std::uint8_t m = 0, n = 0, k = 0;
  Type a = Type::f16, b = Type::f16, c = Type::f32;
  std::uint8_t a_registers = 0, b_registers = 0;
};

[[nodiscard]] constexpr unsigned elements_per_register(Type type) {
  return bits_of(type) >= 32 ? 1 : 32 / bits_of(type);
}
void multiply_matrices(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
