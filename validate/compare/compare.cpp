#include "validate/compare/compare.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::uint64_t prediction_bytes = std::uint64_t{2} << 30;

double percent_off(double predicted, double measured) {
  return measured == 0 ? 100 : 100 * (predicted - measured) / measured;
}

using Counters = std::map<std::string, double>;

std::optional<double> instruction_error(const Counters& predicted, const Counters& measured) {
  const std::string name = "smsp__inst_executed.sum";
  if (!predicted.contains(name) || !measured.contains(name)) return std::nullopt;
  return percent_off(predicted.at(name), measured.at(name));
}

// A reason that is left out has no share.
Counters stall_shares(Counters counters) {
  std::erase_if(counters, [](const auto& counter) {
    return !(counter.second > 0) ||
           !matches_pattern("smsp__average_warps_issue_stalled_*_per_issue_active.ratio", counter.first);
  });
  double total = 0;
  for (const auto& counter : counters) total += counter.second;
  for (auto& counter : counters) counter.second /= total;
  return counters;
}

std::optional<double> stall_overlap(const Counters& predicted, const Counters& measured) {
  const Counters ours = stall_shares(predicted), theirs = stall_shares(measured);
  if (ours.empty() || theirs.empty()) return std::nullopt;
  double overlap = 0;
  for (const auto& [reason, share] : ours)
    if (theirs.contains(reason)) overlap += std::min(share, theirs.at(reason));
  return 100 * overlap;
}

// One row to be: a prediction, or why there is none.
struct Predicted {
  WantedCase wanted;
  std::string source, error;
  Prediction prediction;
};

Predicted row_for(const Subject& subject) {
  Predicted row{{subject.name, {}}, subject.source, subject.error, {}};
  if (!subject.loaded.work) return row;
  for (const auto& step : subject.loaded.work->steps)
    if (const auto* launch = std::get_if<Launch>(&step))
      row.wanted.launches.push_back(shape_of(launch->kernel, launch->grid, launch->block));
  return row;
}

// Sites and a sequence's parts are not compared, and would add up over thousands of cases.
Prediction slimmed(Prediction prediction) {
  prediction.sites = {};
  prediction.launches = {};
  return prediction;
}

std::vector<Predicted> predict_trace(const Subject& subject, const GpuModel& gpu, const SimulationOptions& options) {
  const std::unique_ptr<Workload> workload = subject.loaded.workload();
  std::vector<Prediction> predictions = workload->reports_each_launch()
                                            ? simulate_launches(*workload, gpu, options)
                                            : std::vector{simulate(*workload, gpu, options)};
  std::vector<Predicted> rows;
  for (Prediction& prediction : predictions) {
    const LaunchInfo& launch = prediction.launch;
    const WantedCase wanted{prediction.name, {shape_of(launch.kernel, launch.grid, launch.block)}};
    rows.push_back({wanted, subject.source, "", slimmed(std::move(prediction))});
  }
  return rows;
}

std::vector<CaseMeasurement> find_rows(const Recording& recording, const std::vector<Predicted>& rows) {
  std::vector<WantedCase> wanted;
  wanted.reserve(rows.size());
  for (const Predicted& row : rows) wanted.push_back(row.wanted);
  return find_cases(recording, wanted);
}

std::optional<double> time_of(const CaseMeasurement& measured, CacheState cache) {
  return cache == CacheState::warm ? measured.warm_time_us : measured.time_us;
}

bool too_short(const CaseMeasurement& measured, const ValidateOptions& options) {
  return measured.ok() && time_of(measured, options.simulation.cache).value_or(HUGE_VAL) < options.shortest_us;
}

struct Job {
  const Subject* subject;
  std::size_t row;
};

void predict_jobs(const std::vector<Job>& jobs, std::vector<Predicted>& rows, const GpuModel& gpu,
                  const ValidateOptions& options) {
  SimulationOptions simulation = options.simulation;
  const unsigned cores = simulation.threads != 0 ? simulation.threads : usable_cores(prediction_bytes);
  std::atomic<std::size_t> done = 0;
  if (jobs.size() > 1) {
    simulation.threads = static_cast<unsigned>(std::max<std::size_t>(cores / jobs.size(), 1));
    simulation.progress = [&](double) {
      if (options.progress) options.progress(done, jobs.size());
    };
  }
  parallel_for(jobs.size(), cores, [&](std::size_t n) {
    Predicted& row = rows[jobs[n].row];
    try {
      row.prediction = slimmed(simulate(*jobs[n].subject->loaded.workload(), gpu, simulation));
    } catch (const InputError& error) {
      row.error = error.what();
    }
    if (options.progress) options.progress(++done, jobs.size());
  });
}

Validation compare_rows(const std::vector<Predicted>& rows, const std::vector<CaseMeasurement>& measured,
                        const Recording& recording, const ValidateOptions& options) {
  Validation result;
  result.device = recording.measurement.device.name;
  result.warm = options.simulation.cache == CacheState::warm;
  result.notes = recording.measurement.notes;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    if (rows[n].error.empty() && too_short(measured[n], options)) continue;
    CaseValidation row = rows[n].error.empty() ? compare_case(rows[n].prediction, measured[n], options.simulation.cache)
                                               : CaseValidation{.error = rows[n].error};
    row.name = rows[n].wanted.name;
    row.source = rows[n].source;
    result.cases.push_back(std::move(row));
  }
  if (result.cases.size() < rows.size())
    result.notes.push_back(text_of("cases left out for taking less than {} µs: {}", options.shortest_us,
                                   rows.size() - result.cases.size()));
  if (!recording.launches.empty() && result.warm)
    result.notes.emplace_back("ncu flushes the caches unless it is given --cache-control none");
  result.summary = summarize(result.cases);
  return result;
}

}  // namespace

CaseValidation compare_case(const Prediction& predicted, const CaseMeasurement& measured, CacheState cache) {
  CaseValidation row{.name = measured.name, .error = measured.error};
  const std::optional<double> time = time_of(measured, cache);
  if (row.ok() && !time) row.error = text_of("it has no {}", cache == CacheState::warm ? "warm_time_us" : "time_us");
  if (!row.ok()) return row;
  row.predicted_us = predicted.time_us;
  row.measured_us = *time;
  row.error_percent = percent_off(row.predicted_us, row.measured_us);
  row.spread = measured.spread;
  row.limiter = name_of(predicted.limiter);
  row.sampled = predicted.sampled;
  row.instruction_error_percent = instruction_error(predicted.counters, measured.counters);
  if (cache != CacheState::warm) row.stall_overlap_percent = stall_overlap(predicted.counters, measured.counters);
  for (const auto& [name, count] : measured.counters) {
    const auto ours = predicted.counters.find(name);
    const bool exact = is_exact_count(name);
    if (ours == predicted.counters.end() || (cache == CacheState::warm && !exact)) continue;
    const double error = ours->second == count ? 0 : percent_off(ours->second, count);
    if (exact) row.counts_exact = row.counts_exact.value_or(true) && std::abs(error) <= 0.5;
    if (count != 0 || ours->second != 0) row.counters.push_back({name, ours->second, count, error});
  }
  return row;
}

Validation validate(const std::vector<Subject>& subjects, const Recording& recording, const GpuModel& gpu,
                    const ValidateOptions& options) {
  // What a trace holds shows only once it has been read.
  std::vector<Predicted> rows;
  std::vector<Job> jobs;
  for (const Subject& subject : subjects) {
    if (subject.error.empty() && !subject.loaded.work) {
      for (Predicted& row : predict_trace(subject, gpu, options.simulation)) rows.push_back(std::move(row));
      continue;
    }
    if (subject.error.empty()) jobs.push_back({&subject, rows.size()});
    rows.push_back(row_for(subject));
  }
  const std::vector<CaseMeasurement> measured = find_rows(recording, rows);
  std::erase_if(jobs, [&](const Job& job) { return !measured[job.row].ok() || too_short(measured[job.row], options); });
  // The longest first, so that no core is left alone with one at the end.
  std::stable_sort(jobs.begin(), jobs.end(),
                   [&](const Job& a, const Job& b) { return measured[a.row].time_us > measured[b.row].time_us; });
  predict_jobs(jobs, rows, gpu, options);

  Validation result = compare_rows(rows, measured, recording, options);
  result.gpu = gpu.name;
  return result;
}

Validation compare_measurements(const Recording& ours, const Recording& theirs, const ValidateOptions& options) {
  std::vector<Predicted> rows;
  for (const CaseMeasurement& one : ours.measurement.cases) {
    const std::optional<double> time = time_of(one, options.simulation.cache);
    rows.push_back({{one.name, {}},
                    ours.origin,
                    one.ok() && !time ? ours.origin + " has no such time" : one.error,
                    {.time_us = time.value_or(0), .counters = one.counters}});
  }
  Validation result = compare_rows(rows, find_rows(theirs, rows), theirs, options);
  for (CaseValidation& row : result.cases) row.limiter.clear();
  result.gpu = ours.origin;
  return result;
}

Validation untimed_validation(const std::vector<Subject>& subjects) {
  Validation result;
  for (const Subject& subject : subjects) result.cases.push_back({subject.name, subject.source, subject.error});
  result.summary = summarize(result.cases);
  return result;
}

void add_output_checks(Validation& validation, const std::vector<Subject>& subjects, const OutputOptions& options) {
  std::map<std::string, CaseValidation*> rows;
  for (CaseValidation& row : validation.cases)
    if (row.ok()) rows[row.name] = &row;
  std::vector<Subject> chosen = subjects;
  std::erase_if(chosen, [&](const Subject& subject) { return !rows.contains(subject.name); });
  std::stable_sort(chosen.begin(), chosen.end(), [&](const Subject& a, const Subject& b) {
    return rows[a.name]->measured_us > rows[b.name]->measured_us;
  });
  std::vector<OutputCheck> checks = check_outputs(runnable_cases(chosen), options);
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    if (checks[n].steps_left_out != 0)
      validation.notes.push_back(
          text_of("{}: outputs were compared without the last {} steps, which would take long; --output-instructions "
                  "allows more",
                  chosen[n].name, checks[n].steps_left_out));
    rows[chosen[n].name]->outputs = std::move(checks[n]);
  }
  validation.summary = summarize(validation.cases);
}

}  // namespace warpcast
