#include <cmath>
#include <cstring>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/targets.hpp"
#include "traces/exec/ops/warp_ops.hpp"

namespace warpcast::exec {
namespace {

// An 8 by 8 matrix of 16-bit elements. As a fragment, lane n holds elements 2n and 2n + 1.
using Fragment = Lanes<Word>;

Fragment transposed(const Fragment& fragment) {
  Fragment result{};
  for (unsigned row = 0; row < 8; ++row)
    for (unsigned column = 0; column < 8; ++column)
      result[column * 4 + row / 2] |= (fragment[row * 4 + column / 2] >> column % 2 * 16 & 0xFFFF) << row % 2 * 16;
  return result;
}

Fragment fragment_in(Context& context, Slot slot) {
  Fragment fragment;
  std::memcpy(fragment.data(), context.lanes(slot), sizeof fragment);
  return fragment;
}

constexpr unsigned most_rows = 16, columns = 8, most_depth = 64;

const float* all_halves() {
  static const std::vector<float> values = [] {
    std::vector<float> all(1 << 16);
    for (Wide bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(real_of(bits, Type::f16));
    return all;
  }();
  return values.data();
}

WARPCAST_INLINE double element(Wide bits, unsigned index, Type type) {
  bits >>= index * bits_of(type);
  if (type == Type::f16) return all_halves()[bits & 0xFFFF];
  if (type == Type::bf16) return std::bit_cast<float>(static_cast<Word>(bits << 16));
  if (type == Type::f32) return std::bit_cast<float>(static_cast<Word>(bits));
  return is_float(type) ? real_of(bits, type) : static_cast<double>(static_cast<std::int64_t>(extended(bits, type)));
}

// A and B are tiles of eight rows, one a register, in which four lanes share a row. A's tiles go down, then across.
void unpack(const MicroOp& op, Context& context, unsigned first, unsigned count, unsigned tiles_down, Type type,
            double (*matrix)[most_depth]) {
  const unsigned packed = elements_per_register(type);
  for (unsigned r = 0; r < count; ++r) {
    const Lanes<Wide> lanes = context.read(op.input(first + r));
    for (unsigned lane = 0; lane < warp_size; ++lane)
      for (unsigned n = 0; n < packed; ++n)
        matrix[lane / 4 + 8 * (r % tiles_down)][(r / tiles_down * 4 + lane % 4) * packed + n] =
            element(lanes[lane], n, type);
  }
}

Wide result_bits(double sum, const Mode& mode) {
  if (mode.type == Type::f32 && !mode.finite && !std::isnan(sum)) return std::bit_cast<Word>(static_cast<float>(sum));
  if (is_float(mode.type)) return bits_from_real(sum, mode);
  const auto whole = static_cast<std::int64_t>(sum);
  return mode.finite ? saturated(whole, mode.type) : static_cast<Wide>(whole);
}

}  // namespace

void rows_to_fragments(const MicroOp& op, Context& context) {
  std::array<Fragment, 4> rows;
  for (unsigned n = 0; n < 4; ++n) rows[n] = fragment_in(context, op.input(n));
  for (unsigned matrix = 0; matrix < op.outputs; ++matrix) {
    Fragment fragment;
    for (unsigned lane = 0; lane < warp_size; ++lane) fragment[lane] = rows[lane % 4][matrix * 8 + lane / 4];
    if (op.mode.variant == 1) fragment = transposed(fragment);
    context.write_lanes(op.output(matrix), fragment.data());
  }
}

void fragments_to_rows(const MicroOp& op, Context& context) {
  std::array<Fragment, 4> rows{};
  for (unsigned matrix = 0; matrix < op.inputs; ++matrix) {
    Fragment fragment = fragment_in(context, op.input(matrix));
    if (op.mode.variant == 1) fragment = transposed(fragment);
    for (unsigned lane = 0; lane < warp_size; ++lane) rows[lane % 4][matrix * 8 + lane / 4] = fragment[lane];
  }
  for (unsigned n = 0; n < 4; ++n) context.write_lanes(op.output(n), rows[n].data());
}

void transpose_fragment(const MicroOp& op, Context& context) {
  context.write_lanes(op.out, transposed(fragment_in(context, op.in[0])).data());
}

// Sums in double and rounds once. A tensor core keeps fewer bits, so float results agree only closely.
void multiply_matrices(const MicroOp& op, Context& context) {
  const auto shape = std::bit_cast<MatrixShape>(op.immediate);
  double a[most_rows][most_depth], b[columns][most_depth];
  unpack(op, context, 0, shape.a_registers, shape.m / 8, shape.a, a);
  unpack(op, context, shape.a_registers, shape.b_registers, 1, shape.b, b);

  const unsigned c_packed = elements_per_register(shape.c), d_packed = elements_per_register(op.mode.type);
  std::array<Lanes<Wide>, 4> results{};
  for (unsigned n = 0; n < shape.m / 4U; ++n) {
    const Lanes<Wide> c = context.read(op.input(shape.a_registers + shape.b_registers + n / c_packed));
    // The lanes' sums grow side by side, so that none waits for its own last term.
    Lanes<double> sums;
    for (unsigned lane = 0; lane < warp_size; ++lane) sums[lane] = element(c[lane], n % c_packed, shape.c);
    for (unsigned k = 0; k < shape.k; ++k) {
      const std::array<double, 4> right = {b[n % 2][k], b[2 + n % 2][k], b[4 + n % 2][k], b[6 + n % 2][k]};
      for (unsigned row = 0; row < 8; ++row) {
        const double left = a[row + n / 2 * 8][k];
        double* own = &sums[row * 4];
        if (shape.a == Type::f64)
          for (unsigned i = 0; i < 4; ++i) own[i] = std::fma(left, right[i], own[i]);
        else
          for (unsigned i = 0; i < 4; ++i) own[i] += left * right[i];
      }
    }
    for (unsigned lane = 0; lane < warp_size; ++lane)
      results[n / d_packed][lane] |= result_bits(sums[lane], op.mode) << n % d_packed * 16;
  }
  for (unsigned n = 0; n < op.outputs; ++n) context.write_any(op.output(n), results[n]);
}

}  // namespace warpcast::exec
