// Works through the table of fits.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"
#include "validate/calibrate/fit_table.hpp"
#include "validate/calibrate/least_squares.hpp"
#include "validate/calibrate/stages.hpp"

namespace warpcast::calibration {
namespace {

constexpr double least_uncertainty = 0.002;  // where the fit stops
constexpr double most_uncertainty = 1;
constexpr double least_lead = 0.005;  // of the best choice over the next, as a share of a probe's cost

using Points = std::vector<const ProbeResult*>;

std::vector<std::string> words_in(std::string_view list) {
  std::istringstream in{std::string(list)};
  std::vector<std::string> words;
  for (std::string word; in >> word;) words.push_back(word);
  return words;
}

// Whether the card has what the fit is about.
bool applies(const Fit& fit, const Calibration& result) {
  if (fit.keys == "l2.far_latency" || fit.keys == "l2.fabric_gbs") return result.gpu.l2.partitions > 1;
  const std::string first = words_in(fit.probes).front();
  return std::ranges::any_of(result.probes,
                             [&](const ProbeResult& one) { return matches_pattern(first, one.probe.name); });
}

bool is_wanted(const Fit& fit, const CalibrateOptions& options) {
  const std::vector<std::string> keys = words_in(fit.keys);
  return options.only.empty() || std::ranges::any_of(options.only, [&](const std::string& pattern) {
           return std::ranges::any_of(keys, [&](const std::string& key) { return matches_pattern(pattern, key); });
         });
}

// A value that the base has no use for starts from the default model's.
Unknown unknown_for(const std::string& key, const Calibration& result) {
  const ModelValue value = model_value(result.gpu, key);
  double start = model_number(result.gpu, key);
  if (start <= 0) start = model_number(load_model(default_model), key);
  // On a much smaller card the base's rate would be out of the SMs' reach, and no probe would feel it.
  if (value.provenance.origin == Origin::inherited && (key.ends_with("_gbs") || key.ends_with("_per_ns")))
    start *= static_cast<double>(result.gpu.sm.count) / result.base.sm.count;
  return {start > 0 ? start : 1, value.least, value.most};
}

void follow_leader(Calibration& result, std::string_view key) {
  for (const Follower& follower : followers) {
    if (follower.leader != key) continue;
    const double scale = model_number(result.gpu, key) / model_number(result.base, key);
    if (std::abs(scale - 1) < 0.1) continue;
    set_found(result, follower.key, rounded_text(scale * model_number(result.base, follower.key)),
              {Origin::assumed, text_of("the base's, scaled as {} is", key)});
  }
}

std::vector<double> residuals_of(const Points& points, const GpuModel& trial, unsigned threads) {
  check_model(trial);
  std::vector<double> residuals(points.size());
  parallel_for(points.size(), threads, [&](std::size_t i) {
    residuals[i] = std::log(std::max(simulated_cost(points[i]->probe, trial) / *points[i]->measured, 1e-6));
  });
  return residuals;
}

std::vector<std::optional<Estimate>> estimate(const std::vector<std::string>& keys, const Points& points,
                                              const Calibration& result, unsigned threads) {
  GpuModel trial = result.gpu;
  std::vector<Unknown> unknowns;
  for (const std::string& key : keys) unknowns.push_back(unknown_for(key, result));
  std::vector<double> noise;
  for (const ProbeResult* point : points) noise.push_back(point->noise);
  return least_squares(unknowns, noise, [&](const std::vector<double>& values) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      set_model_number(trial, keys[i], std::clamp(values[i], unknowns[i].least, unknowns[i].most));
    return residuals_of(points, trial, threads);
  });
}

void take_choice(Calibration& result, const Fit& fit, const Points& points, unsigned threads) {
  std::vector<std::pair<double, std::string>> misfits;
  for (const std::string& choice : words_in(fit.choices)) {
    GpuModel trial = result.gpu;
    try {
      set_model_text(trial, fit.keys, choice);
      const std::vector<double> residuals = residuals_of(points, trial, threads);
      misfits.emplace_back(std::sqrt(std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0)),
                           choice);
    } catch (const InputError&) {
      continue;  // the rest of the model rules it out
    }
  }
  std::ranges::sort(misfits);
  if (misfits.size() < 2 || misfits[1].first - misfits[0].first < least_lead)
    return warn_inherited(result, fit.keys, text_of("{} cannot tell its values apart", fit.probes));
  set_found(result, fit.keys, misfits[0].second, {Origin::measured, text_of("probes: {}", fit.probes), 0});
}

void take_fit(Calibration& result, const Fit& fit, unsigned threads) {
  const std::vector<std::string> keys = words_in(fit.keys);
  Points points;
  for (const std::string& pattern : words_in(fit.probes)) {
    const std::vector<const ProbeResult*> named = probes_named(result, pattern);
    if (named.empty()) return warn_inherited(result, joined(keys), text_of("{} has no result", pattern));
    points.insert(points.end(), named.begin(), named.end());
  }
  if (!fit.choices.empty()) return take_choice(result, fit, points, threads);
  const auto estimates = estimate(keys, points, result, threads);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!estimates[i] || estimates[i]->uncertainty > most_uncertainty) {
      warn_inherited(result, keys[i], text_of("it hardly changes the cost of {}", fit.probes));
      continue;
    }
    set_found(result, keys[i], rounded_text(estimates[i]->value),
              {keys.size() == 1 ? Origin::measured : Origin::fitted, text_of("probes: {}", fit.probes),
               std::max(estimates[i]->uncertainty, least_uncertainty)});
    follow_leader(result, keys[i]);
  }
}

}  // namespace

// A probe also feels values further down the table, so the first round only finds where the second starts.
void take_fits(Calibration& result, const CalibrateOptions& options) {
  constexpr int rounds = 2;
  const std::size_t earlier_warnings = result.warnings.size();
  Activity activity(options.monitor, "fitting");
  double done = 0;
  for (int round = 0; round < rounds; ++round) {
    result.warnings.resize(earlier_warnings);
    for (const Fit& fit : fit_table) {
      try {
        if (applies(fit, result) && is_wanted(fit, options)) take_fit(result, fit, options.threads);
      } catch (const InputError& error) {
        warn_inherited(result, joined(words_in(fit.keys)), error.what());
      }
      activity.update(++done / (rounds * std::size(fit_table)));
    }
  }
}

}  // namespace warpcast::calibration
