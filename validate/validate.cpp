#include "validate/validate.hpp"

#include <algorithm>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/compare/compare.hpp"

namespace warpcast {
namespace {

std::vector<Subject> subjects_of(const std::vector<Input>& inputs, const Request& request) {
  Activity activity(request.monitor, "loading");
  return load_subjects(inputs, request.input, request.threads,
                       [&](std::size_t done, std::size_t total) { activity.update(done, total); });
}

Measurement measured_with_progress(const std::vector<Subject>& subjects, MeasureOptions hardware,
                                   const Monitor& monitor) {
  std::optional<Activity> activity(std::in_place, monitor, "timing");
  hardware.progress = [&](const Measurement& so_far, std::size_t total) {
    activity->update(so_far.cases.size(), total, so_far.cases.back().name);
    if (so_far.cases.size() == total && hardware.counters) activity.emplace(monitor, "reading counters");
  };
  hardware.counter_progress = [&](const Measurement&, double fraction) { activity->update(fraction); };
  return measure_subjects(subjects, hardware);
}

Validation predict_beside(const std::vector<Subject>& subjects, const Recording& recording, const Request& request,
                          const ValidationOptions& asked) {
  const Device& device = recording.measurement.device;
  GpuChoice choice = request.gpus;
  if (choice.names.empty()) choice.names = {model_for(device)};
  const GpuModel gpu = choice.load_one();
  Activity activity(request.monitor, "predicting");
  ValidateOptions options{{.cache = request.cache, .exact = request.exact, .threads = request.threads},
                          asked.shortest_us};
  options.simulation.progress = [&](double fraction) { activity.update(fraction); };
  options.progress = [&](std::size_t done, std::size_t total) { activity.update(done, total); };
  Validation validation = validate(subjects, recording, gpu, options);
  if (request.gpus.names.empty() && !model_named_by(device))
    validation.notes.push_back(
        text_of("{} stands in for {}; choose a model with --gpu, or make one with warpcast calibrate", gpu.name,
                device.name.empty() ? "a GPU that the file does not name" : device.name));
  return validation;
}

void check_outputs_too(Validation& validation, const std::vector<Subject>& subjects, const Request& request,
                       const LiveValidationOptions& asked) {
  Activity activity(request.monitor, "checking outputs");
  OutputOptions options{asked.hardware.device, request.threads, asked.hardware.timeout_s};
  const std::uint64_t memory_bytes = asked.output_memory_bytes.value_or(options.limits.memory_bytes);
  options.limits = request.input.limits;
  options.limits.memory_bytes = memory_bytes;
  options.sequence_instructions = asked.output_instructions.value_or(options.sequence_instructions);
  options.progress = [&](std::size_t done, std::size_t total) { activity.update(done, total); };
  add_output_checks(validation, subjects, options);
}

}  // namespace

Measurement measure(const std::vector<Input>& inputs, const Request& request, const MeasureOptions& hardware) {
  return measured_with_progress(subjects_of(inputs, request), hardware, request.monitor);
}

Measurer gpu_measurer(const MeasureOptions& hardware) {
  static_cast<void>(describe_device(hardware.device));
  return [hardware](const std::vector<std::shared_ptr<const Case>>& cases, bool warm, const auto& report) {
    MeasureOptions options = hardware;
    options.counters = false;
    options.warm = warm;
    options.progress = [&](const Measurement& so_far, std::size_t) {
      const CaseMeasurement& one = so_far.cases.back();
      report({one.error, one.time_us, one.warm_time_us});
    };
    return measure(cases, options).notes;
  };
}

Validation validate(const std::vector<Input>& inputs, const Recording& measured, const Request& request,
                    const ValidationOptions& options) {
  return predict_beside(subjects_of(inputs, request), measured, request, options);
}

Validation validate(Recording ours, const Recording& measured, const Request& request,
                    const ValidationOptions& options) {
  const std::vector<std::string>& patterns = request.input.cases;
  std::erase_if(ours.measurement.cases, [&](const CaseMeasurement& one) {
    return !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return matches_pattern(pattern, one.name);
    });
  });
  return compare_measurements(ours, measured, {{.cache = request.cache}, options.shortest_us});
}

Validation validate_live(const std::vector<Input>& inputs, const Request& request,
                         const LiveValidationOptions& options) {
  if (!request.gpus.names.empty()) static_cast<void>(request.gpus.load_one());  // a mistake should cost no GPU time
  const std::vector<Subject> subjects = subjects_of(inputs, request);
  Validation validation;
  if (options.times) {
    const Recording recording{"the measurement", measured_with_progress(subjects, options.hardware, request.monitor)};
    if (options.store) options.store(recording.measurement);
    validation = predict_beside(subjects, recording, request, options);
  } else {
    validation = untimed_validation(subjects);
    validation.device = describe_device(options.hardware.device).name;
  }
  if (options.outputs) check_outputs_too(validation, subjects, request, options);
  validation.live = true;
  return validation;
}

}  // namespace warpcast
