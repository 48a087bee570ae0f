#include "sim/analysis/predict.hpp"

#include <algorithm>
#include <map>

#include "sim/analysis/causes.hpp"
#include "sim/analysis/miss_classes.hpp"
#include "sim/analysis/stale_reads.hpp"
#include "sim/analysis/unwritten_reads.hpp"
#include "sim/run/steps.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

// A run this small can be repeated without anyone noticing.
constexpr std::uint64_t tiny_instructions = 200'000, tiny_bytes = 8 << 20;
constexpr std::size_t most_simulations = 3, most_tiny_simulations = 8;
constexpr double least_stake = 0.04, least_proven_speedup = 1.05;

using Results = std::vector<ExplainedPrediction>;

std::uint64_t instructions_of(const Results& results) {
  std::uint64_t instructions = 0;
  for (const Prediction& result : results) instructions += result.warp_instructions;
  return instructions;
}

bool is_tiny(const Results& results) {
  std::uint64_t bytes = 0;
  for (const Prediction& result : results) {
    for (const SiteCost& site : result.sites) bytes += site.bytes_moved;
  }
  return instructions_of(results) <= tiny_instructions && bytes <= tiny_bytes;
}

// The result that each launch belongs to. Copies between launches have results too.
ExplainedPrediction& result_of(Results& results, std::uint64_t launch) {
  for (ExplainedPrediction& result : results) {
    if (!result.launch.kernel.empty() && launch-- == 0) return result;
  }
  return results.back();
}

bool any_load_is_cached(const Results& results) {
  return std::ranges::any_of(results, [](const Prediction& result) {
    return std::ranges::any_of(result.sites, [](const SiteCost& site) { return site.l1_hit_rate.has_value(); });
  });
}

void add_cache_reports(Workload& workload, const GpuModel& gpu, const SimulationOptions& options, Results& results) {
  if (!any_load_is_cached(results)) return;
  std::vector<CacheReport> reports = classify_misses(workload, gpu, options);
  for (std::size_t launch = 0; launch < reports.size(); ++launch) {
    if (reports[launch].total.lookups() != 0) result_of(results, launch).caches = std::move(reports[launch]);
  }
}

void add_hazards(Workload& workload, const Survey& survey, const UnwrittenReads& unwritten,
                 const PredictOptions& options, Results& results) {
  const bool apart = workload.reports_each_launch();
  RaceSearch races{survey.race_leads(), options.work, apart, options.every_block, options.simulation.progress};
  for (auto& [launch, lead] : races.leads)
    for (const std::uint64_t block : unwritten.unlike_blocks(launch)) lead.blocks.insert(block);
  std::vector<Hazard> hazards = find_races(workload, races, results.front().notes);
  std::ranges::move(find_stale_reads(workload, {survey.suspect_launches(), apart, options.simulation.progress}),
                    std::back_inserter(hazards));
  std::ranges::move(unwritten.hazards(), std::back_inserter(hazards));
  for (Hazard& hazard : hazards) result_of(results, hazard.launch).findings.push_back(std::move(hazard.finding));
}

// Simulates the workload with cures applied, in the same mode as the main run.
class Pricer {
 public:
  Pricer(Workload& workload, const GpuModel& gpu, const SimulationOptions& asked, const Results& results)
      : workload_(workload), gpu_(gpu), tiny_(is_tiny(results)), options_(asked) {
    options_.exact |= asked.observer != nullptr;
    options_.observer = nullptr;
    for (const Prediction& result : results) baseline_.push_back(result.time_us);
  }

  std::optional<double> speedup(const Cause& cause, std::size_t result) {
    if (!cause.cure) return std::nullopt;
    if (!cured_.contains(cause.cure_key)) {
      if (cured_.size() == (tiny_ ? most_tiny_simulations : most_simulations)) return std::nullopt;
      if (!tiny_ && cause.stake < least_stake) return std::nullopt;
      cured_[cause.cure_key] = times_with(*cause.cure);
    }
    const std::vector<double>& times = cured_[cause.cure_key];
    if (result >= times.size() || result >= baseline_.size() || times[result] <= 0) return std::nullopt;
    return std::max(baseline_[result] / times[result], 1.0);
  }

 private:
  // Empty if the changed launch cannot run, which is no fault of the user's own.
  std::vector<double> times_with(const Cure& cure) {
    GpuModel gpu = gpu_;
    if (cure.model) cure.model(gpu);
    HookedWorkload cured(workload_, hooks_of(cure));
    std::vector<double> times;
    try {
      for (const Prediction& result : run_steps(cured, gpu, options_, cured.reports_each_launch()))
        times.push_back(result.time_us);
    } catch (const InputError&) {
      times.clear();
    }
    return times;
  }

  Workload& workload_;
  const GpuModel& gpu_;
  bool tiny_;
  SimulationOptions options_;
  std::vector<double> baseline_;
  std::map<std::string, std::vector<double>> cured_;
};

// Of a limiter other than the memory system, its sites' waste can explain only a part.
double memory_share(const Prediction& result) {
  if (result.limiter == Limiter::latency) return 1;
  double share = 0;
  for (const ResourceUse& use : result.resources) {
    if (use.resource != Limiter::issue && use.resource != Limiter::tensor && use.resource != Limiter::launch)
      share = std::max(share, use.share);
  }
  return share;
}

void add_priced_causes(Pricer pricer, const Survey& survey, const GpuModel& gpu, Results& results) {
  std::vector<std::pair<std::size_t, Cause>> causes;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Evidence evidence{results[i], survey, gpu};
    for (Cause& cause : site_causes(evidence))
      causes.emplace_back(i, std::move(cause)).second.stake *= memory_share(results[i]);
    for (Cause& cause : launch_causes(evidence)) causes.emplace_back(i, std::move(cause));
  }
  std::ranges::stable_sort(causes, std::greater{},
                           [&](const auto& one) { return one.second.stake * results[one.first].time_us; });

  std::vector<std::vector<Finding>> findings(results.size());
  for (auto& [result, cause] : causes) {
    const std::optional<double> speedup = pricer.speedup(cause, result);
    if (!cause.certain && speedup.value_or(1) < least_proven_speedup) continue;
    for (Finding& finding : cause.findings) {
      if (speedup) finding.speedup = speedup;
      findings[result].push_back(std::move(finding));
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::ranges::stable_sort(findings[i], std::greater{},
                             [](const Finding& finding) { return finding.speedup.value_or(1); });
    std::ranges::move(findings[i], std::back_inserter(results[i].findings));
  }
}

}  // namespace

bool spoils_results(const Finding& finding) {
  constexpr std::string_view kinds[] = {"race", "divergent-barrier", "stale-texture-read", "unwritten-read"};
  return std::ranges::count(kinds, finding.kind) != 0;
}

std::vector<ExplainedPrediction> predict(Workload& workload, const GpuModel& gpu, const PredictOptions& options) {
  const bool apart = workload.reports_each_launch(), watched = options.findings || options.hazards;
  Survey survey;
  UnwrittenReads unwritten(apart);
  HookedWorkload surveyed(workload, survey.hooks()), checked(surveyed, unwritten.hooks());
  const StepWatcher note = [&](const Totals& step) { survey.note(step); };
  Results results;
  for (Prediction& result :
       run_steps(watched ? checked : workload, gpu, options.simulation, apart, watched ? note : nullptr)) {
    results.push_back({std::move(result)});
  }
  if (results.empty()) return results;
  if (watched) add_hazards(workload, survey, unwritten, options, results);

  // Findings draw on the classes of misses just where the run is tiny, whatever the report is to show.
  const bool tiny = is_tiny(results);
  if (tiny && (options.findings || options.cache_detail != CacheDetail::never))
    add_cache_reports(workload, gpu, options.simulation, results);
  if (options.findings) {
    std::vector<const Prediction*> all;
    for (const Prediction& result : results) all.push_back(&result);
    survey.complete(workload, all);
    add_priced_causes(Pricer(workload, gpu, options.simulation, results), survey, gpu, results);
  }
  if (!tiny && options.cache_detail == CacheDetail::always)
    add_cache_reports(workload, gpu, options.simulation, results);
  if (options.cache_detail == CacheDetail::never)
    for (ExplainedPrediction& result : results) result.caches.reset();
  return results;
}

}  // namespace warpcast
