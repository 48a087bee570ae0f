// Conversions between number types, and packing.
#include "traces/exec/machine/lifter.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using enum VectorOp;

Rounding take_rounding(Lifter& in) {
  return static_cast<Rounding>(in.take_one({"RN", "RZ", "RM", "RP", "ROUND", "TRUNC", "FLOOR", "CEIL"}).value_or(0) %
                               4);
}

// Where the opcode names one integer and one float, either may be left out.
Mode take_conversion(Lifter& in) {
  const bool to_integer = in.is("F2I") || in.is("I2I"), from_integer = in.is("I2F") || in.is("I2FP") || in.is("I2I");
  Mode mode{.type = to_integer ? Type::s32 : Type::f32,
            .from = from_integer ? Type::s32 : Type::f32,
            .rounding = take_rounding(in),
            .flush = in.take("FTZ"),
            .saturate = in.take("SAT"),
            .integral = in.is("FRND")};
  const std::optional<Type> first = in.take_type(), second = in.take_type();
  if (first && (second || is_float(*first) != to_integer)) mode.type = *first;
  if (second || (first && (mode.integral || is_float(*first) == to_integer)))
    mode.from = second.value_or(first.value_or(mode.from));
  if (is_float(mode.type) == to_integer || is_float(mode.from) == from_integer) in.refuse();
  return mode;
}

Id converted(Terms& t, Id value, const Mode& mode) {
  const Id result = t.function(convert_number, mode, width_of(mode.type), {value});
  return is_float(mode.type) && bits_of(mode.type) < 32 ? t.with(bit_and, result, low_bits(bits_of(mode.type)))
                                                        : result;
}

// `rest` goes above the two.
Id packed(Terms& t, Id high, Id low, Id rest, const Mode& mode) {
  const unsigned bits = bits_of(mode.type);
  const auto part = [&](Id value) { return t.with(bit_and, converted(t, value, mode), low_bits(bits)); };
  const Id upper = t.with(shift_left, part(high), bits), both = t.apply(bit_or, upper, part(low));
  return bits >= 16 ? both : t.apply(bit_or, both, t.with(shift_left, rest, 2 * bits));
}

}  // namespace

void convert_value(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const Mode mode = take_conversion(in);
  Id value = none;
  if (is_float(mode.from)) {
    value = in.real(mode.from);
  } else {
    const unsigned byte = in.take_suffix(in.peek(), {"B0", "B1", "B2", "B3", "H0", "", "H1"}).value_or(0) % 4;
    value = t.with(shift_right, in.integer(width_of(mode.from)), 8 * byte);
  }
  if (mode.type == Type::f32 && !is_float(mode.from) && bits_of(mode.from) == 32 && mode.rounding == Rounding::nearest)
    return in.write(destination, t.vector(to_float, mode.from, value));
  if (mode.type == Type::s32 && mode.from == Type::f32 && mode.rounding == Rounding::zero)
    return in.write(destination, t.vector(VectorOp::truncate, Type::f32, value));
  in.write(destination, converted(t, value, mode));
}

void pack_floats(Lifter& in) {
  enum { both, both_and_rest, one, unpack, unpack_and_rest };
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const unsigned form = in.need_one({"PACK_AB", "PACK_AB_MERGE_C", "PACK_B", "UNPACK_B", "UNPACK_B_MERGE_C"});
  const Mode mode{.type = in.take_type().value_or(Type::f16),
                  .from = in.take_type().value_or(Type::f32),
                  .rounding = take_rounding(in),
                  .finite = in.take("SATFINITE"),
                  .relu = in.take("RELU")};
  if (bits_of(mode.type) > (form == one ? 32 : 16) || bits_of(mode.from) > (form < unpack ? 32 : 16)) in.refuse();
  if (form == one) return in.write(destination, converted(t, in.real(mode.from), mode));
  const bool upper = form >= unpack && in.take_suffix(in.peek(), {"H0", "H1"}) == 1U;
  const Id first = form >= unpack ? t.with(shift_right, in.integer(), upper ? 16 : 0) : in.real(mode.from);
  const Id high = form >= unpack ? t.with(shift_right, first, bits_of(mode.from)) : first;
  const Id low = form >= unpack ? first : in.real(mode.from);
  in.write(destination, packed(t, high, low, form == both || form == unpack ? t.constant(0) : in.integer(), mode));
}

void pack_integers(Lifter& in) {
  const Operand& destination = in.next();
  const Mode mode{.type = in.take_type().value_or(Type::s8),
                  .from = in.take_type().value_or(Type::s32),
                  .rounding = take_rounding(in),
                  .saturate = in.take("SAT")};
  if (is_float(mode.type) || bits_of(mode.type) > 16 || bits_of(mode.from) != 32) in.refuse();
  const auto source = [&] { return is_float(mode.from) ? in.real(mode.from) : in.integer(); };
  const Id high = source(), low = source();
  in.write(destination, packed(in.terms, high, low, in.integer(), mode));
}

}  // namespace warpcast::exec::machine
