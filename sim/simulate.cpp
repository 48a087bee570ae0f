#include "sim/simulate.hpp"

#include "sim/machine.hpp"
#include "sim/occupancy.hpp"
#include "sim/sampling.hpp"
#include "sim/summary.hpp"
#include "sim/timing/signals.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// A launch of fewer stages than this is simulated whole in a few hundredths of a second.
constexpr double cheap_stages = 300'000;

using StepSink = std::function<void(const Totals& step, double weight)>;

bool may_sample(const KernelTrace& trace, const SimulationOptions& options) {
  return !options.exact && options.observer == nullptr && (options.sample_any_source || trace.worth_sampling());
}

KernelTrace* launch_in(std::optional<Step>& step) {
  const auto* trace = step ? std::get_if<std::unique_ptr<KernelTrace>>(&*step) : nullptr;
  return trace != nullptr ? trace->get() : nullptr;
}

void note_sample(Totals& totals, const Sample& sample, const GpuModel& machine, const GpuModel& gpu) {
  if (!totals.sampled) return;
  totals.notes.push_back(
      text_of("sampled: a part of the grid ran on {} of the {} SMs (1 block in {:.0f}), so counts are estimates, and "
              "bounds and "
              "hazard checks were partial; --exact runs every block",
              machine.sm.count, gpu.sm.count, sample.count_scale));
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

  SharingCensus census;
  Machine machine(slice, options, &census);
  LaunchOutcome outcome;
  try {
    outcome = machine.launch(*launch_in(step), occupancy, sample);
  } catch (const Deadlock&) {
    return std::nullopt;  // the awaited block may be one that was left out
  }
  step.reset();
  if (workload.next() || !outcome.totals.findings.empty()) return std::nullopt;
  if (static_cast<double>(outcome.stages) * sample.count_scale < cheap_stages) return std::nullopt;
  if (!representative(outcome, sample, census, slice, gpu)) return std::nullopt;
  if (options.cache == CacheState::warm) {
    workload.rewind();
    step = workload.next();
    outcome = machine.launch(*launch_in(step), occupancy, sample);
  }
  note_sample(outcome.totals, sample, slice, gpu);
  return outcome.totals;
}

// Runs the steps of a workload in order on the whole GPU.
class SequenceRun {
 public:
  SequenceRun(Machine& machine, const GpuModel& gpu, const SimulationOptions& options, StepSink sink)
      : machine_(machine), gpu_(gpu), options_(options), sink_(std::move(sink)) {}

  void run(Workload& workload) {
    workload.rewind();
    while (std::optional<Step> step = workload.next()) {
      if (KernelTrace* trace = launch_in(step)) {
        launch(*trace);
      } else {
        const Transfer& transfer = std::get<Transfer>(*step);
        const Totals totals = machine_.transfer(transfer);
        if (transfer.from) sink_(totals, 1);
      }
    }
  }

 private:
  void launch(KernelTrace& trace) {
    const Occupancy occupancy = occupancy_of(trace.info(), gpu_);
    const bool cut = may_sample(trace, options_) && trace.worth_sampling();
    const Sample sample = cut ? sample_for(trace.info(), occupancy, gpu_, gpu_) : whole_grid(trace.info());
    Totals totals = machine_.launch(trace, occupancy, sample).totals;
    note_sample(totals, sample, gpu_, gpu_);
    sink_(totals, 1);
  }

  Machine& machine_;
  const GpuModel& gpu_;
  const SimulationOptions& options_;
  StepSink sink_;
};

void run_steps(Workload& workload, const GpuModel& gpu, const SimulationOptions& options, const StepSink& sink) {
  if (!options.exact)
    if (const std::optional<Totals> sliced = run_on_slice(workload, gpu, options)) return sink(*sliced, 1);
  Machine machine(gpu, options);
  if (options.cache == CacheState::warm) SequenceRun(machine, gpu, options, [](const Totals&, double) {}).run(workload);
  SequenceRun(machine, gpu, options, sink).run(workload);
}

}  // namespace

Prediction simulate(Workload& workload, const GpuModel& gpu, const SimulationOptions& options) {
  Totals all{.name = workload.name()};
  std::vector<Prediction::Part> parts;
  double longest = -1;
  run_steps(workload, gpu, options, [&](const Totals& step, double weight) {
    all.add(step, weight);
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
  run_steps(workload, gpu, options, [&](const Totals& step, double) { predictions.push_back(summarise(step, gpu)); });
  return predictions;
}

}  // namespace warpcast
