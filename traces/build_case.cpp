#include "traces/build_case.hpp"

#include "traces/exec/executor.hpp"
#include "traces/launch/kernels.hpp"
#include "traces/launch/steps.hpp"
#include "traces/sketch/launches.hpp"

namespace warpcast {
namespace {

using Steps = decltype(Case::steps);

template <class Step>
Steps as_steps(std::vector<Step> steps) {
  return {std::make_move_iterator(steps.begin()), std::make_move_iterator(steps.end())};
}

}  // namespace

std::shared_ptr<const launch::SourceFile> source_for(const launch::Sources& sources, const launch::Settings& settings,
                                                     const Scope& scope, const Place& place) {
  std::optional<launch::Text> name = settings.source;
  if (name) name->text = launch::substituted(*name, scope);
  auto source = sources.file(name);
  if (source->language == launch::Language::toml)
    throw InputError{place, "the launch has no source", "name a .cu, .ptx or .sketch file with the key 'source'"};
  return source;
}

LoadedCase build_case(const launch::Sources& sources, const launch::Settings& file, const launch::StepSpec& spec,
                      std::string name, const InputOptions& options) {
  const launch::Sequence sequence = launch::plan_sequence(file, spec, options);
  const auto work = std::make_shared<Case>(Case{name});
  launch::Memory memory(*work, options.limits);
  launch::Arguments arguments(memory, sequence.settings.buffers, scope_of(sequence.names), sources.folder());
  launch::StepContext context{sources, options, arguments};
  sketch::Launcher sketches(context);

  std::vector<Steps> turns;
  for (const launch::PlannedStep& step : sequence.steps) {
    if (step.turns == 0 || !step.spec->copy.empty()) {
      turns.push_back(as_steps(launch::copies(step, context)));
      continue;
    }
    const auto source = source_for(sources, step.settings, scope_of(step.names), step.spec->place);
    const bool is_sketch = source->language == launch::Language::sketch;
    turns.push_back(
        as_steps(is_sketch ? sketches.launches(step, *source) : launch::kernel_launches(step, *source, context)));
  }
  std::vector<std::size_t> taken(turns.size());
  work->steps.reserve(sequence.order.size());
  for (const std::uint32_t step : sequence.order) work->steps.push_back(std::move(turns[step][taken[step]++]));
  memory.finish();
  // Only now is it known which kernel a pattern, or the lack of a name, stood for.
  const auto* first = std::get_if<Launch>(&work->steps.front());
  if (sources.input().language != launch::Language::toml && first != nullptr && !first->as_written &&
      !(options.kernel && launch::names_an_instance(name)))
    work->name = name = launch::short_name(*first->module, *first->module->find(first->kernel));
  return {std::move(name), work, std::move(sketches).expectations(),
          [work, limits = options.limits] { return execute(work, {.limits = limits}); }};
}

}  // namespace warpcast
