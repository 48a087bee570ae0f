// Loops. Short ones are unrolled as nvcc would, so that their loads overlap, but only in ways that leave each warp
// making the same accesses with the same lanes.
#include <algorithm>
#include <utility>

#include "traces/sketch/compiler.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

using Kind = Statement::Kind;

// Sizes count the statements and operations that were written for one turn.
constexpr std::int64_t most_unrolled_turns = 64, most_unrolled_size = 1200, copies_in_a_turn = 4,
                       most_copied_size = 120;

// Each try takes a wider range, so that few are needed: the same number of bits, 32 bits, then 64.
Range next_guess(const Range& needed, int tries) {
  const Range word{needed.low < 0 ? range_of(ScalarType::i32).low : 0, range_of(ScalarType::i32).high};
  if (tries < 2 && needed.fits_word()) return bit_hull(needed);
  return needed.fits_signed() ? word : needed.fits_unsigned() && tries < 4 ? range_of(ScalarType::u32) : Range{};
}

bool is_variable(const Node& node) { return node.kind == Node::Kind::name || node.kind == Node::Kind::held; }

// Whether only memory can end the loop: no variable in its condition follows from what an earlier turn left.
bool only_waits(const Statement& loop, const std::vector<std::string>& assigned) {
  const auto uses = [](const Node& root, const auto& is_wanted) {
    bool found = false;
    for_each_node(root, [&](const Node& node) { found = found || (is_variable(node) && is_wanted(node.name)); });
    return found;
  };
  std::set<std::string> changing;
  for (const std::string& name : assigned) changing.insert(name.substr(0, name.find('[')));
  bool waits = true;
  for_each_statement(loop.body, [&](const Statement& statement) {
    const auto changes = [&](const std::string& name) { return changing.contains(name); };
    if (statement.kind == Kind::let && uses(statement.values[0], changes)) changing.insert(statement.name);
    if (statement.kind != Kind::assign || !is_variable(statement.values[0])) return;
    const bool tested = uses(loop.values[0], [&](const std::string& name) { return name == statement.values[0].name; });
    waits = waits && !(tested && (statement.op || uses(statement.values[1], changes)));
  });
  return waits;
}

}  // namespace

struct Compiler::Count {
  const Statement& statement;
  Sum origin;  // added to the counter to give the variable
  Sum first, end, step;
  bool down = false;
};

struct Compiler::Loop {
  std::string top, exit;
  std::vector<Line> body;
  std::int64_t size = 0;
  std::vector<std::string> names;
  std::vector<Holder> holders;
  std::vector<const Statements*> shown;
  // Of a counted loop: what it sets before its first turn.
  Operand counter;
  Sum first;
  Range reached;  // by the counter, its last value included
};

Compiler::Loop Compiler::write_loop(const Statement& statement, const Turn& turn) {
  Loop loop{.top = code_.new_label(), .exit = code_.new_label(), .names = assigned_in(statement)};
  const std::vector<Numbers> before = values_of(loop.names);
  for (std::size_t i = 0; i < before.size(); ++i) {
    loop.holders.push_back(widened_.try_emplace({&statement, loop.names[i]}, holder_for(before[i])).first->second);
    widen(loop.holders.back(), before[i]);
  }
  const std::size_t shown_before = shown_order_.size();
  for (int tries = 0, outgrown = 1; outgrown != 0; ++tries) {
    const std::int64_t size_before = size_;
    code_.open(true);
    keeper_.open();
    for (std::size_t i = 0; i < before.size(); ++i) {
      allocate(loop.holders[i]);
      find_variable(loop.names[i])->value = held_by(loop.holders[i]);
    }
    const auto [again, counter, next] = turn(loop.exit);
    const std::vector<Numbers> after = values_of(loop.names);
    outgrown = 0;
    for (std::size_t i = 0; i < after.size(); ++i) {
      Holder& holder = loop.holders[i];
      if (!widen(holder, after[i])) continue;
      holder.range = next_guess(holder.range, tries);
      widened_[{&statement, loop.names[i]}] = holder;
      ++outgrown;
    }
    if (outgrown == 0) move_into(loop.holders, after);
    keeper_.close_folding();
    loop.counter = counter;
    if (counter.id != no_register) code_.copy(counter, next);
    code_.emit(again.text.empty() ? text_of("bra {};", loop.top) : text_of("@{} bra {};", again.text, loop.top),
               {again});
    loop.body = code_.close();
    loop.size = std::exchange(size_, size_before) - size_before;
    loop.shown.assign(shown_order_.begin() + static_cast<std::ptrdiff_t>(shown_before), shown_order_.end());
    for (const Statements* body : loop.shown) shown_.erase(body);
    shown_order_.resize(shown_before);
  }
  set_values(loop.names, before);
  return loop;
}

void Compiler::keep_loop(Loop loop, const Operand& enters, bool may_unroll) {
  move_into(loop.holders, values_of(loop.names));
  if (loop.counter.id != no_register)
    code_.copy(loop.counter, integers_.sized(loop.first, code_.facts(loop.counter.id).width));
  if (!enters.text.empty()) code_.emit(text_of("@!{} bra {};", enters.text, loop.exit), {enters});
  code_.emit(loop.top + ":");
  if (!may_unroll) code_.emit(".pragma \"nounroll\";");
  code_.append(std::move(loop.body));
  code_.emit(loop.exit + ":");
  for (std::size_t i = 0; i < loop.names.size(); ++i) {
    watch(loop.holders[i]);
    find_variable(loop.names[i])->value = held_by(loop.holders[i]);
  }
  for (const Statements* body : loop.shown) show(body);
  size_ += loop.size;
}

void Compiler::run_turn(const Count& count, const Sum& value) {
  scopes_.emplace_back();
  declare(count.statement, {{{Number::of(count.origin.plus(value))}}, true});
  spend(count.statement.place);
  run_block(count.statement.body);
  scopes_.pop_back();
}

// Empty if it is certain to go on. By vote, the warp goes on only if all its lanes can.
Operand Compiler::goes_on(const Count& count, const Sum& next, const Sum& end, bool by_vote) {
  const Integers::Truth truth = integers_.compare(count.down ? Operator::greater : Operator::less, next, end);
  if (truth.known == true) return {};
  if (truth.known) return code_.compute("setp.ne.u32", Width::predicate, {frame_.zero(), Operand::literal(0)});
  if (!by_vote) return truth.predicate;
  const Operand lanes = code_.fresh(Width::word), all = code_.fresh(Width::predicate);
  code_.emit(text_of("activemask.b32 {};", lanes.text), {}, {lanes});
  code_.assign("vote.sync.all.pred", all, {truth.predicate, lanes});
  return all;
}

// Each turn of the loop makes `copies` turns of the sketch's, for as long as the counter has not reached `end`.
Compiler::Loop Compiler::counted_loop(const Count& count, const Sum& first, const Sum& end, std::int64_t copies,
                                      bool by_vote) {
  const Sum stride = count.step.times(copies);
  const Range from = integers_.range(first), to = integers_.range(end), by = integers_.range(stride);
  const Range inside = count.down ? Range::between(std::min<Wide>(Wide{to.low} + 1, Wide{from.high} - 1), from.high)
                                  : Range::between(from.low, std::max<Wide>(Wide{to.high} - 1, Wide{from.low} + 1));
  const Range all = from.joined(Range::between(Wide{inside.low} + std::min<std::int64_t>(by.low, 0),
                                               Wide{inside.high} + std::max<std::int64_t>(by.high, 0)));
  const Width width = all.fits_signed() ? Width::word : Width::wide;
  Loop loop = write_loop(count.statement, [&](const std::string&) {
    const Operand counter = code_.fresh(width, inside);
    Facts& facts = code_.facts(counter.id);
    facts.loops = Code::loop_bit(code_.depth());
    facts.per_thread = integers_.per_thread(first) || integers_.per_thread(stride);
    facts.unforeseen = true;
    facts.step = integers_.constant(stride).value_or(0);
    for (const Term& term : first.terms) facts.loops |= code_.facts(term.id).loops;
    for (std::int64_t copy = 0; copy < copies; ++copy) run_turn(count, Sum::of(counter).plus(count.step, copy));
    // Variables may still be sums over this turn's counter, so the next one has a register of its own until the end.
    const Operand next = code_.fresh(width, all);
    code_.inherit(next, {counter});
    code_.assign(width == Width::word ? "add.s32" : "add.s64", next, {counter, integers_.sized(stride, width)});
    return TurnEnd{goes_on(count, Sum::of(next), end, by_vote), counter, next};
  });
  loop.first = first;
  loop.reached = all;
  return loop;
}

// The counter starts from 0 in every lane, which ptxas can keep on the warp's scalar path.
void Compiler::count_exactly(Count& count, std::int64_t turns) {
  count.origin = count.first;
  std::int64_t done = 0;
  if (turns > 1 && !must_unroll(count.statement, turns)) {
    Loop loop = counted_loop(count, {}, count.step.times(turns), 1, false);
    if (turns > most_unrolled_turns || loop.size * turns > most_unrolled_size) {
      const bool copies = loop.size <= most_copied_size && turns >= 2 * copies_in_a_turn &&
                          !has_kind(count.statement.body, {Kind::sync, Kind::count, Kind::repeat});
      done = copies ? turns / copies_in_a_turn * copies_in_a_turn : turns;
      keep_loop(copies ? counted_loop(count, {}, count.step.times(done), copies_in_a_turn, false) : std::move(loop), {},
                true);
    }
  }
  for (; done < turns; ++done) run_turn(count, count.step.times(done));
}

void Compiler::count_at_run_time(Count& count) {
  const bool lanes_differ = integers_.per_thread(count.end.plus(count.first, -1)) || integers_.per_thread(count.step);
  Loop single = counted_loop(count, count.first, count.end, 1, false);
  if (single.size > most_copied_size || has_kind(count.statement.body, {Kind::sync, Kind::count, Kind::repeat}))
    return keep_loop(std::move(single), goes_on(count, count.first, count.end, false), !lanes_differ);
  const Sum early_end = count.end.plus(count.step, 1 - copies_in_a_turn);
  Sum reached = count.first;
  if (integers_.compare(count.down ? Operator::greater : Operator::less, count.first, early_end).known != false) {
    Loop several = counted_loop(count, count.first, early_end, copies_in_a_turn, lanes_differ);
    const Operand counter = several.counter, last = code_.fresh(code_.facts(counter.id).width, several.reached);
    keep_loop(std::move(several), goes_on(count, count.first, early_end, lanes_differ), !lanes_differ);
    code_.copy(last, counter);
    code_.inherit(last, {counter});
    code_.facts(last.id).loops &= code_.open_loops();
    code_.facts(last.id).per_thread |= lanes_differ;
    reached = Sum::of(last);
  }
  keep_loop(counted_loop(count, reached, count.end, 1, false), goes_on(count, reached, count.end, false), false);
}

void Compiler::count(const Statement& statement) {
  Count count{statement,
              {},
              evaluate_integer(statement.values[0]),
              evaluate_integer(statement.values[1]),
              evaluate_integer(statement.values[2])};
  const Range steps = integers_.range(count.step);
  if (steps.low == 0 && steps.high == 0 && !unreached_)
    throw InputError{statement.values[2].place, "the step is 0, so the loop never ends", "give another step"};
  count.down = steps.low < 0 && steps.high <= 0;
  const Range span = integers_.range(count.end.plus(count.first, -1));
  const auto turns_over = [&](std::int64_t distance) {
    return steps.low == 0 ? 0 : std::max<std::int64_t>(launch::compute(Operator::cdiv, distance, steps.low), 0);
  };
  if (steps.low != steps.high || turns_over(span.low) != turns_over(span.high)) return count_at_run_time(count);
  if (turns_over(span.low) == 0)
    return show_unreached(statement, statement.body, [&] { run_turn(count, count.first); });
  count_exactly(count, turns_over(span.low));
}

// Within `while i < n`, i is below n, which often lets it stay in 32 bits.
void Compiler::narrow_by(const Node& condition, const std::vector<std::string>& changing) {
  if (condition.kind != Node::Kind::operation) return;
  if (condition.op == Operator::both)
    std::ranges::for_each(condition.operands, [&](const Node& part) { narrow_by(part, changing); });
  if (condition.op < Operator::less || condition.op > Operator::greater_equal || has_access(condition)) return;
  Variable* variable =
      condition.operands[0].kind == Node::Kind::name ? find_variable(condition.operands[0].name) : nullptr;
  if (variable == nullptr || std::ranges::find(changing, condition.operands[0].name) == changing.end()) return;
  const Number own = variable->value.lanes[0], bound = evaluate_number(condition.operands[1]);
  if (own.kind != Number::Kind::integer || bound.kind != Number::Kind::integer) return;
  Range range = integers_.range(own.sum);
  const Range limit = integers_.range(bound.sum);
  if (condition.op <= Operator::less_equal) range.high = std::clamp(limit.high, range.low, range.high);
  if (condition.op > Operator::less_equal) range.low = std::clamp(limit.low, range.low, range.high);
  std::vector<Holder> narrowed = {holder_for(variable->value)};
  narrowed[0].range = range;
  allocate(narrowed[0]);
  move_into(narrowed, {variable->value});
  variable->value = held_by(narrowed[0]);
}

void Compiler::repeat(const Statement& statement) {
  const std::vector<std::string> changing = assigned_in(statement);
  const bool outer = std::exchange(polling_, only_waits(statement, changing));
  Loop loop = write_loop(statement, [&](const std::string& exit) {
    const Integers::Truth truth = arithmetic_.truth(evaluate_number(statement.values[0]));
    if (!truth.known) code_.emit(text_of("@!{} bra {};", truth.predicate.text, exit), {truth.predicate});
    if (truth.known == false) {
      const Operand always = code_.compute("setp.eq.u32", Width::predicate, {frame_.zero(), Operand::literal(0)});
      code_.emit(text_of("@{} bra {};", always.text, exit), {always});
    }
    narrow_by(statement.values[0], changing);
    run_block(statement.body);
    return TurnEnd{};
  });
  polling_ = outer;
  keep_loop(std::move(loop), {}, false);
}

}  // namespace warpcast::sketch
