#include "traces/exec/proof/affine.hpp"

#include <algorithm>
#include <map>

#include "traces/exec/ops/scalar_ops.hpp"
#include "traces/exec/ops/vector_ops.hpp"

namespace warpcast::exec {
namespace {

using Kind = SlopeRule::Kind;

constexpr Huge unbounded = Huge{1} << 100;

// a + factor * b, wrapping.
Slopes plus(Slopes a, const Slopes& b, Wide factor = 1) {
  for (unsigned axis = 0; axis < axis_count; ++axis)
    a[axis] = static_cast<std::int64_t>(static_cast<Wide>(a[axis]) + static_cast<Wide>(b[axis]) * factor);
  return a;
}

Slopes minus(const Slopes& a, const Slopes& b) { return plus(a, b, ~Wide{0}); }

// The value as a number of the type, which from then on does not wrap within the box.
Huge unwrapped(const Affine& value, Type type, Box& box) {
  const Huge origin = integer_of(value.base, type), count = Huge{1} << bits_of(type);
  const Huge low = is_signed(type) ? -count / 2 : 0;
  box.keep_within(origin, value.slopes, low, low + count - 1);
  return origin;
}

struct Division {
  Slopes quotient{}, remainder{};
};

// A step that the divisor does not divide may be taken only until it would change the quotient.
Division divided(Huge origin, const Slopes& slopes, Huge divisor, Box& box) {
  Division parts;
  for (unsigned axis = 0; axis < axis_count; ++axis) {
    if (slopes[axis] % divisor == 0)
      parts.quotient[axis] = static_cast<std::int64_t>(slopes[axis] / divisor);
    else
      parts.remainder[axis] = slopes[axis];
  }
  box.keep_within((origin % divisor + divisor) % divisor, parts.remainder, 0, divisor - 1);
  return parts;
}

// Each bit of the result is that of `if_clear` or of `if_set`, by the value's own. Runs of bits are treated as fields.
Slopes through_logic(const Affine& value, Wide if_clear, Wide if_set, unsigned bits, Box& box) {
  const auto effect = [&](unsigned bit) { return (if_set >> bit & 1) - (if_clear >> bit & 1); };
  Slopes result{}, rest = value.slopes;
  for (unsigned first = 0, end = 1; first < bits; first = end++) {
    while (end < bits && effect(end) == effect(first)) ++end;
    const Division parts =
        end == bits ? Division{{}, rest} : divided(value.base >> first, rest, Huge{1} << (end - first), box);
    result = plus(result, parts.remainder, effect(first) << first);
    rest = parts.quotient;
  }
  return result;
}

Slopes after_logic(SlopeRule rule, const AffineInputs& in, Box& box) {
  static const LaneFunction lookup = integer_op("lop3")->function;
  const auto moving = static_cast<std::size_t>(std::ranges::find_if(in, &Affine::moves) - in.begin());
  for (std::size_t n = moving + 1; n < in.size(); ++n) box.pin(in[n].slopes);
  if (moving == in.size()) return {};
  const auto with = [&](Wide bits) {
    Inputs own = {in[0].base, in[1].base, in[2].base, in[3].base};
    own[moving] = bits;
    return rule.kind == Kind::bit_and   ? own[0] & own[1]
           : rule.kind == Kind::bit_or  ? own[0] | own[1]
           : rule.kind == Kind::bit_xor ? own[0] ^ own[1]
                                        : lookup(own, {});
  };
  return through_logic(in[moving], with(0), with(~Wide{0}), bits_of(rule.type), box);
}

// Whether the first input is the less, all over the box.
bool stays_less(Type type, const AffineInputs& in, Box& box) {
  const Huge difference = unwrapped(in[0], type, box) - unwrapped(in[1], type, box);
  const bool less = difference < 0;
  box.keep_within(difference, minus(in[0].slopes, in[1].slopes), less ? -unbounded : 0, less ? -1 : unbounded);
  return less;
}

void keep_equality(Type type, const AffineInputs& in, Box& box) {
  const Wide most = low_bits(bits_of(type)), difference = (in[0].base - in[1].base) & most;
  box.keep_within(difference, minus(in[0].slopes, in[1].slopes), difference == 0 ? 0 : 1, difference == 0 ? 0 : most);
}

Slopes after_product(SlopeRule rule, const AffineInputs& in, Box& box) {
  if (in[0].moves()) box.pin(in[1].slopes);
  const auto factor = [&](const Affine& value) {
    return rule.kind == Kind::multiply ? value.base : static_cast<Wide>(unwrapped(value, rule.type, box));
  };
  return plus(plus(in[2].slopes, in[0].slopes, factor(in[1])), in[1].slopes, factor(in[0]));
}

Slopes after_division(SlopeRule rule, const AffineInputs& in, Box& box) {
  box.pin(in[1].slopes);
  const Huge origin = unwrapped(in[0], rule.type, box);
  const bool shifts = rule.kind == Kind::shift_right;
  const Huge divisor = shifts ? Huge{1} << std::min<Word>(static_cast<Word>(in[1].base), bits_of(rule.type))
                              : integer_of(in[1].base, rule.type);
  if (!shifts && (origin < 0 || divisor <= 0)) {
    box.pin(in[0].slopes);
    return {};
  }
  if (!shifts) box.keep_within(origin, in[0].slopes, 0, unbounded);
  const Division parts = divided(origin, in[0].slopes, divisor, box);
  return rule.kind == Kind::remainder ? parts.remainder : parts.quotient;
}

Slopes after_carry(Type type, const AffineInputs& in, Box& box) {
  const Type plain = bits_of(type) == 64 ? Type::u64 : Type::u32;
  box.pin(in[2].slopes);
  const Huge sum = unwrapped(in[0], plain, box) + unwrapped(in[1], plain, box) + (in[2].base & 1);
  return divided(sum, plus(in[0].slopes, in[1].slopes), Huge{1} << bits_of(plain), box).quotient;
}

std::map<Handler, SlopeRule> vector_rules() {
  constexpr std::pair<VectorOp, Kind> kinds[] = {{VectorOp::move, Kind::move},
                                                 {VectorOp::low_half, Kind::move},
                                                 {VectorOp::widen, Kind::widen},
                                                 {VectorOp::add, Kind::add},
                                                 {VectorOp::subtract, Kind::subtract},
                                                 {VectorOp::multiply, Kind::multiply},
                                                 {VectorOp::multiply_add, Kind::multiply},
                                                 {VectorOp::multiply_wide, Kind::multiply_wide},
                                                 {VectorOp::multiply_add_wide, Kind::multiply_wide},
                                                 {VectorOp::shift_left, Kind::shift_left},
                                                 {VectorOp::shift_right, Kind::shift_right},
                                                 {VectorOp::high_half, Kind::high_half},
                                                 {VectorOp::join_halves, Kind::join_halves},
                                                 {VectorOp::divide, Kind::divide},
                                                 {VectorOp::remainder, Kind::remainder},
                                                 {VectorOp::bit_and, Kind::bit_and},
                                                 {VectorOp::bit_or, Kind::bit_or},
                                                 {VectorOp::bit_xor, Kind::bit_xor},
                                                 {VectorOp::equal, Kind::equal},
                                                 {VectorOp::less, Kind::less},
                                                 {VectorOp::minimum, Kind::minimum},
                                                 {VectorOp::maximum, Kind::maximum},
                                                 {VectorOp::select, Kind::select}};
  std::map<Handler, SlopeRule> rules;
  for (const Type type : {Type::u32, Type::s32, Type::u64, Type::s64})
    for (const auto& [op, kind] : kinds)
      rules.try_emplace(vector_code(op, type, Isa::portable).run, SlopeRule{kind, type});
  return rules;
}

}  // namespace

void Box::pin(const Slopes& slopes) {
  for (unsigned axis = 0; axis < axis_count; ++axis)
    if (slopes[axis] != 0) last[axis] = 0;
}

void Box::keep_within(Huge origin, const Slopes& slopes, Huge low, Huge high) {
  Huge above = high - origin, below = origin - low;
  for (unsigned axis = 0; axis < axis_count; ++axis) {
    if (slopes[axis] == 0) continue;
    Huge& room = slopes[axis] > 0 ? above : below;
    const Huge step = slopes[axis] > 0 ? Huge{slopes[axis]} : -Huge{slopes[axis]};
    if (step * last[axis] > room) last[axis] = static_cast<std::uint64_t>(std::max<Huge>(room, 0) / step);
    room -= step * last[axis];
  }
}

SlopeRule slope_rule_of(const MicroOp& op) {
  static const std::map<Handler, SlopeRule> rules = vector_rules();
  if (const auto found = rules.find(op.run); found != rules.end()) return found->second;
  if (op.run != apply_function || op.mode.pairs) return {};
  if (op.function == integer_op("lop3")->function) return {Kind::three_way_logic};
  if (op.function == integer_op(":carry")->function && bits_of(op.mode.type) >= 32) return {Kind::carry, op.mode.type};
  return {};
}

Slopes slopes_after(SlopeRule rule, const AffineInputs& in, Box& box) {
  const auto& [a, b, c, d] = in;
  switch (rule.kind) {
    case Kind::move: return a.slopes;
    case Kind::widen: unwrapped(a, rule.type, box); return a.slopes;
    case Kind::add: return plus(a.slopes, b.slopes);
    case Kind::subtract: return minus(a.slopes, b.slopes);
    case Kind::multiply:
    case Kind::multiply_wide: return after_product(rule, in, box);
    case Kind::shift_left:
      box.pin(b.slopes);
      return static_cast<Word>(b.base) < bits_of(rule.type) ? plus({}, a.slopes, Wide{1} << (b.base & 63)) : Slopes{};
    case Kind::shift_right:
    case Kind::divide:
    case Kind::remainder: return after_division(rule, in, box);
    case Kind::high_half: return divided(a.base, a.slopes, Huge{1} << 32, box).quotient;
    case Kind::join_halves: unwrapped(a, Type::u32, box); return plus(a.slopes, b.slopes, Wide{1} << 32);
    case Kind::bit_and:
    case Kind::bit_or:
    case Kind::bit_xor:
    case Kind::three_way_logic: return after_logic(rule, in, box);
    case Kind::carry: return after_carry(rule.type, in, box);
    case Kind::equal: keep_equality(rule.type, in, box); return {};
    case Kind::less: stays_less(rule.type, in, box); return {};
    case Kind::minimum:
    case Kind::maximum: return stays_less(rule.type, in, box) == (rule.kind == Kind::minimum) ? a.slopes : b.slopes;
    case Kind::select: return c.base != 0 ? a.slopes : b.slopes;
    case Kind::opaque: break;
  }
  for (const Affine& input : in) box.pin(input.slopes);
  return {};
}

}  // namespace warpcast::exec
