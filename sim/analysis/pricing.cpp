#include "sim/analysis/pricing.hpp"

#include <algorithm>
#include <map>

#include "sim/analysis/causes.hpp"
#include "sim/run/steps.hpp"
#include "traces/case/case.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_simulations = 4, most_tiny_simulations = 8;
constexpr double least_stake = 0.04, least_proven_speedup = 1.05;

// A cause in one kernel of one result. With a single kernel, the two are the same.
struct Suspect {
  std::size_t result = 0;
  Prediction* kernel = nullptr;
  Cause cause;
};

// Simulates the workload with cures applied, in the same mode as the main run.
class Pricer {
 public:
  explicit Pricer(const MainRun& run) : run_(run), options_(run.options.simulation) {
    options_.exact |= options_.observer != nullptr;
    options_.observer = nullptr;
  }

  // The kernel's time once it is cured.
  std::optional<double> cured_us(const Suspect& suspect) {
    const Cause& cause = suspect.cause;
    if (!cause.cure) return std::nullopt;
    if (!cured_.contains(cause.cure_key)) {
      if (cured_.size() == (run_.tiny ? most_tiny_simulations : most_simulations)) return std::nullopt;
      if (!run_.tiny && cause.stake < least_stake) return std::nullopt;
      cured_[cause.cure_key] = results_with(*cause.cure);
    }
    const std::vector<Prediction>& results = cured_[cause.cure_key];
    if (suspect.result >= results.size()) return std::nullopt;
    const Prediction& whole = results[suspect.result];
    const auto own = std::ranges::find(whole.kernels, suspect.kernel->name, &Prediction::name);
    const double time_us = own == whole.kernels.end() ? whole.time_us : own->time_us;
    const auto launches = static_cast<double>(std::max<std::size_t>(suspect.kernel->launches.size(), 1));
    const double work_us = std::max(time_us - launches * run_.gpu.launch.overhead_us, 0.0);
    if (time_us <= 0) return std::nullopt;
    return std::min(time_us + work_us * (1 / cause.cure->work_share - 1), suspect.kernel->time_us);
  }

 private:
  // Empty if the changed launch cannot run, which is no fault of the user's own.
  std::vector<Prediction> results_with(const Cure& cure) try {
    GpuModel gpu = run_.gpu;
    if (cure.model) cure.model(gpu);
    HookedWorkload cured(run_.workload, hooks_of(cure));
    return run_steps(cured, gpu, options_, cured.reports_each_launch());
  } catch (const InputError&) {
    return {};
  }

  const MainRun& run_;
  SimulationOptions options_;
  std::map<std::string, std::vector<Prediction>> cured_;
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

const Launch* source_of(const Prediction& kernel, const Case* work) {
  if (work == nullptr) return nullptr;
  for (const auto& step : work->steps)
    if (const auto* launch = std::get_if<Launch>(&step); launch != nullptr && launch->kernel == kernel.launch.kernel)
      return launch;
  return nullptr;
}

std::vector<Cause> causes_in(const Prediction& kernel, const std::optional<CacheReport>& caches, const MainRun& run) {
  const Launch* source = source_of(kernel, run.options.work);
  const Evidence evidence{kernel, caches, run.survey, run.gpu, source, dialect_of(kernel, source)};
  std::vector<Cause> causes = site_causes(evidence);
  for (Cause& cause : causes) cause.stake *= memory_share(kernel);
  std::ranges::move(code_causes(evidence), std::back_inserter(causes));
  std::ranges::move(launch_causes(evidence), std::back_inserter(causes));
  for (Cause& cause : causes)
    for (Finding& finding : cause.findings) translate_advice(finding, evidence.dialect);
  return causes;
}

// Costliest first.
std::vector<Suspect> suspects_in(std::vector<ExplainedPrediction>& results, const MainRun& run) {
  std::vector<Suspect> suspects;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Prediction& whole = results[i];
    for (Prediction& kernel : whole.kernels.empty() ? std::span(&whole, 1) : std::span(whole.kernels))
      for (Cause& cause : causes_in(kernel, results[i].caches, run)) suspects.push_back({i, &kernel, std::move(cause)});
  }
  std::ranges::stable_sort(suspects, std::greater{},
                           [](const Suspect& one) { return one.cause.stake * one.kernel->time_us; });
  return suspects;
}

}  // namespace

void add_priced_causes(const MainRun& run, std::vector<ExplainedPrediction>& results) {
  Pricer pricer(run);
  std::map<Prediction*, std::vector<Finding>> found;
  for (const Suspect& suspect : suspects_in(results, run)) {
    const std::optional<double> cured_us = pricer.cured_us(suspect);
    const double own_us = suspect.kernel->time_us, saved_us = own_us - cured_us.value_or(own_us);
    if (!suspect.cause.certain && own_us < least_proven_speedup * (own_us - saved_us)) continue;
    for (Prediction* owner : std::set<Prediction*>{suspect.kernel, &results[suspect.result]}) {
      for (Finding finding : suspect.cause.findings) {
        if (cured_us) finding.speedup = owner->time_us / (owner->time_us - saved_us);
        // A tiny run shows a pattern, whose remedy holds for a larger one.
        if (cured_us && !run.tiny && saved_us < 0.01 * own_us) finding.advice.clear();
        found[owner].push_back(std::move(finding));
      }
    }
  }
  for (Prediction& result : results)
    if (std::optional<Finding> finding = launch_overhead(result, run.gpu))
      found[&result].push_back(std::move(*finding));
  for (auto& [owner, findings] : found) {
    std::ranges::stable_sort(findings, std::greater{}, [](const Finding& one) { return one.speedup.value_or(1); });
    std::ranges::move(findings, std::back_inserter(owner->findings));
  }
}

}  // namespace warpcast
