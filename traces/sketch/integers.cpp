#include "traces/sketch/integers.hpp"

#include <algorithm>
#include <bit>

namespace warpcast::sketch {
namespace {

using launch::compute;
using launch::Operator;

std::uint64_t bits_of(std::int64_t value) { return static_cast<std::uint64_t>(value); }
bool is_power_of_two(std::int64_t value) { return value > 0 && std::has_single_bit(bits_of(value)); }
Operand word_literal(std::int64_t value) { return Operand::literal(static_cast<std::int32_t>(value)); }
Width width_for(const Range& range) { return range.fits_word() ? Width::word : Width::wide; }

Range product_range(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return Range::between(low, high);
}

// a = whole * divisor + rest, where no factor of `rest` is a multiple of the divisor.
std::pair<Sum, Sum> split(const Sum& a, std::int64_t divisor) {
  Sum whole{a.constant / divisor}, rest{a.constant % divisor};
  for (const Term& term : a.terms) {
    if (term.factor % divisor == 0) {
      whole.terms.push_back({term.id, term.factor / divisor});
    } else {
      rest.terms.push_back(term);
    }
  }
  return {whole, rest};
}

}  // namespace

Sum Sum::plus(const Sum& other, std::int64_t factor) const {
  Sum result{compute(Operator::add, constant, compute(Operator::multiply, other.constant, factor)), terms};
  for (const Term& term : other.terms) {
    auto at = std::ranges::lower_bound(result.terms, term.id, {}, &Term::id);
    if (at == result.terms.end() || at->id != term.id) at = result.terms.insert(at, {term.id, 0});
    at->factor = compute(Operator::add, at->factor, compute(Operator::multiply, term.factor, factor));
    if (at->factor == 0) result.terms.erase(at);
  }
  return result;
}

Range bit_hull(const Range& range) {
  const auto top = static_cast<int>(std::bit_width(bits_of(std::max({range.high, ~range.low, std::int64_t{0}}))));
  return Range::between(range.low < 0 ? -(Wide{1} << top) : 0, (Wide{1} << top) - 1);
}

Range Integers::range(const Sum& sum) const {
  Wide low = sum.constant, high = sum.constant;
  for (const Term& term : sum.terms) {
    const Range own = product_range(code_.facts(term.id).range, {term.factor, term.factor});
    low += own.low;
    high += own.high;
  }
  return Range::between(low, high);
}

std::optional<std::int64_t> Integers::constant(const Sum& sum) const {
  const Range own = range(sum);
  return own.low == own.high ? std::optional(own.low) : std::nullopt;
}

bool Integers::per_thread(const Sum& sum) const {
  return std::ranges::any_of(sum.terms, [&](const Term& term) { return code_.facts(term.id).per_thread; });
}

Operand Integers::word(const Sum& sum) {
  if (sum.terms.empty()) return word_literal(sum.constant);
  // A term that needs no multiplication starts the chain, unless older ones can be added outside its loop.
  std::vector<Term> terms = sum.terms;
  std::ranges::stable_sort(terms, {},
                           [&](const Term& term) { return std::pair(code_.facts(term.id).frame, term.factor != 1); });
  Operand result;
  for (const Term& term : terms) {
    Operand value = code_.operand(term.id);
    if (code_.facts(term.id).width == Width::wide) value = code_.compute("cvt.u32.u64", Width::word, {value});
    if (result.text.empty()) {
      result = term.factor == 1 ? value : code_.compute("mul.lo.s32", Width::word, {value, word_literal(term.factor)});
    } else if (term.factor == 1 || term.factor == -1) {
      result = code_.compute(term.factor == 1 ? "add.s32" : "sub.s32", Width::word, {result, value});
    } else {
      result = code_.compute("mad.lo.s32", Width::word, {value, word_literal(term.factor), result});
    }
  }
  return sum.constant == 0 ? result : code_.compute("add.s32", Width::word, {result, word_literal(sum.constant)});
}

Operand Integers::added_to(Operand base, const Sum& sum, std::int64_t scale) {
  const auto add = [&](const Sum& part) {
    const bool narrow =
        range(part).fits_word() && Range{scale, scale}.fits_signed() && (scale > 0 || range(part).fits_signed());
    const Term term = part.terms[0];
    const std::int64_t factor = narrow ? scale : compute(Operator::multiply, term.factor, scale);
    const Facts own = code_.facts(term.id);
    const bool unsigned_word = narrow ? !range(part).fits_signed() : own.range.low >= 0;
    Operand value = narrow ? word(part) : code_.operand(term.id);
    const std::string type = unsigned_word ? "u32" : "s32";
    const Range factors{factor, factor};
    const bool widens =
        (narrow || own.width == Width::word) && (unsigned_word ? factors.fits_unsigned() : factors.fits_signed());
    if (!narrow && !widens && own.width == Width::word) value = code_.compute("cvt.s64." + type, Width::wide, {value});
    const std::string form = widens ? ".wide." + type : ".lo.s64";
    // ptxas makes better code of these two than of mad.wide.
    if (widens || factor != 1) value = code_.compute("mul" + form, Width::wide, {value, Operand::literal(factor)});
    base = base.text.empty() ? value : code_.compute("add.s64", Width::wide, {base, value});
  };
  // Terms of one loop are summed in 32 bits while they fit, then widened together.
  Sum part;
  for (const Term& term : sum.terms) {
    const Sum longer = part.plus({0, {term}});
    const bool joins = part.terms.empty() || (range(longer).fits_signed() && Range{scale, scale}.fits_signed() &&
                                              code_.facts(term.id).loops == code_.facts(part.terms[0].id).loops);
    if (!joins) add(part);
    part = joins ? longer : Sum{0, {term}};
  }
  if (!part.terms.empty()) add(part);
  const Operand rest = Operand::literal(compute(Operator::multiply, sum.constant, scale));
  return base.text.empty() ? rest : sum.constant == 0 ? base : code_.compute("add.s64", Width::wide, {base, rest});
}

std::string Integers::type_for(const Range& range) {
  return range.fits_signed() ? "s32" : range.fits_unsigned() ? "u32" : "s64";
}

Sum Integers::binary(const std::string& name, bool by_bits, const Sum& a, const Sum& b, Range result) {
  // The low word of a bitwise result depends on the operands' low words alone.
  const Range all = by_bits ? result : range(a).joined(range(b)).joined(result);
  const Width width = width_for(all);
  const std::string type = !by_bits ? type_for(all) : width == Width::word ? "b32" : "b64";
  return Sum::of(code_.compute(name + "." + type, width, {sized(a, width), sized(b, width)}, result));
}

Sum Integers::multiply(const Sum& a, const Sum& b) {
  if (const auto factor = constant(b)) return a.times(*factor);
  if (const auto factor = constant(a)) return b.times(*factor);
  const Range result = product_range(range(a), range(b)), both = range(a).joined(range(b));
  if (!result.fits_word() && both.fits_word())
    return Sum::of(code_.compute("mul.wide." + type_for(both), Width::wide, {word(a), word(b)}, result));
  return binary("mul.lo", false, a, b, result);
}

Sum Integers::divide_by(const Sum& a, std::int64_t divisor) {
  const Range own = range(a);
  const Range result{own.low / divisor, own.high / divisor};
  if (result.low == result.high) return {result.low};
  const auto [whole, rest] = split(a, divisor);
  if (own.low >= 0 && range(rest).low >= 0 && (!whole.terms.empty() || whole.constant != 0))
    return whole.plus(divide_by(rest, divisor));
  if (is_power_of_two(divisor)) {
    const Sum bits{std::countr_zero(bits_of(divisor))};
    if (own.low >= 0) return shift(false, a, bits);
    // A shift rounds down, and C rounds towards zero.
    const Truth negative = compare(Operator::less, a, {});
    const Sum raised =
        a.plus(negative.known ? Sum{*negative.known ? divisor - 1 : 0} : select(negative.predicate, {divisor - 1}, {}));
    const Width width = own.fits_signed() ? Width::word : Width::wide;
    return Sum::of(
        code_.compute(width == Width::word ? "shr.s32" : "shr.s64", width, {sized(raised, width), word(bits)}, result));
  }
  if (own.low < 0 || !own.fits_signed()) return binary("div", false, a, {divisor}, result);
  const auto digits = static_cast<int>(std::bit_width(bits_of(divisor)));
  const auto reciprocal = static_cast<std::int64_t>(((Wide{1} << (31 + digits)) + divisor - 1) / divisor);
  const Operand high = code_.compute("mul.hi.u32", Width::word, {word(a), Operand::literal(reciprocal)});
  return Sum::of(code_.compute("shr.u32", Width::word, {high, Operand::literal(digits - 1)}, result));
}

Sum Integers::divide(const Sum& a, const Sum& b) {
  if (const auto divisor = constant(b); divisor > 0) return divisor == 1 ? a : divide_by(a, *divisor);
  const Range own = range(a);
  const Wide most = std::max(-Wide{own.low}, Wide{own.high});
  return binary("div", false, a, b, Range::between(own.low >= 0 && range(b).low >= 0 ? 0 : -most, most));
}

Sum Integers::divide_up(const Sum& a, const Sum& b) {
  const Range x = range(a), y = range(b);
  if (x.low >= 0 && y.low >= 0 && Wide{x.high} + y.high <= Range{}.high) return divide(a.plus(b).plus({-1}), b);
  // Division rounds towards zero, which is already up unless what is left has the divisor's sign.
  const auto choose = [&](const Truth& truth, const Sum& yes, const Sum& no) {
    return !truth.known ? select(truth.predicate, yes, no) : *truth.known ? yes : no;
  };
  const Sum left = remainder(a, b), signed_left = choose(compare(Operator::less, b, {}), left.times(-1), left);
  return divide(a, b).plus(choose(compare(Operator::greater, signed_left, {}), {1}, {}));
}

Sum Integers::low_bits(const Sum& a, std::int64_t mask) {
  const Sum rest = mask < Range{}.high ? split(a, mask + 1).second : a;
  if (range(rest).within({0, mask})) return rest;
  return rest.terms.empty() ? Sum{rest.constant & mask} : binary("and", true, rest, {mask}, {0, mask});
}

std::optional<std::pair<Term, Sum>> Integers::word_and_rest(const Sum& sum) const {
  constexpr Range little{-(1 << 29), 1 << 29};
  if (range(sum).fits_word()) return std::nullopt;
  for (const Term& term : sum.terms) {
    const Sum rest = sum.plus({0, {term}}, -1);
    if ((term.factor == 1 || term.factor == -1) && code_.facts(term.id).range.fits_word() && range(rest).within(little))
      return std::pair(term, rest);
  }
  return std::nullopt;
}

// First the remainder that is never negative, which the word can be reduced for alone. Then C's sign.
std::optional<Sum> Integers::narrow_remainder(const Sum& a, std::int64_t divisor, Range result) {
  const auto parts = word_and_rest(a);
  if (!parts || divisor <= 0 || divisor > 1 << 28) return std::nullopt;
  Sum wrapped;
  if (is_power_of_two(divisor)) {
    wrapped = low_bits(a, divisor - 1);
  } else {
    const Sum small = parts->second.plus(remainder({0, {{parts->first.id}}}, {divisor}), parts->first.factor);
    const std::int64_t lift = compute(Operator::cdiv, std::max<std::int64_t>(-range(small).low, 0), divisor) * divisor;
    wrapped = remainder(small.plus({lift}), {divisor});
  }
  const auto choose = [&](const Truth& truth, const Sum& yes) {
    return !truth.known ? select(truth.predicate, yes, wrapped) : *truth.known ? yes : wrapped;
  };
  const Sum if_negative = choose(compare(Operator::not_equal, wrapped, {}), wrapped.plus({-divisor}));
  return gathered(choose(compare(Operator::less, a, {}), if_negative), result);
}

Sum Integers::remainder(const Sum& a, const Sum& b) {
  const Range own = range(a);
  const Wide most = std::max({-Wide{range(b).low}, Wide{range(b).high}, Wide{1}}) - 1;
  const Range result =
      Range::between(std::max(-most, std::min<Wide>(own.low, 0)), std::min(most, std::max<Wide>(own.high, 0)));
  const std::int64_t divisor = constant(b).value_or(0);
  if (const auto narrow = narrow_remainder(a, divisor, result)) return *narrow;
  if (divisor <= 0 || (own.low < 0 && !is_power_of_two(divisor))) return binary("rem", false, a, b, result);
  if (own.low >= 0 && is_power_of_two(divisor)) return low_bits(a, divisor - 1);
  const Sum rest = a.plus(divide(a, b), -divisor);
  return range(rest).within(result) ? rest : gathered(rest, result);
}

Sum Integers::shift(bool left, const Sum& a, const Sum& b) {
  const Range own = range(a), counts = range(b);
  if (const auto count = constant(b); left && count) return a.times(compute(Operator::shift_left, 1, *count));
  const Range by = counts.within({0, 62}) ? counts : Range{0, 63};
  const Range result =
      left ? by.high == 63 ? Range{} : product_range(own, {std::int64_t{1} << by.low, std::int64_t{1} << by.high})
           : Range{own.low >> (own.low < 0 ? by.low : by.high), own.high >> (own.high < 0 ? by.high : by.low)};
  if (result.low == result.high) return {result.low};
  const Range all = left ? result : own;
  const Width width = width_for(all);
  const std::string opcode = !left ? "shr." + type_for(all) : width == Width::word ? "shl.b32" : "shl.b64";
  return Sum::of(code_.compute(opcode, width, {sized(a, width), word(b)}, result));
}

Sum Integers::bitwise(Operator op, const Sum& a, const Sum& b) {
  if (constant(a)) return bitwise(op, b, a);
  const auto mask = constant(b);
  if (mask == 0) return op == Operator::bit_and ? b : a;
  if (op == Operator::bit_and && mask > 0 && std::has_single_bit(bits_of(*mask) + 1)) return low_bits(a, *mask);
  Range result = bit_hull(range(a).joined(range(b)));
  for (const Range& side : {range(a), range(b)})
    if (op == Operator::bit_and && side.low >= 0) result = {0, std::min(side.high, result.high)};
  return binary(op == Operator::bit_and ? "and" : op == Operator::bit_or ? "or" : "xor", true, a, b, result);
}

Sum Integers::extreme(bool least, const Sum& a, const Sum& b) {
  const Range x = range(a), y = range(b);
  if (x.high <= y.low) return least ? a : b;
  if (y.high <= x.low) return least ? b : a;
  const Range result = least ? Range{std::min(x.low, y.low), std::min(x.high, y.high)}
                             : Range{std::max(x.low, y.low), std::max(x.high, y.high)};
  // max(word + rest, b) is max(word, b - rest) + rest.
  for (const auto& [wide, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const auto parts = word_and_rest(*wide);
    if (!parts || !range(*other).fits_word()) continue;
    const Sum word{0, {parts->first}}, bound = other->plus(parts->second, -1);
    if (!range(word).joined(range(bound)).fits_word()) continue;
    const Sum chosen = extreme(least, word, bound).plus(parts->second);
    return result.fits_word() && !chosen.terms.empty() ? gathered(chosen, result) : chosen;
  }
  return binary(least ? "min" : "max", false, a, b, result);
}

// Every term holds a register until the sum is computed.
Sum Integers::shortened(const Sum& sum) {
  constexpr std::size_t most_terms = 12;
  return sum.terms.size() <= most_terms ? sum : gathered(sum, range(sum));
}

Sum Integers::gathered(const Sum& sum, Range known) {
  const Width width = width_for(known);
  return Sum::of(code_.compute(width == Width::word ? "mov.b32" : "mov.b64", width, {sized(sum, width)}, known));
}

Sum Integers::assumed(const Sum& sum, Range known) {
  if (sum.terms.empty() || range(sum).within(known) || !known.fits_word()) return sum;
  return Sum::of(code_.compute("mov.u32", Width::word, {word(sum)}, known));
}

Sum Integers::apply(Operator op, const Sum& a, const Sum& b) {
  if (constant(a) && constant(b)) return {compute(op, *constant(a), *constant(b))};
  switch (op) {
    case Operator::add: return shortened(a.plus(b));
    case Operator::subtract: return shortened(a.plus(b, -1));
    case Operator::negate: return a.times(-1);
    case Operator::bit_not: return Sum{-1}.plus(a, -1);
    case Operator::multiply: return multiply(a, b);
    case Operator::divide: return divide(a, b);
    case Operator::cdiv: return divide_up(a, b);
    case Operator::remainder: return remainder(a, b);
    case Operator::min:
    case Operator::max: return extreme(op == Operator::min, a, b);
    case Operator::abs: return extreme(false, a, a.times(-1));
    case Operator::shift_left:
    case Operator::shift_right: return shift(op == Operator::shift_left, a, b);
    case Operator::floor:
    case Operator::ceil: return a;
    default: return bitwise(op, a, b);
  }
}

Sum Integers::select(const Operand& predicate, const Sum& a, const Sum& b) {
  const Range result = range(a).joined(range(b));
  const Width width = width_for(result);
  return Sum::of(code_.compute(width == Width::word ? "selp.b32" : "selp.b64", width,
                               {sized(a, width), sized(b, width), predicate}, result));
}

Integers::Truth Integers::compare(Operator op, const Sum& a, const Sum& b) {
  const Range x = range(a), y = range(b);
  const bool may_wrap = Wide{x.low} - y.high < Range{}.low || Wide{x.high} - y.low > Range{}.high;
  if (const Range gap = range(a.plus(b, -1)); !may_wrap) {
    const bool at_low = launch::truth_of<std::int64_t>(op, gap.low, 0),
               at_high = launch::truth_of<std::int64_t>(op, gap.high, 0);
    const bool at_zero = launch::truth_of<std::int64_t>(op, std::clamp<std::int64_t>(0, gap.low, gap.high), 0);
    if (at_low == at_high && at_low == at_zero) return {at_low};
  }
  // With the constants on one side, the other needs no addition.
  if (b.terms.empty() && a.constant != 0 && x.fits_word() && y.fits_word() && Range{a.constant, a.constant}.fits_word())
    return compare(op, {0, a.terms}, {b.constant - a.constant});
  if (const auto parts = may_wrap || x.joined(y).fits_word() ? std::nullopt : word_and_rest(a.plus(b, -1))) {
    const Sum word{0, {{parts->first.id}}}, bound = parts->second.times(-parts->first.factor);
    if (range(word).joined(range(bound)).fits_word())
      return parts->first.factor == 1 ? compare(op, word, bound) : compare(op, bound, word);
  }
  constexpr const char* names[] = {"lt", "le", "gt", "ge", "eq", "ne"};
  const Range all = x.joined(y);
  const std::string opcode =
      std::string("setp.") + names[static_cast<int>(op) - static_cast<int>(Operator::less)] + "." + type_for(all);
  return {.predicate = code_.compute(opcode, Width::predicate, {sized(a, width_for(all)), sized(b, width_for(all))})};
}

}  // namespace warpcast::sketch
