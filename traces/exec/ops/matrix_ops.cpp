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
  using Elements = std::array<std::uint16_t, 64>;
  const auto from = std::bit_cast<Elements>(fragment);
  Elements result;
  for (unsigned row = 0; row < 8; ++row)
#pragma GCC unroll 8
    for (unsigned column = 0; column < 8; ++column) result[row * 8 + column] = from[column * 8 + row];
  return std::bit_cast<Fragment>(result);
}

Fragment fragment_in(Context& context, Slot slot) {
  Fragment fragment;
  std::memcpy(fragment.data(), context.lanes(slot), sizeof fragment);
  return fragment;
}

constexpr unsigned most_rows = 16, columns = 8;

const float* all_halves() {
  static const std::vector<float> values = [] {
    std::vector<float> all(1 << 16);
    for (Wide bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(real_of(bits, Type::f16));
    return all;
  }();
  return values.data();
}

// One of the elements that each lane of a register holds.
WARPCAST_INLINE void unpack(Context& context, Slot slot, unsigned index, Type type, Lanes<double>& values) {
  if (type == Type::f64) return static_cast<void>(std::memcpy(values.data(), context.lanes(slot), sizeof values));
  const Word* words = context.lanes<Word>(slot);
  const unsigned shift = index * bits_of(type), spare = 32 - bits_of(type);
  const auto each = [&] [[gnu::always_inline]] (auto value_of) {
    for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = value_of(words[lane] >> shift << spare);
  };
  if (type == Type::f16)
    each([halves = all_halves()](Word top) { return halves[top >> 16]; });
  else if (type == Type::bf16 || type == Type::f32)
    each([](Word top) { return std::bit_cast<float>(top); });
  else if (is_float(type))
    each([&](Word top) { return real_of(top >> spare, type); });
  else if (is_signed(type))
    each([&](Word top) { return static_cast<std::int32_t>(top) >> spare; });
  else
    each([&](Word top) { return top >> spare; });
}

WARPCAST_INLINE Wide result_bits(double sum, const Mode& mode) {
  if (is_float(mode.type)) return bits_from_real(sum, mode);
  const auto whole = static_cast<std::int64_t>(sum);
  return mode.finite ? saturated(whole, mode.type) : static_cast<Wide>(whole);
}

// Sums in double and rounds once. A tensor core keeps fewer bits, so float results agree only closely.
// Each matrix is made of tiles of eight rows, in which four lanes share a row. A's tiles go down, then across.
class TileProduct {
 public:
  WARPCAST_INLINE static void run(void* context, const void* op, const void* /*unused*/, const void* /*unused*/) {
    TileProduct product(*static_cast<const MicroOp*>(op), *static_cast<Context*>(context));
    product.read_sums();
    for (unsigned tile = 0; tile < product.shape_.b_registers; ++tile) product.add_tile(tile);
    product.write_sums();
  }

 private:
  static constexpr unsigned most_packed = 8;
  using Row = std::array<double, columns>;

  TileProduct(const MicroOp& op, Context& context)
      : op_(op), context_(context), shape_(std::bit_cast<MatrixShape>(op.immediate)) {}

  // Of a lane's sums, which come in pairs side by side.
  WARPCAST_INLINE double& sum(unsigned n, unsigned lane) { return sums_[n / 2 * 8 * columns + lane * 2 + n % 2]; }

  WARPCAST_INLINE void read_sums() {
    const unsigned packed = elements_per_register(shape_.c);
    for (unsigned n = 0; n < shape_.m / 4U; ++n) {
      Lanes<double> values;
      unpack(context_, op_.input(shape_.a_registers + shape_.b_registers + n / packed), n % packed, shape_.c, values);
      for (unsigned lane = 0; lane < warp_size; ++lane) sum(n, lane) = values[lane];
    }
  }

  WARPCAST_INLINE void add_tile(unsigned tile) {
    const unsigned packed = elements_per_register(shape_.a), tiles_down = shape_.m / 8U;
    std::array<Lanes<double>, most_packed> values;
    std::array<Row, std::size_t{4} * most_packed> right;
    for (unsigned n = 0; n < packed; ++n) {
      unpack(context_, op_.input(shape_.a_registers + tile), n, shape_.b, values[n]);
      for (unsigned column = 0; column < columns; ++column)
#pragma GCC unroll 4
        for (unsigned place = 0; place < 4; ++place) right[place * packed + n][column] = values[n][column * 4 + place];
    }
    for (unsigned down = 0; down < tiles_down; ++down) {
      for (unsigned n = 0; n < packed; ++n)
        unpack(context_, op_.input(tile * tiles_down + down), n, shape_.a, values[n]);
      for (unsigned place = 0; place < 4; ++place)
        for (unsigned n = 0; n < packed; ++n)
          add_term(&sums_[down * 8 * columns], &values[n][place], right[place * packed + n]);
    }
  }

  // One column of a tile of A, times a row of B. The product of any type but the widest is exact.
  WARPCAST_INLINE void add_term(double* __restrict sums, const double* left, const Row& right) const {
    if (shape_.a == Type::f64) {
      for (unsigned n = 0; n < 8 * columns; ++n) sums[n] = std::fma(left[n / columns * 4], right[n % columns], sums[n]);
      return;
    }
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row)
      for (unsigned column = 0; column < columns; ++column)
        sums[row * columns + column] += left[row * 4] * right[column];
  }

  WARPCAST_INLINE void write_sums() {
    const unsigned packed = elements_per_register(op_.mode.type);
    for (unsigned out = 0; out < op_.outputs; ++out) {
      if (op_.mode.type == Type::f32 && !op_.mode.finite) {
        Lanes<Word> bits;
        for (unsigned lane = 0; lane < warp_size; ++lane) {
          const auto value = static_cast<float>(sum(out, lane));
          bits[lane] = std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<Word>(value);
        }
        context_.write_lanes(op_.output(out), bits.data());
        continue;
      }
      Lanes<Wide> bits{};
      for (unsigned n = 0; n < packed; ++n)
        for (unsigned lane = 0; lane < warp_size; ++lane)
          bits[lane] |= result_bits(sum(out * packed + n, lane), op_.mode) << n * 16;
      context_.write_any(op_.output(out), bits);
    }
  }

  const MicroOp& op_;
  Context& context_;
  MatrixShape shape_;
  alignas(64) std::array<double, std::size_t{most_rows} * columns> sums_;  // by row
};

}  // namespace

void rows_to_fragments(const MicroOp& op, Context& context) {
  std::array<Fragment, 4> rows;
  for (unsigned n = 0; n < 4; ++n) rows[n] = fragment_in(context, op.input(n));
  for (unsigned matrix = 0; matrix < op.outputs; ++matrix) {
    Fragment fragment;
    for (unsigned row = 0; row < 8; ++row)
#pragma GCC unroll 4
      for (unsigned n = 0; n < 4; ++n) fragment[row * 4 + n] = rows[n][matrix * 8 + row];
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

LaneLoop tile_product(Isa isa) { return compiled_for<TileProduct>(isa); }

void multiply_matrices(const MicroOp& op, Context& context) { context.loops.product(&context, &op, nullptr, nullptr); }

}  // namespace warpcast::exec
