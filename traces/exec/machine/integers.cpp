// Integer arithmetic, logic and predicates.
#include <algorithm>

#include "traces/exec/machine/lifter.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using enum VectorOp;

Width take_width(Lifter& in) { return in.take("64") ? Width::wide : Width::word; }

Id by_name(Lifter& in, std::string_view name, Type type, std::initializer_list<Id> inputs) {
  return in.terms.function(integer_op(name)->function, {.type = type}, width_of(type), inputs);
}

struct Carries {
  const Operand &first, &second;
};

Carries take_carries(Lifter& in) { return {in.next_if_predicate(), in.next_if_predicate()}; }

// Of the sum of two wide numbers.
Id wide_carry(Terms& t, Addend a, Addend b, Id incoming) {
  if (a.negated) std::swap(a, b);
  return t.function(integer_op(":carry")->function, {.type = Type::u64}, Width::predicate,
                    {a.value, b.negated ? t.inverse(b.value) : b.value, b.negated ? t.constant(1) : incoming});
}

// With .X, the carries of a lower half follow among the operands.
void write_sum(Lifter& in, const Operand& destination, const Carries& out, const Addends& addends) {
  Terms& t = in.terms;
  const bool extends = in.take("X"), wide = t[addends[0].value].width == Width::wide;
  const Id first = extends ? in.predicate_or(false) : t.truth(false), second = extends ? in.predicate_or(false) : first;
  const Id incoming = t.apply(add, t.bit(first), t.bit(second));
  if (extends && std::ranges::any_of(addends, &Addend::negated)) in.refuse();
  if (extends && !wide)
    in.write(destination, t.upper_sum({addends[0].value, addends[1].value, addends[2].value}, first, second));
  else
    in.write(destination, wide ? t.apply(add, t.sum(addends), t.pair(incoming, t.constant(0))) : t.sum(addends));
  if (Lifter::discards(out.first) && Lifter::discards(out.second)) return;
  if (wide) {
    if (!Lifter::discards(out.second) || !t.equals(addends[2].value, 0) || (addends[0].negated && addends[1].negated))
      in.refuse();
    return in.write(out.first, wide_carry(t, addends[0], addends[1], incoming));
  }
  const bool both = !Lifter::discards(out.first) && !Lifter::discards(out.second);
  const std::array<Id, 2> found = t.carries(addends, incoming, both);
  in.write(out.first, found[0]);
  in.write(out.second, found[both ? 1 : 0]);
}

// Two or four numbers in a register.
struct Parts {
  unsigned count = 1;
  Type type = Type::s32;
};

Parts take_parts(Lifter& in) {
  constexpr Parts forms[] = {{2, Type::u16}, {2, Type::u16}, {2, Type::s16}, {4, Type::u8}, {4, Type::s8}};
  if (const std::optional<unsigned> form = in.take_one({"16x2", "U16x2", "S16x2", "U8x4", "S8x4"})) return forms[*form];
  const Type type = in.take("32") ? Type::s32 : in.take_type().value_or(Type::s32);
  if (is_float(type) || bits_of(type) < 32) in.refuse();
  return {1, type};
}

Id on_parts(Lifter& in, Parts parts, Video::Operation operation, Id a, Id b, bool saturates = false) {
  const bool has_sign = is_signed(parts.type);
  const Video how{
      operation, Video::Then::nothing, static_cast<std::uint8_t>(parts.count), has_sign, has_sign, has_sign, false,
      saturates};
  return in.terms.function(video, {}, Width::word,
                           {a, b, in.terms.constant(0), in.terms.constant(std::bit_cast<Wide>(how), Width::wide)});
}

Id sum_of_parts(Lifter& in, Parts parts, bool saturates) {
  Addend a = in.addend(), b = in.addend();
  if (a.negated) std::swap(a, b);
  if (parts.count == 1 && !saturates) return in.terms.sum({a, b, {in.terms.constant(0)}});
  if (a.negated) in.refuse();
  return on_parts(in, parts, b.negated ? Video::Operation::subtract : Video::Operation::add, a.value, b.value,
                  saturates);
}

Id extreme_of(Lifter& in, Parts parts, bool least, Id a, Id b) {
  Terms& t = in.terms;
  if (parts.count > 1) return on_parts(in, parts, least ? Video::Operation::minimum : Video::Operation::maximum, a, b);
  if (bits_of(parts.type) == 32) return t.vector(least ? minimum : maximum, parts.type, a, b);
  return t.select(t.vector(less, parts.type, a, b), least ? a : b, least ? b : a);
}

void multiply_to_64_bits(Lifter& in, const Operand& destination, Type type, bool only_high) {
  Terms& t = in.terms;
  if (in.described.unit != Unit::uniform) in.described.unit = Unit::wide_multiply;
  const Operand& carry = in.next_if_predicate();
  const Id a = in.integer(), b = in.integer();
  const Addend c = in.is("IMUL") ? Addend{t.constant(0, Width::wide)} : in.addend(Width::wide);
  const Id incoming = t.pair(in.take("X") ? t.bit(in.predicate()) : t.constant(0), t.constant(0));
  const Id product = t.vector(multiply_wide, type, a, b),
           total = t.apply(add, t.apply(c.negated ? subtract : add, product, c.value), incoming);
  if (only_high && !c.negated && t.equals(incoming, 0) && t.equals(t.low(c.value), 0))
    in.write(destination, t.apply(add, t.vector(multiply_high, type, a, b), t.high(c.value)));
  else
    in.write(destination, only_high ? t.high(total) : total);
  if (!Lifter::discards(carry)) in.write(carry, wide_carry(t, {product}, c, incoming));
}

// The selectors that only move whole halves or single bytes are common in addresses.
Id simple_permutation(Terms& t, Id a, Id b, Wide selector) {
  if (selector == 0x3210 || selector == 0x7654) return selector == 0x3210 ? a : b;
  if (selector == 0x9910 || selector == 0x8880) {
    const Id spare = t.constant(selector == 0x9910 ? 16 : 24);
    return t.vector(shift_right, Type::s32, t.apply(shift_left, a, spare), spare);
  }
  if (!t.equals(b, 0) || (selector & 0xCC8C) != 0x4400) return none;
  const Wide first = selector & 3, second = selector >> 4 & 7;
  if (second < 4 && second != first + 1) return none;
  return t.with(bit_and, t.with(shift_right, a, 8 * first), second < 4 ? 0xFFFF : 0xFF);
}

Variable first_predicate_of(Lifter& in) {
  const std::string& name = in.next().name;
  if (name != "PR" && name != "UPR") in.refuse("an operand");
  return name == "PR" ? variable::first_predicate : variable::first_uniform_predicate;
}

Wide fixed_mask(Lifter& in) {
  const std::optional<Wide> mask = in.operands_left() == 0 ? 0xFF : in.terms.value_of(in.integer());
  if (!mask) in.refuse("the mask");
  return *mask & 0xFF;
}

}  // namespace

void move_value(Lifter& in) {
  const Operand& destination = in.next();
  in.write(destination, in.integer(take_width(in)));
  if (in.operands_left() != 0 && in.number() != 0xF) in.refuse("the mask");
}

void add_three(Lifter& in) {
  const Operand& destination = in.next();
  const Width width = take_width(in);
  const Carries out = take_carries(in);
  write_sum(in, destination, out, {in.addend(width), in.addend(width), in.addend(width)});
}

void add_two(Lifter& in) {
  const Operand& destination = in.next();
  if (in.is("VIADD")) {
    const Parts parts = take_parts(in);
    return in.write(destination, sum_of_parts(in, parts, in.take("ISAT")));
  }
  const Width width = take_width(in);
  const Carries out = take_carries(in);
  write_sum(in, destination, out, {in.addend(width), in.addend(width), {in.terms.constant(0, width)}});
}

void multiply_integers(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const Type type = in.take("U32") ? Type::u32 : Type::s32;
  if (const std::optional<unsigned> part = in.take_one({"WIDE", "HI"}))
    return multiply_to_64_bits(in, destination, type, part == 1U);
  const Carries out = take_carries(in);
  const Id a = in.integer(), b = in.integer();
  const Addend c = in.is("IMUL") ? Addend{t.constant(0)} : in.addend();
  if (in.statement().has("X") || c.negated || !Lifter::discards(out.first))
    return write_sum(in, destination, out, {Addend{t.apply(multiply, a, b)}, c, {t.constant(0)}});
  in.write(destination, t.vector(multiply_add, Type::u32, a, b, c.value));
}

// The sign or the inversion of the first source is applied after the shift.
void scale_and_add(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const Carries out = take_carries(in);
  const Operand& scaled = in.next();
  const Id low = in.bits(scaled);
  const Addend other = in.addend();
  const bool upper = in.take("HI");
  const Id high = !upper            ? none
                  : in.take("SX32") ? t.vector(shift_right, Type::s32, low, t.constant(31))
                                    : in.integer();
  const Id count = t.constant(in.number());
  const Id shifted = upper ? t.upper_shifted_left(low, high, count) : t.apply(shift_left, low, count);
  write_sum(in, destination, out,
            {Addend{scaled.inverted ? t.inverse(shifted) : shifted, scaled.negated}, other, {t.constant(0)}});
}

void look_up_bits(Lifter& in) {
  const Operand &test = in.next_if_predicate(), &destination = in.next();
  const std::array<Id, 3> inputs{in.integer(), in.integer(), in.integer()};
  const Id value = in.terms.look_up(static_cast<std::uint8_t>(in.number()), inputs), other = in.predicate_or(false);
  const VectorOp combination = in.take("PAND") ? bit_and : bit_or;
  in.write(destination, value);
  if (!Lifter::discards(test)) in.write(test, in.terms.apply(combination, in.terms.nonzero(value), other));
}

void look_up_predicates(Lifter& in) {
  const Operand &first = in.next(), &second = in.next();
  const std::array<Id, 3> inputs{in.predicate(), in.predicate(), in.predicate()};
  for (const Operand* destination : {&first, &second})
    in.write(*destination, in.terms.look_up(static_cast<std::uint8_t>(in.number()), inputs));
}

void funnel_shift(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const bool left = in.need_one({"L", "R"}) == 0, wraps = in.take("W"), upper = in.take("HI");
  const Type type = std::array{Type::u32, Type::s32, Type::u64, Type::s64}[in.need_one({"U32", "S32", "U64", "S64"})];
  const Id low = in.integer(), given = in.integer(), high = in.integer();
  Id count = wraps ? t.with(bit_and, given, bits_of(type) - 1) : given;
  if (left && !upper) return in.write(destination, t.apply(shift_left, low, count));
  if (!left && upper)
    return in.write(destination, t.vector(shift_right, is_signed(type) ? Type::s32 : Type::u32, high, count));
  if (!wraps && bits_of(type) == 32 && t.value_of(count).value_or(64) > 32) count = t.with(minimum, count, 32);
  in.write(destination,
           left ? t.upper_shifted_left(low, high, count)
                : t.low(t.vector(shift_right, is_signed(type) ? Type::s64 : Type::u64, t.pair(low, high), count)));
}

void choose_value(Lifter& in) {
  const Operand& destination = in.next();
  const Width width = take_width(in);
  const Id yes = in.integer(width), no = in.integer(width);
  in.write(destination, in.terms.select(in.predicate(), yes, no));
}

void compare_integers(Lifter& in) {
  Terms& t = in.terms;
  const Operand &first = in.next(), &second = in.next();
  const unsigned outcomes = in.take_outcomes();
  const Parts parts = take_parts(in);
  if (parts.count > 1) in.refuse();
  const VectorOp combination = in.take_combination();
  const Id a = in.integer(width_of(parts.type)), b = in.integer(width_of(parts.type)), other = in.predicate();
  const Id result = in.take("EX") ? t.upper_compare(outcomes, parts.type, a, b, in.predicate())
                                  : t.compare(outcomes, {.type = parts.type}, a, b);
  in.write(first, t.apply(combination, result, other));
  if (!Lifter::discards(second)) in.write(second, t.apply(combination, t.inverse(result), other));
}

// The predicate asks for the least.
void integer_extreme(Lifter& in) {
  Terms& t = in.terms;
  const Carries before = take_carries(in);
  const Operand& destination = in.next();
  const Carries after = take_carries(in);
  const Parts parts = take_parts(in);
  const Width width = width_of(parts.type);
  std::vector<Id> values{in.is("VIADDMNMX") ? sum_of_parts(in, parts, false) : in.integer(width), in.integer(width)};
  if (in.is("VIMNMX3")) values.push_back(in.integer(width));
  const auto over_all = [&](bool least) {
    Id result = values[0];
    for (const Id value : std::span(values).subspan(1)) result = extreme_of(in, parts, least, result, value);
    return result;
  };
  const Id least = over_all(true), largest = over_all(false);
  Id result = t.select(in.predicate(), least, largest);
  if (in.take("RELU")) result = extreme_of(in, parts, false, result, t.constant(0, width));
  in.write(destination, result);
  for (const Operand* flag : {&before.first, &before.second, &after.first, &after.second})
    if (!Lifter::discards(*flag)) in.refuse("the predicate");
  if (!t.equals(in.predicate_or(false), 0)) in.refuse("the last operand");
}

void integer_magnitude(Lifter& in) {
  const Operand& destination = in.next();
  const Id value = in.integer();
  in.write(destination, in.terms.vector(maximum, Type::s32, value, in.terms.negative(value)));
}

void permute_bytes(Lifter& in) {
  constexpr std::string_view modes[] = {"prmt.f4e", "prmt.b4e", "prmt.rc8", "prmt.ecl", "prmt.ecr", "prmt.rc16"};
  const Operand& destination = in.next();
  const std::optional<unsigned> mode = in.take_one({"F4E", "B4E", "RC8", "ECL", "ECR", "RC16"});
  const Id a = in.integer(), selector = in.integer(), b = in.integer();
  const std::optional<Wide> fixed = mode ? std::nullopt : in.terms.value_of(selector);
  const Id simple = fixed ? simple_permutation(in.terms, a, b, *fixed & 0xFFFF) : none;
  in.write(destination,
           simple != none ? simple : by_name(in, mode ? modes[*mode] : "prmt", Type::u32, {a, b, selector}));
}

void extend_field(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const Type type = in.take("U32") ? Type::u32 : Type::s32;
  const std::string_view name = in.take("W") ? "szext.wrap" : "szext.clamp";
  const Id value = in.integer(), count = in.integer();
  const Wide fixed = t.value_of(count).value_or(0);
  if (fixed == 0 || fixed >= 32) return in.write(destination, by_name(in, name, type, {value, count}));
  in.write(destination, type == Type::u32 ? t.with(bit_and, value, low_bits(fixed))
                                          : t.vector(shift_right, type, t.with(shift_left, value, 32 - fixed),
                                                     t.constant(32 - fixed)));
}

void make_mask(Lifter& in) {
  const Operand& destination = in.next();
  in.write(destination,
           by_name(in, in.take("W") ? "bmsk.wrap" : "bmsk.clamp", Type::u32, {in.integer(), in.integer()}));
}

void count_bits(Lifter& in) {
  const Operand& destination = in.next();
  const Id bits = in.integer();
  in.write(destination, in.is("POPC") ? in.terms.vector(VectorOp::count_ones, Type::u32, bits)
                                      : by_name(in, "brev", Type::u32, {bits}));
}

void find_leading_one(Lifter& in) {
  const Operand &destination = in.next(), &found = in.next_if_predicate();
  const Id place =
      by_name(in, in.take("SH") ? "bfind.shiftamt" : "bfind", in.take("U32") ? Type::u32 : Type::s32, {in.integer()});
  in.write(destination, place);
  in.write(found, in.terms.nonzero(in.terms.inverse(place)));
}

void dot_integers(Lifter& in) {
  const Operand& destination = in.next();
  const std::string_view name = in.need_one({"4A", "2A"}) == 0   ? "dp4a"
                                : in.need_one({"LO", "HI"}) == 0 ? "dp2a.lo"
                                                                 : "dp2a.hi";
  const Mode mode{.type = in.take_type().value_or(Type::s8), .from = in.take_type().value_or(Type::s8)};
  in.write(destination, in.terms.function(integer_op(name)->function, mode, Width::word,
                                          {in.integer(), in.integer(), in.integer()}));
}

void absolute_difference(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const bool packed = in.is("VABSDIFF4"), has_sign = is_signed(in.take_type().value_or(Type::s32));
  const Video how{Video::Operation::difference,
                  !packed || in.take("ACC") ? Video::Then::add : Video::Then::nothing,
                  static_cast<std::uint8_t>(packed ? 4 : 1),
                  false,
                  has_sign,
                  has_sign};
  in.write(destination,
           t.function(video, {}, Width::word,
                      {in.integer(), in.integer(), in.integer(), t.constant(std::bit_cast<Wide>(how), Width::wide)}));
}

void pack_predicates(Lifter& in) {
  Terms& t = in.terms;
  const Operand& destination = in.next();
  const unsigned shift = 8 * in.take_one({"B0", "B1", "B2", "B3"}).value_or(0);
  const Variable first = first_predicate_of(in);
  const Id rest = in.operands_left() == 0 ? t.constant(0) : in.integer();
  const Wide mask = fixed_mask(in);
  Id value = t.with(bit_and, rest, ~(mask << shift));
  for_lanes(mask & 0x7F, [&](unsigned n) {
    value = t.apply(bit_or, value, t.select(in.read(first + n), t.constant(Wide{1} << (n + shift)), t.constant(0)));
  });
  in.write(destination, value);
}

void unpack_predicates(Lifter& in) {
  const Variable first = first_predicate_of(in);
  const unsigned shift = 8 * in.take_suffix(in.peek(), {"B0", "B1", "B2", "B3"}).value_or(0);
  const Id value = in.integer();
  for_lanes(fixed_mask(in) & 0x7F, [&](unsigned n) {
    in.write(first + n, in.terms.nonzero(in.terms.with(bit_and, value, Wide{1} << (n + shift))));
  });
}

}  // namespace warpcast::exec::machine
