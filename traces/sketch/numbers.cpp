#include "traces/sketch/numbers.hpp"

#include <algorithm>
#include <bit>

#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

using launch::Operator;
using NumberKind = Number::Kind;

std::string suffix(NumberKind kind) { return kind == NumberKind::twofold ? ".f64" : ".f32"; }
Width real_width(NumberKind kind) { return kind == NumberKind::twofold ? Width::wide : Width::word; }
NumberKind precision_of(const Number& a, const Number& b) { return std::max({a.kind, b.kind, NumberKind::single}); }

const char* real_opcode(Operator op) {
  switch (op) {
    case Operator::add: return "add.rn";
    case Operator::subtract: return "sub.rn";
    case Operator::multiply: return "mul.rn";
    case Operator::divide: return "div.rn";
    case Operator::min: return "min";
    case Operator::max: return "max";
    case Operator::negate: return "neg";
    case Operator::abs: return "abs";
    case Operator::sqrt: return "sqrt.rn";
    case Operator::less: return "setp.lt";
    case Operator::less_equal: return "setp.le";
    case Operator::greater: return "setp.gt";
    case Operator::greater_equal: return "setp.ge";
    case Operator::equal: return "setp.eq";
    case Operator::not_equal: return "setp.neu";
    default: return nullptr;
  }
}

}  // namespace

Number real_number(Operand operand, NumberKind kind) { return {.kind = kind, .operand = std::move(operand)}; }

Range range_of(ScalarType type) {
  const unsigned bits = 8 * size_of(type);
  if (bits == 64) return {};
  return launch::is_signed(type) ? Range::between(-(Wide{1} << (bits - 1)), (Wide{1} << (bits - 1)) - 1)
                                 : Range::between(0, (Wide{1} << bits) - 1);
}

Sum Arithmetic::integer(const Number& number) {
  if (number.kind == NumberKind::integer) return number.sum;
  if (number.kind == NumberKind::truth) return integers_.select(number.operand, {1}, {0});
  if (number.kind == NumberKind::literal) return {launch::truncated(number.literal)};
  return Sum::of(code_.compute("cvt.rzi.s64" + suffix(number.kind), Width::wide, {number.operand}));
}

Operand Arithmetic::real(const Number& number, NumberKind kind) {
  if (number.kind == kind) return number.operand;
  if (number.kind > NumberKind::literal)
    return code_.compute(kind == NumberKind::twofold ? "cvt.f64.f32" : "cvt.rn.f32.f64", real_width(kind),
                         {number.operand});
  double value = number.literal;
  if (!number.is_real()) {
    const Sum sum = integer(number);
    const Range range = integers_.range(sum);
    if (range.low != range.high)
      return code_.compute("cvt.rn" + suffix(kind) +
                               (range.fits_signed() ? ".s32"
                                : range.fits_word() ? ".u32"
                                                    : ".s64"),
                           real_width(kind), {range.fits_word() ? integers_.word(sum) : integers_.wide(sum)});
    value = static_cast<double>(range.low);
  }
  return {kind == NumberKind::twofold ? text_of("0d{:016X}", std::bit_cast<std::uint64_t>(value))
                                      : text_of("0f{:08X}", std::bit_cast<std::uint32_t>(static_cast<float>(value)))};
}

Integers::Truth Arithmetic::truth(const Number& number) {
  if (number.kind == NumberKind::truth) return {.predicate = number.operand};
  if (number.kind == NumberKind::literal) return {number.literal != 0};
  if (number.kind == NumberKind::integer) return integers_.compare(Operator::not_equal, number.sum, {});
  return {.predicate = apply_real(Operator::not_equal, number, {}, {}).operand};
}

Number Arithmetic::from(const Integers::Truth& truth) {
  return truth.known ? Number::of({*truth.known ? 1 : 0})
                     : Number{.kind = NumberKind::truth, .operand = truth.predicate};
}

Number Arithmetic::logical(Operator op, const Number& a, const Number& b) {
  const Integers::Truth x = truth(a), y = truth(b);
  if (op == Operator::logical_not)
    return from(x.known ? Integers::Truth{!*x.known}
                        : Integers::Truth{.predicate = code_.compute("not.pred", Width::predicate, {x.predicate})});
  const bool decides = op == Operator::either;
  if (x.known) return from(*x.known == decides ? x : y);
  if (y.known) return from(*y.known == decides ? y : x);
  return from(
      {.predicate = code_.compute(decides ? "or.pred" : "and.pred", Width::predicate, {x.predicate, y.predicate})});
}

Operand Arithmetic::negated(const Operand& value, NumberKind kind) {
  if (value.id != no_register) return code_.compute("neg" + suffix(kind), real_width(kind), {value});
  constexpr std::string_view digits = "0123456789ABCDEF";
  Operand literal = value;
  literal.text[2] = digits[digits.find(literal.text[2]) ^ 8];  // the first digit holds the sign
  return literal;
}

std::optional<Number> Arithmetic::fused(bool subtracts, const Number& a, const Number& b) {
  const NumberKind kind = precision_of(a, b);
  for (const Number* product : {&a, &b}) {
    if (product->kind != kind || product->factors.empty()) continue;
    std::vector<Operand> sources = {product->factors[0], product->factors[1], real(product == &a ? b : a, kind)};
    Operand& subtracted = sources[product == &a ? 2 : 0];
    if (subtracts) subtracted = negated(subtracted, kind);
    return real_number(code_.compute("fma.rn" + suffix(kind), real_width(kind), sources), kind);
  }
  return std::nullopt;
}

Number Arithmetic::apply_real(Operator op, const Number& a, const Number& b, const Place& place) {
  const auto literal = [&](const Number& number) -> std::optional<double> {
    if (number.kind == NumberKind::literal) return number.literal;
    const auto whole = number.kind == NumberKind::integer ? integers_.constant(number.sum) : std::nullopt;
    return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
  };
  if (launch::needs_integers(op))
    throw InputError{place, "this operator needs integers", "convert the real with int(x)"};
  if (literal(a) && literal(b)) {
    const double result = launch::compute(op, *literal(a), *literal(b));
    return launch::gives_integer(op) ? Number::of({launch::truncated(result)})
                                     : Number{.kind = NumberKind::literal, .literal = result};
  }
  const NumberKind kind = precision_of(a, b);
  const Operand x = real(a, kind), y = real(b, kind);
  if (op == Operator::floor || op == Operator::ceil) {
    const char* rounding = op == Operator::floor ? "cvt.rmi.s64" : "cvt.rpi.s64";
    return {.sum = Sum::of(code_.compute(rounding + suffix(kind), Width::wide, {x})),
            .unrounded = x,
            .rounded_up = op == Operator::ceil};
  }
  if (op == Operator::sin || op == Operator::cos)
    return real_number(code_.compute(op == Operator::sin ? "sin.approx.f32" : "cos.approx.f32", Width::word,
                                     {real(a, NumberKind::single)}),
                       NumberKind::single);
  if (op == Operator::add || op == Operator::subtract)
    if (auto sum = fused(op == Operator::subtract, a, b)) return std::move(*sum);
  const char* opcode = real_opcode(op);
  if (opcode == nullptr)
    throw InputError{place, "a sketch has this operation only for constants or integers",
                     "stand for its cost with `flops N`"};
  if (launch::gives_truth(op))
    return from({.predicate = code_.compute(opcode + suffix(kind), Width::predicate, {x, y})});
  const bool unary = op == Operator::negate || op == Operator::abs || op == Operator::sqrt;
  Number result = real_number(
      code_.compute(opcode + suffix(kind), real_width(kind), unary ? std::vector{x} : std::vector{x, y}), kind);
  if (op == Operator::multiply) result.factors = {x, y};
  if (op == Operator::negate && !a.factors.empty()) result.factors = {negated(a.factors[0], kind), a.factors[1]};
  return result;
}

Number Arithmetic::apply(Operator op, const Number& a, const Number& b, const Place& place) {
  if (op == Operator::logical_not || op == Operator::both || op == Operator::either) return logical(op, a, b);
  if (a.is_real() || b.is_real() || launch::gives_real(op)) return apply_real(op, a, b, place);
  const Sum x = integer(a), y = integer(b);
  if (launch::gives_truth(op)) return from(integers_.compare(op, x, y));
  if (op == Operator::pow && !(integers_.constant(x) && integers_.constant(y)))
    throw InputError{place, "a sketch has powers of constants only", "write x * x, or 1 << n"};
  return Number::of(integers_.apply(op, x, y));
}

Number Arithmetic::select(const Operand& predicate, const Number& a, const Number& b) {
  if (!a.is_real() && !b.is_real()) return Number::of(integers_.select(predicate, integer(a), integer(b)));
  const NumberKind kind = precision_of(a, b);
  return real_number(code_.compute("selp" + suffix(kind), real_width(kind), {real(a, kind), real(b, kind), predicate}),
                     kind);
}

Number Arithmetic::cast(const Number& number, ScalarType type) {
  if (launch::is_floating(type)) {
    const NumberKind kind = type == ScalarType::f64 ? NumberKind::twofold : NumberKind::single;
    if (number.kind == kind && number.operand.id != no_register) return number;
    return real_number(in_register(real(number, kind), real_width(kind)), kind);
  }
  const Range range = range_of(type);
  if (type == ScalarType::i32 && number.unrounded.id != no_register) {
    const bool twofold = code_.facts(number.unrounded.id).width == Width::wide;
    const std::string opcode = text_of("cvt.r{}i.s32.f{}", number.rounded_up ? 'p' : 'm', twofold ? 64 : 32);
    return Number::of(Sum::of(code_.compute(opcode, Width::word, {number.unrounded}, range)));
  }
  const bool rounds = number.kind > NumberKind::literal && range.fits_signed();
  const Sum sum = rounds ? Sum::of(code_.compute("cvt.rzi.s32" + suffix(number.kind), Width::word, {number.operand},
                                                 range_of(ScalarType::i32)))
                         : integer(number);
  if (integers_.range(sum).within(range)) return Number::of(sum);
  // Keeping the low bits of the distance from the type's least value wraps as C does.
  return Number::of(
      integers_.apply(Operator::bit_and, sum.plus({-range.low}), {range.high - range.low}).plus({range.low}));
}

}  // namespace warpcast::sketch
