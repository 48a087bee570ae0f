// wgmma. Each warp of the four computes its own 16 rows, at once.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

// MicroOp::immediate of both handlers. A row of A is 32 bytes long, whatever its type. Mode::type is that of the sums,
// and Mode::finite saturates integers.
struct alignas(8) ProductForm {
  enum Flag : std::uint8_t {
    a_in_registers = 1,
    negates = 2,
    transposes_a = 4,
    transposes_b = 8,
    single_bits = 16,  // counts the bits that both have set; the types are u8
    sparse = 32,       // A holds half of its elements, so B is twice as deep
    second_pair = 64,  // of each four lanes gives the positions of a sparse A
  };

  std::uint16_t n = 8;
  Type a = Type::f16, b = Type::f16;
  std::uint8_t flags = 0;
  std::array<std::uint8_t, 3> unused{};

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};

namespace product_input {
enum : unsigned {
  b,            // the 64-bit descriptors of the matrices in shared memory
  a,            //
  accumulates,  // a predicate; where it is false the old sums count as zeros
  positions,    // of a sparse A
  registers,    // the four of A, if it is there; then the old sums
};
}  // namespace product_input

// Checks that the matrices lie in shared memory. It takes only the descriptors.
void locate_product(const MicroOp& op, Context& context);
void multiply_in_warpgroup(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
