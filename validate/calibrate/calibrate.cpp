#include "validate/calibrate/calibrate.hpp"

#include <cmath>
#include <cstdlib>
#include <map>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"
#include "validate/calibrate/stages.hpp"
#include "validate/compare/card.hpp"

namespace warpcast {
namespace calibration {

std::vector<const ProbeResult*> probes_named(const Calibration& result, std::string_view pattern) {
  std::vector<const ProbeResult*> found;
  for (const ProbeResult& one : result.probes)
    if (one.measured && matches_pattern(pattern, one.probe.name)) found.push_back(&one);
  return found;
}

void set_found(Calibration& result, std::string_view key, const std::string& text, Provenance provenance) {
  try {
    GpuModel changed = result.gpu;
    set_model_text(changed, key, text, std::move(provenance));
    check_model(changed);
    result.gpu = std::move(changed);
  } catch (const InputError& error) {
    warn_inherited(result, key, error.what());
  }
}

void inherit_again(Calibration& result, std::string_view key) {
  set_found(result, key, model_value(result.base, key).text,
            derive_model(result.base, result.gpu.name).provenance.at(std::string(key)));
}

void warn_inherited(Calibration& result, std::string_view keys, std::string_view reason) {
  result.warnings.push_back(text_of("{} left as in {}: {}", keys, result.base.name, reason));
}

std::string rounded_text(double number) {
  return text_of("{}", std::strtod(text_of("{:.4g}", number).c_str(), nullptr));
}

}  // namespace calibration

namespace {

void require_sizes(const Device& device, const std::string& origin) {
  constexpr unsigned most_sms = 4096;
  if (device.sms == 0 || device.sms > most_sms || device.l2_bytes == 0)
    throw InputError({origin},
                     text_of("a GPU with {} SMs and {} bytes of L2 cannot be probed", device.sms, device.l2_bytes),
                     "--from takes a file that calibrate --save-probes wrote");
}

// The cost of a launch differs by some percent from one CUDA context to the next, and each measurement has its own.
void average_over_contexts(Measurement& data, std::span<const std::shared_ptr<const Case>> cases,
                           const MeasureOptions& options) {
  constexpr int contexts = 12;
  std::map<std::string, int> repeats;
  for (int context = 1; context < contexts; ++context) {
    const Measurement again = measure(cases, options);
    for (CaseMeasurement& mean : data.cases) {
      const CaseMeasurement* one = again.find(mean.name);
      if (one == nullptr || !one->ok() || !mean.ok()) continue;
      const int count = ++repeats[mean.name] + 1;
      for (const auto field : {&CaseMeasurement::time_us, &CaseMeasurement::warm_time_us,
                               &CaseMeasurement::event_time_us, &CaseMeasurement::cycles})
        if (mean.*field && one->*field) *(mean.*field) += (*(one->*field) - *(mean.*field)) / count;
    }
  }
}

void simulate_every_probe(Calibration& result, const CalibrateOptions& options) {
  Activity activity(options.monitor, "checking the fit");
  parallel_for(result.probes.size(), options.threads, [&](std::size_t i) {
    activity.update(i, result.probes.size());
    ProbeResult& one = result.probes[i];
    try {
      if (one.measured) one.simulated = calibration::simulated_cost(one.probe, result.gpu);
    } catch (const InputError&) {
      one.simulated.reset();  // the base lacks what the probe uses, such as tensor cores
    }
  });
}

}  // namespace

std::vector<std::string> Calibration::found_keys() const {
  std::vector<std::string> keys;
  for (const ModelValue& value : model_values(gpu))
    if (value.provenance.origin != Origin::inherited) keys.push_back(value.key);
  return keys;
}

Measurement run_probes(MeasureOptions options, const Monitor& monitor) {
  const Device device = describe_device(options.device);
  require_sizes(device, device.name);
  std::vector<std::shared_ptr<const Case>> cases, launches;
  for (const calibration::Probe& probe : calibration::probes_for(device)) {
    for (const std::uint64_t length : {probe.lengths.shorter, probe.lengths.longer})
      if (length != 0) cases.push_back(calibration::case_of(probe, device.sms, length, device.compute_capability()));
    if (probe.name.starts_with("launch_")) launches.push_back(cases.back());
  }
  options.counters = false;
  Activity activity(monitor, "probing");
  options.progress = [&](const Measurement& so_far, std::size_t total) {
    activity.update(so_far.cases.size(), total, so_far.cases.back().name);
  };
  Measurement data = measure(cases, options);
  options.progress = [&](const Measurement&, std::size_t) { activity.update(1.0, "launches again"); };
  average_over_contexts(data, launches, options);
  return data;
}

Calibration calibrate(const Measurement& data, const std::string& origin, const GpuModel& base,
                      const CalibrateOptions& options) {
  require_sizes(data.device, origin);
  Calibration result{data.device, base, derive_model(base, options.name)};
  result.gpu.description = text_of("{}, calibrated from {}", data.device.name, base.name);
  if (data.device.major != 0) result.gpu.compute_capability = text_of("{}.{}", data.device.major, data.device.minor);
  result.warnings = data.notes;
  calibration::read_probes(result, data, origin);
  calibration::take_queried_values(result);
  calibration::take_steps(result);
  calibration::take_async_steps(result);
  calibration::take_fits(result, options);
  if (options.only.empty()) {
    calibration::take_async_choices(result);
    calibration::check_miss_passes(result);
  }
  if (options.simulate_all) simulate_every_probe(result, options);
  return result;
}

Calibration calibrate(const Measurement& data, const std::string& origin, const CalibrateOptions& options) {
  return calibrate(data, origin, load_model(model_for(data.device)), options);
}

}  // namespace warpcast
