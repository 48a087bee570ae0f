#include "sim/run/launcher.hpp"

#include <future>

#include "sim/rules/occupancy.hpp"
#include "sim/schedule/lacking.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

// Of a launch's progress in the default mode, the census's part.
constexpr double census_share = 0.3;

// Ends the timing of a sample that is already known not to hold.
struct SampleFailed {};

}  // namespace

std::optional<Totals> Launcher::launch(KernelTrace& trace) {
  const auto* source = dynamic_cast<const Provable*>(&trace);
  const Launch launch{trace, occupancy_of(trace.info(), gpu_), source != nullptr ? source->steps() : StepKinds{}};
  if (const Totals* same = options_.exact ? nullptr : repeats_.stand_in_for(launch.step)) {
    Totals totals = *same;
    totals.sampled = true;
    totals.notes.emplace_back(
        "sampled: equal launches were timed until two rounds of them came out the same; --exact times them all");
    return totals;
  }
  std::optional<Totals> totals = time_launch(launch);
  if (!totals) return std::nullopt;
  std::vector<std::string> notes = trace.finish();
  for (std::string& note : lacking_notes(*trace.program(), gpu_)) notes.push_back(std::move(note));
  if (options_.cache == CacheState::dirty)
    notes.emplace_back(
        "L2 starts full of another buffer's writes, as Triton's timer leaves it; DRAM's traffic includes those that "
        "are pushed out");
  if (trace.info().cluster_size() != 1 && !gpu_.cluster.present)
    notes.push_back(gpu_.name + " has no clusters; they are costed as those of the GPU that its model is based on");
  if (totals->sampled && totals->notes.empty())
    notes.emplace_back(
        "sampled: every block was checked, and of those shown to do the same, one in a few was timed; --exact times "
        "them all");
  totals->notes.insert(totals->notes.begin(), notes.begin(), notes.end());
  repeats_.note(launch.step, *totals);
  return totals;
}

// A warm run's second pass goes the way that its first did. A gang's blocks keep in step, which those of different
// clusters need not.
std::optional<Totals> Launcher::time_launch(const Launch& launch) {
  if (options_.exact || (alone_ && timed_whole_) || launch.trace.info().cluster_size() != 1) return time_whole(launch);
  ShortAttempt attempt = shortcuts_.attempt({launch.trace, launch.occupancy, launch.step, reporting(0, census_share)});
  if (std::optional<Totals> totals = time_short(attempt)) return totals;
  if (attempt.has_spoilt_the_run()) return std::nullopt;
  if (attempt.needs_whole()) return time_whole(launch);
  const std::optional<Sample> sample =
      launch.trace.worth_sampling() && launch.trace.concurrent() ? choose_sample(attempt.study()) : std::nullopt;
  if (sample && !machine_) {
    if (std::optional<Totals> totals = try_from_cold(launch, *sample)) return totals;
  } else if (sample) {
    // Only a warm run's second pass finds a sieve in place.
    const TrialVerdict trial = run_trial(launch, *sample, machine_->memory().sieve());
    if (trial != TrialVerdict::differs) {
      Totals totals = time_plan(launch, sample->plan);
      return holds(*sample, totals, trial) ? std::optional(std::move(totals)) : std::nullopt;
    }
  }
  return time_whole(launch);
}

// It leaves L2 as it was, unless it has moved enough to have emptied it.
std::optional<Totals> Launcher::time_short(ShortAttempt& attempt) {
  std::optional<Totals> totals = attempt.time();
  if (!totals) return std::nullopt;
  const double sectors = totals->flows[Flow::dram_reads] + totals->flows[Flow::dram_writes];
  if (2 * sectors * sector_bytes > static_cast<double>(gpu_.l2.size)) machine_.reset();
  return totals;
}

Totals Launcher::time_whole(const Launch& launch) {
  timed_whole_ = true;
  return time_plan(launch, {{0, launch.trace.info().grid.count()}, gpu_.sm.count});
}

// With nothing in L2 to lose, the trial can run beside the sample.
std::optional<Totals> Launcher::try_from_cold(const Launch& launch, const Sample& sample) {
  const Sieve sieve = alone_ && may_sieve(launch.trace, sample, gpu_, options_.cache) ? Sieve(gpu_) : Sieve();
  const bool beside = sample.trial && (options_.threads != 0 ? options_.threads : usable_cores()) > 1;
  const std::shared_future<TrialVerdict> trial =
      std::async(beside ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [&] { return run_trial(launch, sample, sieve); });
  if (!beside && trial.get() == TrialVerdict::differs) return std::nullopt;
  Machine& own = machine(sieve);
  SimulationOptions options = reporting(census_share, 1);
  options.progress = [&, report = std::move(options.progress)](double fraction) {
    if (report) report(fraction);
    const bool judged = trial.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (sample.trial ? judged && trial.get() == TrialVerdict::differs
                     : thrashes_l2(launch.trace.info(), own.memory(), own.sm_memory(), gpu_, own.now()))
      throw SampleFailed{};
  };
  try {
    Totals totals = own.launch(launch.trace, launch.occupancy, sample.plan, options);
    if (holds(sample, totals, trial.get())) return totals;
  } catch (const SampleFailed&) {
    trial.wait();
  }
  machine_.reset();
  return std::nullopt;
}

Totals Launcher::time_plan(const Launch& launch, const BlockPlan& plan) {
  return machine({}).launch(launch.trace, launch.occupancy, plan, reporting(options_.exact ? 0 : census_share, 1));
}

TrialVerdict Launcher::run_trial(const Launch& launch, const Sample& sample, Sieve sieve) const {
  if (!sample.trial) return TrialVerdict::agrees;
  const auto time = [&](const BlockPlan& plan, Sieve own) {
    return Machine(gpu_, own, nullptr).launch(launch.trace, launch.occupancy, plan, {.threads = 1});
  };
  return verdict_of(time(sample.trial->whole, {}), time(sample.trial->ganged, sieve));
}

bool Launcher::holds(const Sample& sample, const Totals& totals, TrialVerdict trial) const {
  return sample_holds({sample, totals, machine_->memory(), machine_->sm_memory(), gpu_}, trial);
}

// `sieve` counts only for the first step.
Machine& Launcher::machine(Sieve sieve) {
  if (machine_) return *machine_;
  machine_.emplace(gpu_, sieve, options_.observer);
  if (options_.cache == CacheState::dirty) machine_->fill_l2_with_writes();
  return *machine_;
}

SimulationOptions Launcher::reporting(double from, double to) const {
  SimulationOptions options = options_;
  if (options.progress) options.progress = [=, this](double part) { options_.progress(from + (to - from) * part); };
  return options;
}

}  // namespace warpcast
