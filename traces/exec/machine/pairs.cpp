// The hardware works on 64-bit numbers in halves. Putting them together again keeps an address one operation on a line.
#include <algorithm>
#include <utility>

#include "traces/exec/machine/terms.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using Kind = Term::Kind;
using enum VectorOp;

// Mode::variant of a carry: a bit for each negated addend, and these.
constexpr std::uint8_t second_carry = 8, has_twin = 16;

Wide carry_out(const Inputs& in, const Mode& mode) {
  Wide total = in[3];
  for (unsigned n = 0; n < 3; ++n) total += (mode.variant >> n & 1) != 0 ? (Wide{1} << 32) - in[n] : in[n];
  return total >> 32 > ((mode.variant & second_carry) != 0 ? 1 : 0);
}

}  // namespace

void Terms::remember(Id low, Id high, Id wide) {
  pairs_.try_emplace({low, high}, wide);
  // Halves that are computed elsewhere would not be there for all who use the whole.
  if (std::max(terms_[low].block, terms_[high].block) == terms_[wide].block && terms_[wide].varies == warp_bank)
    halves_.try_emplace(wide, low, high);
}

Id Terms::low(Id wide) {
  const Term& term = terms_[wide];
  if (term.kind == Kind::parameter) return parameter(static_cast<Word>(term.immediate), Width::word);
  if (term.is(widen) || term.is(join_halves) || term.kind == Kind::phi) return term.in[0];
  const auto known = halves_.find(wide);
  return known != halves_.end() ? known->second.first : vector(low_half, Type::u64, wide);
}

Id Terms::high(Id wide) {
  const Term& term = terms_[wide];
  if (term.kind == Kind::parameter) return parameter(static_cast<Word>(term.immediate + 4), Width::word);
  if (term.is(join_halves) || term.kind == Kind::phi) return term.in[1];
  if (!term.is(widen)) return vector(high_half, Type::u64, wide);
  return is_signed(term.mode.type) ? vector(shift_right, Type::s32, term.in[0], constant(31)) : constant(0);
}

// How sure it is that the two are one number.
int Terms::affinity(Id low, Id high) const {
  const Term &a = terms_[low], &b = terms_[high];
  const auto known = pairs_.find({low, high});
  if (known != pairs_.end() && !terms_[known->second].is(join_halves) && !equals(high, 0)) return 4;
  if (a.kind == Kind::parameter && b.kind == Kind::parameter && a.immediate + 4 == b.immediate) return 4;
  if ((a.is(low_half) && b.is(high_half) && a.in[0] == b.in[0]) || (b.is(shift_right) && b.in[0] == low)) return 4;
  if (a.kind == Kind::phi && b.kind == Kind::phi && a.block == b.block) return a.immediate + 1 == b.immediate ? 4 : 3;
  if (equals(low, 0) || a.kind == Kind::constant)
    return b.kind != Kind::constant ? 0 : equals(low, 0) == equals(high, 0) ? 3 : 2;
  return equals(high, 0) || (a.kind == b.kind && a.op == b.op) ? 2 : 1;
}

Id Terms::fused(Id low, Id high) {
  constexpr unsigned deepest = 32;
  const Term &a = terms_[low], &b = terms_[high];
  if (a.kind == Kind::parameter && b.kind == Kind::parameter && a.immediate + 4 == b.immediate)
    return parameter(static_cast<Word>(a.immediate), Width::wide);
  if (a.is(low_half) && b.is(high_half) && a.in[0] == b.in[0]) return a.in[0];
  if (equals(high, 0)) return vector(widen, Type::u32, low);
  if (b.is(shift_right) && b.mode.type == Type::s32 && b.in[0] == low && equals(b.in[1], 31))
    return vector(widen, Type::s32, low);
  if (a.kind == Kind::phi && b.kind == Kind::phi && a.block == b.block) {
    const Id phi = fresh(Kind::phi, Width::wide);
    terms_[phi].in = {low, high, none, none};
    return phi;
  }
  if (a.is(low_half) && b.is(shift_right)) {
    const Term& whole = terms_[a.in[0]];
    if (whole.is(shift_right) && whole.in[1] == b.in[1] && is_signed(whole.mode.type) == is_signed(b.mode.type) &&
        this->high(whole.in[0]) == b.in[0])
      return a.in[0];
  }
  if (a.is(VectorOp::select) && b.is(VectorOp::select) && a.in[2] == b.in[2] && pairing_depth_ < deepest) {
    const Id yes = pair(a.in[0], b.in[0]);
    return select(a.in[2], yes, pair(a.in[1], b.in[1]));
  }
  return vector(join_halves, Type::u64, low, high);
}

// Blocks are in reverse post-order, so the later of the halves' blocks has both.
Id Terms::pair(Id low, Id high) {
  if (const auto known = pairs_.find({low, high}); known != pairs_.end()) return known->second;
  const std::uint32_t asking = std::exchange(block, std::max(terms_[low].block, terms_[high].block));
  ++pairing_depth_;
  const Id wide = fused(low, high);
  --pairing_depth_;
  block = asking;
  return pairs_[{low, high}] = wide;
}

std::vector<Id>& Terms::incoming(Id phi) {
  const auto [found, added] = incoming_.try_emplace(phi);
  std::vector<Id>& own = found->second;
  if (!added || terms_[phi].width != Width::wide) return own;
  const std::vector<Id>&lows = incoming(terms_[phi].in[0]), &highs = incoming(terms_[phi].in[1]);
  const auto or_zero = [&](Id half) { return half == none ? constant(0) : half; };
  for (std::size_t n = 0; n < lows.size(); ++n)
    own.push_back(lows[n] == none && highs[n] == none ? none : pair(or_zero(lows[n]), or_zero(highs[n])));
  return own;
}

// What varies least is added first, so that it can be computed once.
Id Terms::sum(Addends addends) {
  std::ranges::stable_sort(addends, {}, [&](const Addend& addend) {
    const Term& term = terms_[addend.value];
    return term.varies == warp_bank ? 2 + addend.negated : term.varies != launch_bank;
  });
  Id total = constant(0, terms_[addends[0].value].width);
  for (const Addend& addend : addends) total = apply(addend.negated ? subtract : add, total, addend.value);
  return total;
}

std::array<Id, 2> Terms::carries(const Addends& addends, Id incoming, bool both) {
  unsigned variant = both ? has_twin : 0;
  for (unsigned n = 0; n < 3; ++n) variant |= addends[n].negated ? 1U << n : 0;
  const auto carry = [&](unsigned which) {
    return function(carry_out, {.variant = static_cast<std::uint8_t>(variant | which)}, Width::predicate,
                    {addends[0].value, addends[1].value, addends[2].value, incoming});
  };
  const Id first = carry(0);
  return {first, both ? carry(second_carry) : truth(false)};
}

// Any way to match the lower halves with the upper ones gives the same sum.
Id Terms::wide_sum(const Term& carry, std::array<Id, 3> highs) {
  const auto negated = [&](unsigned n) { return (carry.mode.variant >> n & 1) != 0; };
  const auto partner = [&](unsigned n, Id half) { return negated(n) ? inverse(half) : half; };
  std::ranges::sort(highs);
  std::array<Id, 3> best = highs;
  int most = -1;
  do {
    int score = 0;
    for (unsigned n = 0; n < 3; ++n) score += affinity(carry.in[n], partner(n, highs[n]));
    if (score > most) best = highs;
    most = std::max(most, score);
  } while (std::ranges::next_permutation(highs).found);
  Addends lows, wides;
  for (unsigned n = 0; n < 3; ++n) {
    lows[n] = {carry.in[n], negated(n)};
    wides[n] = {pair(carry.in[n], partner(n, best[n])), negated(n)};
  }
  const Id wide = sum(wides), upper = high(wide);
  remember(sum(lows), upper, wide);
  return upper;
}

Id Terms::upper_sum(std::array<Id, 3> highs, Id first, Id second) {
  if (second < first ? !equals(second, 0) : equals(first, 0)) std::swap(first, second);
  const Term& carry = terms_[first];
  const bool lowest = carry.function == carry_out && equals(carry.in[3], 0);
  const bool twins = lowest && terms_[second].function == carry_out && terms_[second].in == carry.in &&
                     (terms_[second].mode.variant ^ carry.mode.variant) == second_carry;
  const Id upper = twins || (lowest && (carry.mode.variant & has_twin) == 0)
                       ? wide_sum(carry, highs)
                       : apply(add, sum({Addend{highs[0]}, {highs[1]}, {highs[2]}}), bit(first));
  if (twins || equals(second, 0)) return upper;
  return upper_sum({upper, constant(0), constant(0)}, second, truth(false));
}

Id Terms::upper_shifted_left(Id low, Id high, Id count) {
  if (const Wide fixed = value_of(count).value_or(0); fixed != 0 && fixed < 32 && equals(high, 0)) {
    // This is also how a word is shifted right.
    const Id upper = with(shift_right, low, 32 - fixed);
    pairs_.try_emplace({apply(shift_left, low, count), upper}, apply(shift_left, pair(low, high), count));
    return upper;
  }
  const Id wide = apply(shift_left, pair(low, high), count), upper = this->high(wide);
  remember(apply(shift_left, low, count), upper, wide);
  return upper;
}

Id Terms::upper_compare(unsigned outcomes, Type type, Id a, Id b, Id lower) {
  const bool flips = (outcomes & same) != 0 ? outcomes != same : outcomes == (below | above);
  const unsigned plain = (flips ? ~outcomes : outcomes) & (below | same | above);
  const Fact low_fact = fact(lower);
  const Term& test = terms_[low_fact.term];
  const bool continues = plain == same
                             ? test.is(equal)
                             : (plain == below || plain == above) && test.is(less) && test.mode.type == Type::u32;
  if (!continues || low_fact.holds == flips || is_float(test.mode.type) || terms_[test.in[0]].width != Width::word)
    return select(apply(equal, a, b), lower, compare(outcomes, {.type = type}, a, b));
  if (plain == above) std::swap(a, b);
  const Id left = pair(test.in[0], a);
  const Id result = vector(test.op, is_signed(type) ? Type::s64 : Type::u64, left, pair(test.in[1], b));
  return flips ? inverse(result) : result;
}

}  // namespace warpcast::exec::machine
