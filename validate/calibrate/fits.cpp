// Works through the table of fits.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <utility>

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
constexpr double most_uncertainty = 0.5;
constexpr double least_lead = 0.015;  // of the best choice over the next, as a share of a probe's cost

std::vector<std::string> words_in(std::string_view list) {
  std::istringstream in{std::string(list)};
  std::vector<std::string> words;
  for (std::string word; in >> word;) words.push_back(word);
  return words;
}

// Whether the card has what the fit is about.
bool applies(const Fit& fit, const Calibration& result) {
  if (fit.suits != nullptr && !fit.suits(result.gpu)) return false;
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
  // No probe feels a rate that is out of the SMs' reach: the base's on a smaller card, or one that an earlier round
  // raised in vain against another limit.
  if (key.ends_with("_gbs") || key.ends_with("_per_ns")) {
    const double scaled = model_number(result.base, key) * result.gpu.sm.count / result.base.sm.count;
    if (value.provenance.origin == Origin::inherited || start > 2 * scaled) start = scaled;
  }
  return {start > 0 ? start : 1, value.least, value.most};
}

// `changed` differs from `before` in that key.
void move_followers(GpuModel& changed, const GpuModel& before, std::string_view key) {
  for (const Follower& follower : followers) {
    if (follower.leader != key) continue;
    const double scale = model_number(changed, key) / model_number(before, key);
    if (std::abs(scale - 1) < 0.1) continue;
    const ModelValue value = model_value(before, follower.key);
    set_model_text(changed, follower.key, rounded_text(std::clamp(scale * *value.number, value.least, value.most)),
                   value.provenance.origin == Origin::measured
                       ? value.provenance
                       : Provenance{Origin::assumed, text_of("the base's, scaled as {} is", key)});
  }
}

double norm_of(const std::vector<double>& residuals) {
  return std::sqrt(std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0));
}

// One row of the table, through all rounds.
class Fitter {
 public:
  Fitter(const Fit& fit, Calibration& result, unsigned threads)
      : fit_(fit), keys_(words_in(fit.keys)), result_(result), threads_(threads) {}

  void run() {
    try {
      if (!applies(fit_, result_) || !find_points() || still_holds()) return;
      const std::size_t warnings = result_.warnings.size();
      fit_.choices.empty() ? take_estimates() : take_choice();
      if (result_.warnings.size() != warnings) closest_.clear();
    } catch (const InputError& error) {
      closest_.clear();
      warn_inherited(result_, joined(keys_), error.what());
    }
  }

 private:
  bool find_points() {
    points_.clear();
    for (const std::string& pattern : words_in(fit_.probes)) {
      const std::vector<const ProbeResult*> named = probes_named(result_, pattern);
      if (named.empty()) {
        for (const std::string& key : keys_)
          if (!was_found(key)) warn_inherited(result_, key, text_of("{} has no result", pattern));
        return false;
      }
      points_.insert(points_.end(), named.begin(), named.end());
    }
    return true;
  }

  // Whether the fits since its last have left its probes' costs alone.
  bool still_holds() {
    if (closest_.empty()) return false;
    const std::vector<double> last = std::exchange(closest_, {});
    return std::ranges::equal(residuals_of(result_.gpu), last,
                              [](double now, double then) { return std::abs(now - then) < least_uncertainty; });
  }

  std::vector<double> residuals_of(const GpuModel& trial) {
    check_model(trial);
    std::vector<double> residuals(points_.size());
    parallel_for(points_.size(), threads_, [&](std::size_t i) {
      residuals[i] = std::log(std::max(simulated_cost(points_[i]->probe, trial) / *points_[i]->measured, 1e-6));
    });
    if (closest_.empty() || norm_of(residuals) <= norm_of(closest_)) closest_ = residuals;
    return residuals;
  }

  void take_choice() {
    std::vector<std::pair<double, std::string>> misfits;
    for (const std::string& choice : words_in(fit_.choices)) {
      GpuModel trial = result_.gpu;
      try {
        set_model_text(trial, fit_.keys, choice);
        move_followers(trial, result_.gpu, fit_.keys);
        misfits.emplace_back(norm_of(residuals_of(trial)), choice);
      } catch (const InputError&) {
        continue;  // the rest of the model rules it out
      }
    }
    std::ranges::sort(misfits);
    if (misfits.size() < 2 || misfits[1].first - misfits[0].first < least_lead)
      return give_up(keys_.front(), text_of("{} cannot tell its values apart", fit_.probes));
    take(keys_.front(), misfits[0].second, 0);
  }

  void take_estimates() {
    GpuModel trial = result_.gpu;
    std::vector<Unknown> unknowns;
    for (const std::string& key : keys_) unknowns.push_back(unknown_for(key, result_));
    std::vector<double> noise;
    for (const ProbeResult* point : points_) noise.push_back(point->noise);
    const auto estimates = least_squares(unknowns, noise, [&](const std::vector<double>& values) {
      for (std::size_t i = 0; i < keys_.size(); ++i)
        set_model_number(trial, keys_[i], std::clamp(values[i], unknowns[i].least, unknowns[i].most));
      return residuals_of(trial);
    });
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (std::ranges::count(may_be_zero, keys_[i]) != 0 && estimates[i] && is_best_at_zero(*estimates[i])) {
        take(keys_[i], "0", 0);
      } else if (!estimates[i] || estimates[i]->uncertainty > most_uncertainty) {
        give_up(keys_[i], text_of("it hardly changes the cost of {}", fit_.probes));
      } else {
        take(keys_[i], rounded_text(estimates[i]->value), std::max(estimates[i]->uncertainty, least_uncertainty));
      }
    }
  }

  // The search is over logarithms, and so never gets there. Against a value that it did find, zero needs a lead.
  bool is_best_at_zero(const Estimate& found) {
    GpuModel trial = result_.gpu;
    set_model_number(trial, keys_.front(), 0);
    const double least_so_far = norm_of(closest_) - (found.uncertainty > most_uncertainty ? 0 : least_uncertainty);
    return norm_of(residuals_of(trial)) < least_so_far;
  }

  void take(const std::string& key, const std::string& text, double uncertainty) {
    const GpuModel before = result_.gpu;
    set_found(result_, key, text,
              {keys_.size() == 1 ? Origin::measured : Origin::fitted, text_of("probes: {}", fit_.probes), uncertainty});
    move_followers(result_.gpu, before, key);
  }

  [[nodiscard]] bool was_found(const std::string& key) const {
    const Origin origin = result_.gpu.provenance.at(key).origin;
    return origin == Origin::measured || origin == Origin::fitted;
  }

  // What an earlier round found rested on values that have changed since.
  void give_up(const std::string& key, const std::string& reason) {
    if (was_found(key)) inherit_again(result_, key);
    warn_inherited(result_, key, reason);
  }

  const Fit& fit_;
  std::vector<std::string> keys_;
  Calibration& result_;
  unsigned threads_;
  std::vector<const ProbeResult*> points_;
  std::vector<double> closest_;  // the smallest residuals of its last run, if that found every value
};

}  // namespace

// A probe also feels values further down the table, so a round only finds where the next one starts.
void take_fits(Calibration& result, const CalibrateOptions& options) {
  constexpr std::size_t rounds = 3;
  const std::size_t earlier_warnings = result.warnings.size();
  std::vector<Fitter> fitters;
  for (const Fit& fit : fit_table)
    if (is_wanted(fit, options)) fitters.emplace_back(fit, result, options.threads);
  Activity activity(options.monitor, "fitting");
  for (std::size_t round = 0, done = 0; round < rounds; ++round) {
    result.warnings.resize(earlier_warnings);
    for (Fitter& fitter : fitters) {
      fitter.run();
      activity.update(++done, rounds * fitters.size());
    }
  }
}

}  // namespace warpcast::calibration
