#include "sim/forecast.hpp"

#include <algorithm>
#include <mutex>
#include <optional>

#include "sim/report/figures.hpp"
#include "sim/report/warp_report.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_warps = 4;
constexpr std::uint64_t bytes_per_case = std::uint64_t{2} << 30;

using Results = std::vector<CaseReport>;

std::vector<ExpectationResult> check_all(const std::vector<Expectation>& expectations, const CaseReport& one) {
  std::vector<ExpectationResult> results;
  for (const Expectation& expectation : expectations) {
    if (!expectation.applies_to(one.gpu.name)) continue;
    const Verdict verdict = check(expectation, report::result_scope(one.prediction, one.gpu.name));
    results.push_back({expectation.place.text(), expectation.condition, verdict.values, verdict.holds});
  }
  return results;
}

bool same_site(const Site& left, const Site& right) {
  return left.line == right.line && left.column == right.column && left.space == right.space && left.op == right.op &&
         left.file == right.file;
}

void add_warps(CaseReport& one, Workload& workload, std::uint64_t launch, const GpuModel& gpu) {
  try {
    workload.rewind();
    const std::vector<CapturedAccess> accesses = capture_accesses(workload, {launch});
    for (const SiteCost* cost : report::costliest_sites(one.prediction)) {
      const auto found = std::ranges::find_if(
          accesses, [&](const CapturedAccess& access) { return same_site(access.site, cost->site); });
      if (found != accesses.end() && one.warps.size() < most_warps)
        one.warps.push_back(report::explain_site(*found, {&gpu, 1}));
    }
  } catch (const InputError& error) {
    one.prediction.notes.push_back(std::string("No warp is drawn: ") + error.what());
  }
}

Results predict_case(const Forecast& forecast, const InputCase& source, std::size_t gpu,
                     const PredictOptions& options) {
  constexpr std::size_t most_launches_drawn = 16;  // each takes another pass over the trace
  try {
    const LoadedCase loaded = source.load(forecast.gpus[gpu].compute_capability);
    const std::unique_ptr<Workload> workload = loaded.workload();
    Results results;
    for (ExplainedPrediction& prediction : predict(*workload, forecast.gpus[gpu], options)) {
      CaseReport one{forecast.labels[gpu]};
      one.caches = std::move(prediction.caches);
      one.prediction = std::move(prediction);
      one.searched = options.findings;
      one.expectations = check_all(loaded.expectations, one);
      if (forecast.with_warps && results.size() < most_launches_drawn)
        add_warps(one, *workload, results.size(), forecast.gpus[gpu]);
      results.push_back(std::move(one));
    }
    return results;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    return {{forecast.labels[gpu], {source.name}, failure_of(error)}};
  }
}

// Hands results on in order, whichever thread finishes them.
class InOrder {
 public:
  InOrder(std::size_t count, std::function<void(CaseReport)> deliver) : waiting_(count), deliver_(std::move(deliver)) {}

  void finish(std::size_t job, Results results) {
    const std::lock_guard lock(mutex_);
    waiting_[job] = std::move(results);
    ++finished_;
    while (next_ < waiting_.size() && waiting_[next_])
      for (CaseReport& one : *waiting_[next_++]) deliver_(std::move(one));
  }

  [[nodiscard]] std::size_t finished() {
    const std::lock_guard lock(mutex_);
    return finished_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::optional<Results>> waiting_;
  std::function<void(CaseReport)> deliver_;
  std::size_t next_ = 0, finished_ = 0;
};

}  // namespace

void run_forecast(const Forecast& forecast, const std::function<void(CaseReport)>& deliver) {
  const std::size_t jobs = forecast.cases.size() * forecast.gpus.size();
  const unsigned asked = forecast.options.simulation.threads;
  const auto at_once =
      static_cast<unsigned>(std::clamp<std::size_t>(jobs, 1, asked != 0 ? asked : usable_cores(bytes_per_case)));
  Activity progress(forecast.monitor, "predicting");
  InOrder results(jobs, deliver);
  parallel_for(jobs, at_once, [&](std::size_t job) {
    const InputCase& source = forecast.cases[job / forecast.gpus.size()];
    PredictOptions options = forecast.options;
    if (at_once > 1) options.simulation.threads = std::max(1U, (asked != 0 ? asked : usable_cores()) / at_once);
    options.simulation.progress = [&](double fraction) {
      if (jobs == 1)
        progress.update(fraction, source.name);
      else
        progress.update(results.finished(), jobs, source.name);
    };
    options.simulation.progress(0);
    results.finish(job, predict_case(forecast, source, job % forecast.gpus.size(), options));
  });
}

}  // namespace warpcast
