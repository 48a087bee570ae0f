// Variables where control flow joins: after a branch, and at the top of a loop.
#include <algorithm>
#include <utility>

#include "traces/sketch/compiler.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

using NumberKind = Number::Kind;

Width width_of(const Holder& holder) {
  return (holder.kind == NumberKind::integer ? holder.range.fits_word() : holder.kind == NumberKind::single)
             ? Width::word
             : Width::wide;
}

std::string move_opcode(const Holder& holder) {
  return text_of("mov.{}{}", holder.kind == NumberKind::integer ? 'b' : 'f', width_of(holder) == Width::word ? 32 : 64);
}

bool same_value(const Numbers& a, const Numbers& b) {
  return std::ranges::equal(a.lanes, b.lanes, [](const Number& x, const Number& y) {
    return x.kind == y.kind && x.sum.constant == y.sum.constant && x.sum.terms == y.sum.terms &&
           x.literal == y.literal && x.operand.text == y.operand.text;
  });
}

}  // namespace

Holder Compiler::holder_for(const Numbers& value) {
  Holder holder{.range = {Range{}.high, Range{}.low}};
  widen(holder, value);
  return holder;
}

bool Compiler::widen(Holder& holder, const Numbers& value) {
  const Holder before = holder;
  holder.lanes = std::max(holder.lanes, value.lanes.size());
  for (const Number& number : value.lanes) {
    if (number.is_real()) holder.kind = std::max({holder.kind, number.kind, NumberKind::single});
    holder.range = holder.range.joined(number.kind == NumberKind::integer ? integers_.range(number.sum) : Range{0, 1});
    for (const Term& term : number.sum.terms) holder.loaded = holder.loaded || code_.facts(term.id).loaded;
    if (number.operand.id != no_register) holder.loaded = holder.loaded || code_.facts(number.operand.id).loaded;
  }
  return holder.lanes != before.lanes || holder.kind != before.kind ||
         (holder.kind == NumberKind::integer && !holder.range.within(before.range));
}

void Compiler::allocate(Holder& holder) {
  holder.registers.clear();
  while (holder.registers.size() < holder.lanes) {
    holder.registers.push_back(code_.fresh(width_of(holder), holder.range));
    Facts& facts = code_.facts(holder.registers.back().id);
    facts.loops = code_.open_loops();
    facts.per_thread = facts.unforeseen = true;
    facts.loaded = holder.loaded;
  }
}

// All at once, for one variable's new value may be another's old one.
void Compiler::move_into(const std::vector<Holder>& holders, const std::vector<Numbers>& values) {
  struct Move {
    std::string opcode;
    Operand to, from;
  };
  std::set<RegisterId> overwritten;
  for (const Holder& holder : holders)
    for (const Operand& target : holder.registers) overwritten.insert(target.id);
  std::vector<Move> moves;
  for (std::size_t i = 0; i < holders.size(); ++i) {
    const Holder& holder = holders[i];
    for (std::size_t lane = 0; lane < holder.lanes; ++lane) {
      const Number& number = values[i].lanes[lane % values[i].lanes.size()];
      Operand from = holder.kind == NumberKind::integer ? integers_.sized(arithmetic_.integer(number), width_of(holder))
                                                        : arithmetic_.real(number, holder.kind);
      if (from.id == holder.registers[lane].id) continue;
      if (overwritten.contains(from.id)) {
        const Operand old = std::exchange(from, code_.fresh(width_of(holder)));
        code_.assign(move_opcode(holder), from, {old});
      }
      moves.push_back({move_opcode(holder), holder.registers[lane], from});
    }
  }
  for (const Move& move : moves) code_.assign(move.opcode, move.to, {move.from});
}

Numbers Compiler::held_by(const Holder& holder) {
  Numbers value;
  for (const Operand& own : holder.registers) {
    if (holder.kind != NumberKind::integer) {
      value.lanes.push_back(real_number(own, holder.kind));
    } else {
      value.lanes.push_back(Number::of(holder.range.low == holder.range.high ? Sum{holder.range.low} : Sum::of(own)));
    }
  }
  return value;
}

// The loads behind a variable are kept only if the variable is.
void Compiler::watch(const Holder& holder) {
  for (const Operand& own : holder.registers) {
    Facts& facts = code_.facts(own.id);
    facts.frame = code_.depth();
    facts.loops = code_.open_loops();
    facts.loaded = holder.loaded;
    if (holder.loaded) keeper_.watch(facts.width == Width::word ? own : arithmetic_.halves(own)[0]);
  }
}

std::vector<Numbers> Compiler::branch(const Operand& predicate, const Arm& first, const Arm& second) {
  // Each arm's frame is set aside until both are known, since the joined types decide how each must end.
  std::vector<Numbers> values[2];
  Code::Frame frames[2];
  Keeper::Body kept[2];
  for (const int side : {0, 1}) {
    code_.open(false);
    keeper_.open();
    values[side] = (side == 0 ? first : second)();
    frames[side] = code_.suspend();
    kept[side] = keeper_.suspend();
  }
  std::vector<Holder> holders;
  for (std::size_t i = 0; i < values[0].size(); ++i) {
    widen(holders.emplace_back(holder_for(values[0][i])), values[1][i]);
    if (same_value(values[0][i], values[1][i])) holders.back().lanes = 0;  // neither arm changed it
    allocate(holders.back());
  }
  std::vector<Line> bodies[2];
  std::vector<Operand> awaited;
  for (const int side : {0, 1}) {
    code_.resume(std::move(frames[side]));
    keeper_.resume(std::move(kept[side]));
    move_into(holders, values[side]);
    for (const Operand& word : keeper_.close()) awaited.push_back(word);
    bodies[side] = code_.close();
  }
  // Loads stay in flight past the end of their arm; the lanes that skip it hold a zero.
  for (const Operand& word : awaited) code_.assign("mov.b32", word, {Operand::literal(0)});
  const std::string skip = code_.new_label(), end = code_.new_label();
  const bool has_second = !bodies[1].empty();
  code_.emit(text_of("@!{} bra {};", predicate.text, has_second ? skip : end), {predicate});
  code_.append(std::move(bodies[0]));
  if (has_second) {
    code_.emit(text_of("bra {};", end));
    code_.emit(skip + ":");
    code_.append(std::move(bodies[1]));
  }
  code_.emit(end + ":");
  for (const Operand& word : awaited) keeper_.await(word);
  std::vector<Numbers> joined;
  for (const Holder& holder : holders) {
    watch(holder);
    joined.push_back(holder.lanes == 0 ? values[0][joined.size()] : held_by(holder));
  }
  return joined;
}

}  // namespace warpcast::sketch
