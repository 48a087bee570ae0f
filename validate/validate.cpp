#include "validate/validate.hpp"

#include <algorithm>

#include "traces/support/text.hpp"
#include "validate/compare/card.hpp"
#include "validate/compare/compare.hpp"

namespace warpcast {
namespace {

std::vector<Subject> subjects_of(const std::vector<Input>& inputs, const Request& request,
                                 const std::string& compute_capability) {
  if (request.cache == CacheState::dirty)
    throw InputError({}, "measurements start from a cold or a warm L2", "choose one of those");
  Activity activity(request.monitor, "loading");
  return load_subjects(inputs, request.input, compute_capability, request.threads,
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

GpuModel model_beside(const Device& device, const Request& request) {
  GpuChoice choice = request.gpus;
  if (choice.names.empty()) choice.names = {model_for(device)};
  return choice.load_one();
}

Validation predict_beside(const std::vector<Subject>& subjects, const Recording& recording, const Request& request,
                          const ValidationOptions& asked) {
  const Device& device = recording.measurement.device;
  const GpuModel gpu = model_beside(device, request);
  Activity activity(request.monitor, "predicting");
  ValidateOptions options{{.cache = request.cache, .exact = request.exact, .threads = request.threads},
                          asked.shortest_us};
  options.simulation.progress = [&](double fraction) { activity.update(fraction); };
  options.progress = [&](std::size_t done, std::size_t total) { activity.update(done, total); };
  Validation validation = validate(subjects, recording, gpu, options);
  if (const std::string note = stand_in_note(device, gpu, !request.gpus.names.empty()); !note.empty())
    validation.notes.push_back(note);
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
  const std::string capability = describe_device(hardware.device).compute_capability();
  return measured_with_progress(subjects_of(inputs, request, capability), hardware, request.monitor);
}

Measurer gpu_measurer(const MeasureOptions& hardware) {
  const auto time = [hardware](const std::vector<std::shared_ptr<const Case>>& cases, bool warm, const auto& report) {
    MeasureOptions options = hardware;
    options.counters = false;
    options.warm = warm;
    options.progress = [&](const Measurement& so_far, std::size_t) {
      const CaseMeasurement& one = so_far.cases.back();
      report({one.error, one.time_us, one.warm_time_us});
    };
    return measure(cases, options).notes;
  };
  return {describe_device(hardware.device).compute_capability(), time};
}

Validation validate(const std::vector<Input>& inputs, const Recording& measured, const Request& request,
                    const ValidationOptions& options) {
  const std::string capability = model_beside(measured.measurement.device, request).compute_capability;
  return predict_beside(subjects_of(inputs, request, capability), measured, request, options);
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
  const Device device = describe_device(options.hardware.device);
  const std::vector<Subject> subjects = subjects_of(inputs, request, device.compute_capability());
  Validation validation;
  if (options.times) {
    const Recording recording{"the measurement", measured_with_progress(subjects, options.hardware, request.monitor)};
    if (options.store) options.store(recording.measurement);
    validation = predict_beside(subjects, recording, request, options);
  } else {
    validation = untimed_validation(subjects);
    validation.device = device.name;
  }
  if (options.outputs) check_outputs_too(validation, subjects, request, options);
  validation.live = true;
  return validation;
}

}  // namespace warpcast
