// `flops`: arithmetic that stands for work which is not written out. It reads the register arrays of its type and
// writes them back unchanged, so that they hold their registers and its place among the loads and stores is fixed.
#include <algorithm>

#include "traces/sketch/compiler.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

constexpr std::int64_t longest_run = 256, run_of_unknown_count = 16;

}  // namespace

std::vector<std::string> Compiler::worked_on(Pipe pipe) {
  std::vector<std::string> names;
  for (const HeldArray& array : layout_.held) {
    if (pipe != Pipe::f16 && array.shape.element.type == (pipe == Pipe::f64 ? ScalarType::f64 : ScalarType::f32))
      std::ranges::move(elements_of(array), std::back_inserter(names));
  }
  return names;
}

// Successive statements go round the elements.
void Compiler::renew(const std::vector<Number*>& elements, std::int64_t count, Pipe pipe) {
  const std::size_t each = accumulators_of(pipe);
  std::vector<Number*> chosen;
  std::vector<Operand> values;
  while (chosen.size() < static_cast<std::size_t>(count) * each) {
    chosen.push_back(elements[next_renewed_++ % elements.size()]);
    values.push_back(chosen.back()->operand);
  }
  values = keeper_.renew(values, pipe);
  for (std::size_t n = 0; n < chosen.size(); ++n) *chosen[n] = real_number(values[n], chosen[n]->kind);
}

// Runs of a fixed length in a loop, then the rest.
void Compiler::work_in_runs(const Statement& statement, const Sum& total) {
  const bool known = integers_.constant(total).has_value();
  const std::int64_t run = known ? longest_run : run_of_unknown_count;
  scopes_.push_back({{"$runs", {{{Number::of(integers_.apply(Operator::divide, total, {run}))}}}},
                     {"$rest", {{{Number::of(integers_.apply(Operator::remainder, total, {run}))}}}}});
  const auto named = [&](const char* name) {
    return Node{.kind = Node::Kind::name, .name = name, .place = statement.place};
  };
  const auto flops = [&](Node times) {
    return Statement{.kind = Statement::Kind::flops,
                     .place = statement.place,
                     .name = "$run",
                     .pipe = statement.pipe,
                     .values = {std::move(times)}};
  };
  const auto loop = [&](const char* turns, std::int64_t each) {
    return Statement{.kind = Statement::Kind::count,
                     .place = statement.place,
                     .name = "$turn",
                     .values = {{}, named(turns), {.value = std::int64_t{1}}},
                     .body = {flops({.value = each})}};
  };
  run_statement(loop("$runs", run));
  run_statement(known ? flops(named("$rest")) : loop("$rest", 1));
  scopes_.pop_back();
}

void Compiler::work(const Statement& statement) {
  const Node& amount = statement.values[0];
  const Sum total = evaluate_integer(amount);
  const Range range = integers_.range(total);
  if (range.low == range.high && range.low < 0 && !unreached_)
    throw InputError{amount.place, text_of("this is {}", range.low), "give `flops` 0 or more"};
  if (statement.pipe == Pipe::tensor) frame_.use_tensor_cores();
  std::vector<Number*> elements;
  for (const std::string& name : statement.name.empty() ? worked_on(statement.pipe) : std::vector<std::string>{})
    for (Number& lane : find_variable(name)->value.lanes) elements.push_back(&lane);
  // The last ones write the elements. If there are enough, the first ones read them.
  const auto groups = static_cast<std::int64_t>(elements.size() / accumulators_of(statement.pipe));
  const std::int64_t least = std::max<std::int64_t>(range.low, 0), writing = std::min(least, groups);
  std::vector<Operand> inputs;
  for (std::int64_t n = 0; n < std::min(least - writing, groups); ++n)
    inputs.push_back(elements[n * accumulators_of(statement.pipe)]->operand);
  const bool in_one_run = range.low == range.high && least - writing <= longest_run;
  const std::int64_t first = in_one_run ? least - writing : static_cast<std::int64_t>(inputs.size());
  if (in_one_run || first != 0) keeper_.work(first, statement.pipe, inputs);
  if (!in_one_run) work_in_runs(statement, total.plus({-first - writing}));
  if (writing != 0) renew(elements, writing, statement.pipe);
  size_ += first + writing;
  effort_ += first + writing;
}

}  // namespace warpcast::sketch
