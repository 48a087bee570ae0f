#include "sim/run/simulate.hpp"

#include "sim/rules/occupancy.hpp"
#include "sim/run/machine.hpp"
#include "sim/run/sampling.hpp"
#include "sim/run/sequence.hpp"
#include "sim/run/summary.hpp"
#include "sim/sm/signals.hpp"

namespace warpcast {
namespace {

// A launch of fewer stages than this is simulated whole in a few hundredths of a second.
constexpr double cheap_stages = 300'000;

KernelTrace* launch_in(std::optional<Step>& step) {
  const auto* trace = step ? std::get_if<std::unique_ptr<KernelTrace>>(&*step) : nullptr;
  return trace != nullptr ? trace->get() : nullptr;
}

// Runs a workload of one launch on a slice of the GPU. Empty if that cannot stand for the whole, or saves little.
std::optional<Totals> run_on_slice(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  workload.rewind();
  std::optional<Step> step = workload.next();
  if (launch_in(step) == nullptr || !may_sample(*launch_in(step), options)) return std::nullopt;
  const GpuModel slice = slice_of(gpu);
  const Occupancy occupancy = occupancy_of(launch_in(step)->info(), gpu);
  const Sample sample = sample_for(launch_in(step)->info(), occupancy, slice, gpu);
  if (sample.count_scale == 1) return std::nullopt;

  Folding folding(launch_in(step)->info().regions, sample.count_scale / sample.time_scale, gpu.sm.count);
  std::optional<Machine> machine(std::in_place, slice, gpu, options, folding);
  LaunchOutcome outcome;
  try {
    outcome = machine->launch(*launch_in(step), occupancy, sample);
  } catch (const Deadlock&) {
    return std::nullopt;  // the awaited block may be one that was left out
  }
  step.reset();
  if (workload.next() || !outcome.totals.findings.empty()) return std::nullopt;
  if (static_cast<double>(outcome.stages) * sample.count_scale < cheap_stages) return std::nullopt;
  const std::vector<Folding::Census> arrays = folding.census();
  if (!representative(outcome, sample, arrays, slice)) return std::nullopt;

  const auto run_again = [&] {
    step.reset();
    workload.rewind();
    step = workload.next();
    outcome = machine->launch(*launch_in(step), occupancy, sample);
  };
  if (const auto footprints = smaller_footprints(outcome, sample, arrays, slice)) {
    folding.restart(*footprints);
    machine.emplace(slice, gpu, options, folding);
    run_again();
  }
  if (options.cache == CacheState::warm) run_again();
  note_sample(outcome.totals, sample, slice, gpu);
  return outcome.totals;
}

void run_steps(Workload& workload, const GpuModel& gpu, const SimulationOptions& options, const StepSink& sink) {
  workload.target(gpu.compute_capability);
  if (!options.exact)
    if (const std::optional<Totals> sliced = run_on_slice(workload, gpu, options)) return sink(*sliced);
  Machine machine(gpu, options);
  if (options.cache == CacheState::warm) run_sequence(workload, machine, gpu, options, [](const Totals&) {});
  run_sequence(workload, machine, gpu, options, sink);
}

}  // namespace

Prediction simulate(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  workload.target(gpu.compute_capability);  // which kernel a name stands for may depend on it
  Totals all{.name = workload.name()};
  std::vector<Prediction::Part> parts;
  double longest = -1;
  run_steps(workload, gpu, options, [&](const Totals& step) {
    all.add(step, 1);
    parts.push_back(summarise_part(step, gpu));
    if (step.launch.kernel.empty() || step.busy[Busy::elapsed] <= longest) return;
    longest = step.busy[Busy::elapsed];
    all.launch = step.launch;
    all.occupancy = step.occupancy;
  });
  Prediction prediction = summarise(all, gpu);
  if (parts.size() > 1) prediction.launches = std::move(parts);
  return prediction;
}

std::vector<Prediction> simulate_launches(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  std::vector<Prediction> predictions;
  run_steps(workload, gpu, options, [&](const Totals& step) { predictions.push_back(summarise(step, gpu)); });
  return predictions;
}

}  // namespace warpcast
