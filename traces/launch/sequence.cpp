#include "traces/launch/sequence.hpp"

#include <algorithm>
#include <limits>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

struct Loop {
  std::string name;
  Node first, end, step{.value = std::int64_t{1}};
};

Loop parse_loop(const Text& text) {
  constexpr std::string_view example = "i in 0 .. n step 32";
  Cursor cursor(text, Grammar::expression);
  Loop loop{cursor.expect_name("a name", example).text};
  cursor.expect("in", example);
  loop.first = parse_expression(cursor);
  cursor.expect("..", example);
  loop.end = parse_expression(cursor);
  if (cursor.accept("step")) loop.step = parse_expression(cursor);
  cursor.expect_end(example);
  return loop;
}

class Planner {
 public:
  explicit Planner(const InputOptions& options) : options_(options), overrides_(settings_of(options)) {}

  Sequence run(const Settings& file, const StepSpec& spec) && {
    const Branch root = prepare(spec, file, {});
    sequence_.settings = file;
    sequence_.settings.override_with(spec.settings);
    sequence_.names = root.names;
    visit(root);
    if (std::ranges::none_of(sequence_.steps,
                             [](const PlannedStep& step) { return step.turns > 0 && step.spec->copy.empty(); }))
      throw InputError{spec.place, "the case launches nothing",
                       "check the bounds of `for`: its end is excluded, and it counts down only with a negative step"};
    return std::move(sequence_);
  }

 private:
  struct Branch {
    const StepSpec* spec;
    Definitions names;
    std::optional<Loop> loop;
    std::vector<Branch> children;
    std::uint32_t step = 0;
  };

  Branch prepare(const StepSpec& spec, Settings settings, std::vector<std::string> loop_names) {
    settings.override_with(spec.settings);
    Branch branch{&spec, names_of(settings, options_)};
    if (spec.loop) loop_names.push_back(branch.loop.emplace(parse_loop(*spec.loop)).name);
    for (const StepSpec& child : spec.steps) branch.children.push_back(prepare(child, settings, loop_names));
    if (!spec.steps.empty()) return branch;
    branch.step = static_cast<std::uint32_t>(sequence_.steps.size());
    settings.override_with(overrides_);
    sequence_.steps.push_back({&spec, std::move(settings), branch.names, std::move(loop_names)});
    return branch;
  }

  void visit(const Branch& branch) {
    if (!branch.loop) return visit_turn(branch);
    Definitions names = branch.names;
    for (std::size_t i = 0; i < values_.size(); ++i) names[names_[i]] = std::to_string(values_[i]);
    const Scope scope = scope_of(names);
    const __int128_t first = integer_of(branch.loop->first, scope), end = integer_of(branch.loop->end, scope),
                     step = integer_of(branch.loop->step, scope);
    if (step == 0)
      throw InputError{branch.loop->step.place, "the step is 0, so the loop never ends", "give another step"};
    const __int128_t turns = std::max<__int128_t>((end - first + step + (step > 0 ? -1 : 1)) / step, 0);
    // Turns that launch nothing count too, or a loop around an empty one could run for ever.
    if (turns > options_.limits.launches || (turns_ += turns) > __int128_t{8} * options_.limits.launches)
      too_many(branch);
    names_.push_back(branch.loop->name);
    values_.emplace_back();
    for (__int128_t turn = 0; turn < turns; ++turn) {
      values_.back() = static_cast<std::int64_t>(first + turn * step);
      visit_turn(branch);
    }
    names_.pop_back();
    values_.pop_back();
  }

  void visit_turn(const Branch& branch) {
    for (const Branch& child : branch.children) visit(child);
    if (!branch.children.empty()) return;
    if (sequence_.order.size() >= options_.limits.launches) too_many(branch);
    PlannedStep& step = sequence_.steps[branch.step];
    step.loop_values.insert(step.loop_values.end(), values_.begin(), values_.end());
    ++step.turns;
    sequence_.order.push_back(branch.step);
  }

  [[noreturn]] void too_many(const Branch& branch) const {
    throw InputError{branch.spec->place, text_of("the case has more than {} launches", options_.limits.launches),
                     "raise the limit with --max-launches"};
  }

  const InputOptions& options_;
  Settings overrides_;
  Sequence sequence_;
  std::vector<std::string> names_;
  std::vector<std::int64_t> values_;
  __int128_t turns_ = 0;
};

std::uint32_t bounded(std::int64_t value, std::int64_t least, std::int64_t most, std::string_view what,
                      const Place& place) {
  if (value < least || value > most)
    throw InputError{place, text_of("{} is {}", what, value), text_of("it must be from {} to {}", least, most)};
  return static_cast<std::uint32_t>(value);
}

// "32x8" and "(32, 8)" as "32,8".
std::string as_list(std::string_view text) {
  text = trimmed(text);
  std::string list(text);
  if (text.find_first_not_of("0123456789xX ") == std::string_view::npos && !text.starts_with("0x") &&
      !text.starts_with('x') && !text.starts_with('X'))
    std::ranges::replace_if(
        list, [](char letter) { return letter == 'x' || letter == 'X'; }, ',');
  const bool bracketed =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.find(')') == text.size() - 1);
  if (bracketed) list.front() = list.back() = ' ';
  return list;
}

}  // namespace

Definitions PlannedStep::names_in_turn(std::size_t turn) const {
  Definitions all = names;
  for (std::size_t i = 0; i < loop_names.size(); ++i)
    all[loop_names[i]] = std::to_string(loop_values[turn * loop_names.size() + i]);
  return all;
}

Definitions names_of(const Settings& settings, const InputOptions& options) {
  Definitions names;
  for (const Text& macro : settings.defines)
    if (const std::size_t equals = macro.text.find('='); equals != std::string::npos && equals > 0) {
      // The braces of "TILE={n / 4}" do here what brackets do.
      std::string text = macro.text;
      std::ranges::replace(text, '{', '(');
      std::ranges::replace(text, '}', ')');
      define(names, text);
    }
  for (const Definitions* stronger : {&settings.parameters, &options.defines})
    for (const auto& [name, value] : *stronger) names[name] = value;
  return names;
}

Sequence plan_sequence(const Settings& file, const StepSpec& spec, const InputOptions& options) {
  return Planner(options).run(file, spec);
}

Dim3 evaluate_dim3(const std::vector<Text>& texts, const Scope& scope) {
  std::vector<Node> sizes;
  for (const Text& text : texts) {
    Cursor cursor({as_list(substituted(text, scope)), text.place}, Grammar::expression);
    do sizes.push_back(parse_expression(cursor));
    while (cursor.accept(","));
    cursor.expect_end("cdiv(n, 256), 4");
  }
  return evaluate_dim3(sizes, scope, texts.empty() ? Place{} : texts[0].place);
}

Dim3 evaluate_dim3(const std::vector<Node>& sizes, const Scope& scope, const Place& place) {
  if (sizes.empty() || sizes.size() > 3)
    throw InputError{place, text_of("a grid or a block has {} sizes", sizes.size()),
                     "give x, or x and y, or x, y and z"};
  const auto size = [&](std::size_t axis) {
    return axis >= sizes.size() ? 1
                                : bounded(integer_of(sizes[axis], scope), 1, std::numeric_limits<std::int32_t>::max(),
                                          "this size of a grid or block", sizes[axis].place);
  };
  return {size(0), size(1), size(2)};
}

void complete_launch(Launch& launch, const Settings& settings, const Scope& scope) {
  constexpr std::uint32_t most_threads = 1024, most_depth = 64, most_rows = 65535;
  const auto evaluated = [&](const Text& text, std::int64_t most, std::string_view what) {
    const auto bytes = parse_bytes(text.text);
    const std::int64_t value = bytes && text.text.ends_with('B')
                                   ? static_cast<std::int64_t>(*bytes)
                                   : evaluate_integer(substituted(text, scope), scope, text.place);
    return bounded(value, 0, most, what, text.place);
  };
  if (settings.shared) launch.shared_bytes = evaluated(*settings.shared, 1 << 30, "the dynamic shared memory in bytes");
  if (settings.carveout) launch.carveout_percent = evaluated(*settings.carveout, 100, "the carve-out in percent");
  launch.cooperative = settings.cooperative.value_or(false);
  const Dim3 block = launch.block, grid = launch.grid;
  if (std::max(block.x, block.y) > most_threads || block.z > most_depth || block.count() > most_threads)
    throw InputError{
        launch.place,
        text_of("a block of {} x {} x {} threads is more than any GPU launches", block.x, block.y, block.z),
        text_of("use at most {} threads a block, and {} along z", most_threads, most_depth)};
  if (std::max(grid.y, grid.z) > most_rows)
    throw InputError{launch.place,
                     text_of("a grid of {} x {} x {} blocks is more than any GPU launches", grid.x, grid.y, grid.z),
                     text_of("use at most {} blocks along y and z", most_rows)};
}

}  // namespace warpcast::launch
