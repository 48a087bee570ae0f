#include "traces/exec/machine/terms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using Kind = Term::Kind;
using enum VectorOp;

Wide all_ones(Width width) { return low_bits(width == Width::predicate ? 1 : width == Width::wide ? 64 : 32); }

bool commutes(VectorOp op) {
  return op == add || op == multiply || op == multiply_add || op == multiply_wide || op == multiply_add_wide ||
         op == bit_and || op == bit_or || op == bit_xor;
}

std::optional<Wide> computed(VectorOp op, Type type, const Inputs& in) {
  const Huge a = integer_of(in[0], type), b = integer_of(in[1], type);
  const Wide count = std::min<Wide>(in[1], 64), product = extended(in[0], type) * extended(in[1], type);
  switch (op) {
    case add: return in[0] + in[1];
    case subtract: return in[0] - in[1];
    case multiply:
    case multiply_wide: return product;
    case multiply_add:
    case multiply_add_wide: return product + in[2];
    case multiply_high: return product >> 32;
    case bit_and: return in[0] & in[1];
    case bit_or: return in[0] | in[1];
    case bit_xor: return in[0] ^ in[1];
    case shift_left: return count == 64 ? 0 : in[0] << count;
    case shift_right: return static_cast<Wide>(a >> count);
    case equal: return a == b;
    case less: return a < b;
    case widen: return static_cast<Wide>(a);
    case low_half: return in[0];
    case high_half: return in[0] >> 32;
    case join_halves: return in[0] | in[1] << 32;
    default: return std::nullopt;
  }
}

// The cheapest way to make each truth table of three inputs from two others.
struct Recipe {
  VectorOp op = move;
  std::uint8_t left = 0, right = 0, cost = 0xFF;
};
constexpr std::array<std::uint8_t, 3> input_tables = {0xF0, 0xCC, 0xAA};

std::array<Recipe, 256> find_recipes() {
  std::array<Recipe, 256> recipes{};
  std::vector<std::vector<std::uint8_t>> by_cost = {{0x00, 0xFF, 0xF0, 0xCC, 0xAA}};
  for (const std::uint8_t table : by_cost[0]) recipes[table].cost = 0;
  for (std::uint8_t cost = 1; !by_cost.back().empty(); ++cost) {
    std::vector<std::uint8_t> found;
    for (unsigned first = 0; first < cost; ++first)
      for (const std::uint8_t left : by_cost[first])
        for (const std::uint8_t right : by_cost[cost - 1 - first])
          for (const VectorOp op : {bit_and, bit_or, bit_xor}) {
            const auto table = static_cast<std::uint8_t>(computed(op, Type::u32, {left, right}).value_or(0));
            if (recipes[table].cost <= cost) continue;
            recipes[table] = {op, left, right, cost};
            found.push_back(table);
          }
    by_cost.push_back(std::move(found));
  }
  return recipes;
}

Id cooked(Terms& terms, std::uint8_t table, const std::array<Id, 3>& inputs) {
  static const std::array<Recipe, 256> recipes = find_recipes();
  for (unsigned n = 0; n < 3; ++n)
    if (table == input_tables[n]) return inputs[n];
  const Recipe& recipe = recipes[table];
  if (recipe.cost == 0) return terms.constant(table == 0 ? 0 : ~Wide{0}, terms[inputs[0]].width);
  const Id left = cooked(terms, recipe.left, inputs);
  return terms.apply(recipe.op, left, cooked(terms, recipe.right, inputs));
}

}  // namespace

std::size_t Terms::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), sizeof key});
}

Terms::Terms() { constant(0); }

std::optional<Wide> Terms::value_of(Id id) const {
  return id != none && terms_[id].kind == Kind::constant ? std::optional(terms_[id].immediate) : std::nullopt;
}

bool Terms::equals(Id id, Wide value) const {
  return id != none && value_of(id) == (value & all_ones(terms_[id].width)) && terms_[id].origins == 0;
}

Type Terms::type_of(Id id) const {
  const Width width = terms_[id].width;
  return width == Width::predicate ? Type::pred : width == Width::wide ? Type::u64 : Type::u32;
}

// What the executor computes once, for a launch, a thread or a block, is shared by the whole kernel. The rest is shared
// only within its basic block, so that no value lives longer than its register did.
Id Terms::intern(Term term) {
  for (const Id input : term.in) term.varies |= input == none ? 0 : terms_[input].varies;
  term.block = term.varies == warp_bank ? block : 0;
  Key key{static_cast<Wide>(term.kind) | static_cast<Wide>(term.width) << 8 | static_cast<Wide>(term.op) << 16 |
              Wide{term.block} << 32,
          reinterpret_cast<std::uintptr_t>(term.function), term.immediate, term.origins};
  static_assert(sizeof term.mode <= 2 * sizeof(Wide));
  std::memcpy(&key[4], term.in.data(), sizeof term.in);
  std::memcpy(&key[6], &term.mode, sizeof term.mode);
  const auto [found, added] = known_.try_emplace(key, size());
  if (added) terms_.push_back(term);
  return found->second;
}

Id Terms::constant(Wide value, Width width, Origins origins) {
  return intern(
      {.width = width, .immediate = value & all_ones(width), .origins = width == Width::predicate ? 0 : origins});
}

Id Terms::parameter(Word offset, Width width) {
  return intern({.kind = Kind::parameter, .width = width, .immediate = offset});
}

Id Terms::bank_word(Word offset) { return intern({.kind = Kind::bank_word, .immediate = offset}); }

Id Terms::special(Special which, std::uint8_t varies, Wide immediate) {
  return intern({.kind = Kind::special,
                 .mode = {.variant = static_cast<std::uint8_t>(which)},
                 .immediate = immediate,
                 .origins = which == Special::workspace ? origin::of(origin::workspace) : 0,
                 .varies = varies});
}

Id Terms::fresh(Kind kind, Width width, Wide immediate) {
  terms_.push_back({.kind = kind, .width = width, .immediate = immediate, .block = block, .varies = warp_bank});
  return size() - 1;
}

Id Terms::folded(const Term& term) {
  Inputs values{};
  Origins origins = 0;
  for (std::size_t n = 0; n < term.in.size() && term.in[n] != none; ++n) {
    if (terms_[term.in[n]].kind != Kind::constant) return none;
    values[n] = terms_[term.in[n]].immediate;
    origins |= terms_[term.in[n]].origins;
  }
  const std::optional<Wide> value = term.kind == Kind::function ? evaluate(term.function, values, term.mode)
                                    : is_float(term.mode.type)  ? std::nullopt
                                                                : computed(term.op, term.mode.type, values);
  return value ? constant(*value, term.width, origins) : none;
}

Id Terms::function(LaneFunction compute, const Mode& mode, Width result, std::initializer_list<Id> inputs) {
  Term term{.kind = Kind::function, .width = result, .mode = mode, .function = compute};
  std::ranges::copy(inputs, term.in.begin());
  const Id value = folded(term);
  return value != none ? value : intern(term);
}

Id Terms::vector(VectorOp op, Type type, Id a, Id b, Id c) {
  if (commutes(op) && value_of(a)) std::swap(a, b);
  const Term term{
      .kind = Kind::vector, .width = result_width(op, type), .op = op, .mode = {.type = type}, .in = {a, b, c, none}};
  Id value = folded(term);
  if (value == none && !is_float(type)) value = simplified(term);
  return value != none ? value : intern(term);
}

Id Terms::with(VectorOp op, Id a, Wide number) {
  return apply(op, a, constant(number, op == shift_left || op == shift_right ? Width::word : terms_[a].width));
}

Id Terms::inverse(Id a) { return with(bit_xor, a, ~Wide{0}); }

Id Terms::simplified(const Term& term) {
  if (term.op == bit_and || term.op == bit_or || term.op == bit_xor) return simplified_logic(term);
  return term.op == VectorOp::select || term.op == equal ? simplified_choice(term) : simplified_arithmetic(term);
}

Id Terms::simplified_arithmetic(const Term& term) {
  const auto [a, b, c, unused] = term.in;
  const Term& first = terms_[a];
  const Wide number = b != none && terms_[b].origins == 0 ? value_of(b).value_or(3) : 3;
  switch (term.op) {
    case add:
      if (terms_[b].is(multiply_wide))
        return vector(multiply_add_wide, terms_[b].mode.type, terms_[b].in[0], terms_[b].in[1], a);
      if (first.is(multiply_wide)) return vector(multiply_add_wide, first.mode.type, first.in[0], first.in[1], b);
      [[fallthrough]];
    case subtract:
    case shift_right: return number == 0 ? a : none;
    case shift_left:
      if (first.is(widen) && value_of(b) && terms_[b].immediate > 0 && terms_[b].immediate < 31)
        return vector(multiply_wide, first.mode.type, first.in[0], constant(Wide{1} << terms_[b].immediate));
      return number == 0 || equals(a, 0) ? a : none;
    case multiply:
      return number == 0 ? b : std::has_single_bit(number) ? with(shift_left, a, std::countr_zero(number)) : none;
    case multiply_add:
      if (number <= 1 || equals(c, 0) || value_of(a)) return apply(add, apply(multiply, a, b), c);
      return none;
    case multiply_wide:
      return number == 0 ? constant(0, Width::wide) : number == 1 ? vector(widen, term.mode.type, a) : none;
    default: return none;
  }
}

Id Terms::simplified_logic(const Term& term) {
  const Id a = term.in[0], b = term.in[1];
  if (equals(b, 0)) return term.op == bit_and ? b : a;
  if (term.op != bit_xor) return a == b ? a : !equals(b, ~Wide{0}) ? none : term.op == bit_and ? a : b;
  return terms_[a].is(bit_xor) && terms_[a].in[1] == b ? terms_[a].in[0] : none;
}

Id Terms::simplified_choice(const Term& term) {
  const auto [a, b, which, unused] = term.in;
  if (term.op == equal) {
    // A predicate that was kept in a register.
    const Term& kept = terms_[a];
    const bool is_flag = kept.is(VectorOp::select) && equals(kept.in[1], 0) && value_of(kept.in[0]).value_or(0) != 0;
    return is_flag && equals(b, 0) ? inverse(kept.in[2]) : is_flag && b == kept.in[0] ? kept.in[2] : none;
  }
  if (const std::optional<Wide> known = value_of(which); known || a == b) return known == 0U ? b : a;
  if (const Fact plain = fact(which); !plain.holds) return select(plain.term, b, a);
  if (term.width != Width::predicate) return none;
  if (value_of(a)) return equals(a, 1) ? apply(bit_or, which, b) : apply(bit_and, inverse(which), b);
  if (value_of(b)) return equals(b, 0) ? apply(bit_and, which, a) : apply(bit_or, inverse(which), a);
  return none;
}

Id Terms::look_up(std::uint8_t table, std::array<Id, 3> inputs) {
  std::array<std::uint8_t, 3> columns = input_tables;
  for (unsigned n = 0; n < 3; ++n) {
    columns[n] = columns[static_cast<std::size_t>(std::ranges::find(inputs, inputs[n]) - inputs.begin())];
    if (equals(inputs[n], 0) || equals(inputs[n], ~Wide{0})) columns[n] = equals(inputs[n], 0) ? 0 : 0xFF;
  }
  const Wide reduced = integer_op("lop3")->function({columns[0], columns[1], columns[2], table}, {});
  return cooked(*this, static_cast<std::uint8_t>(reduced), inputs);
}

Id Terms::compare(unsigned outcomes, const Mode& mode, Id a, Id b) {
  const Type type = mode.type;
  const unsigned possible = below | same | above | (is_float(type) ? unordered : 0);
  if ((outcomes & possible) == 0 || (outcomes & possible) == possible) return truth((outcomes & possible) != 0);
  for (const bool flip : {false, true}) {
    if (mode.flush || (is_float(type) && type != Type::f32)) break;
    const unsigned wanted = possible & (flip ? ~outcomes : outcomes);
    const bool swaps = (wanted & above) != 0,
               or_same = is_float(type) && (wanted == (below | same) || wanted == (above | same));
    if (wanted != same && wanted != below && wanted != above && !or_same) continue;
    const Id result = vector(wanted == same ? equal : or_same ? less_equal : less, type, swaps ? b : a, swaps ? a : b);
    return flip ? inverse(result) : result;
  }
  return function(compare_numbers, {.type = type, .variant = static_cast<std::uint8_t>(outcomes), .flush = mode.flush},
                  Width::predicate, {a, b});
}

Fact Terms::fact(Id predicate, bool holds) const {
  const Term& term = terms_[predicate];
  return term.is(bit_xor) && equals(term.in[1], 1) ? Fact{term.in[0], !holds} : Fact{predicate, holds};
}

std::optional<bool> Terms::decided(Id predicate, Fact known, unsigned depth) const {
  if (known.term == predicate) return known.holds;
  const Term& term = terms_[known.term];
  if (depth == 0 || !term.is(known.holds ? bit_and : bit_or)) return std::nullopt;
  const std::optional<bool> first = decided(predicate, fact(term.in[0], known.holds), depth - 1);
  return first ? first : decided(predicate, fact(term.in[1], known.holds), depth - 1);
}

Id Terms::given(Id value, std::span<const Fact> facts) const {
  constexpr unsigned deepest = 3;
  while (value != none && terms_[value].is(VectorOp::select)) {
    std::optional<bool> which;
    for (std::size_t n = facts.size(); n-- > 0 && !which;) which = decided(terms_[value].in[2], facts[n], deepest);
    if (!which) break;
    value = terms_[value].in[*which ? 0 : 1];
  }
  return value;
}

}  // namespace warpcast::exec::machine
