#include "validate/compare/compare.hpp"

#include <algorithm>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/report/html/pages.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/report/validation.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

void refuse_with(const Arguments& arguments, std::string_view option, std::initializer_list<std::string_view> others) {
  for (const std::string_view other : others)
    if (arguments.has(option) && arguments.has(other))
      throw InputError({}, text_of("--{} has no meaning with --{}", other, option), "leave one out");
}

ValidateOptions validate_options(const Arguments& arguments, Activity& progress) {
  ValidateOptions options{simulation_options(arguments), arguments.number("min-time").value_or(0)};
  options.simulation.progress = [&progress](double fraction) { progress.update(fraction); };
  options.progress = [&progress](std::size_t done, std::size_t total) { progress.update(done, total); };
  return options;
}

Validation predict_beside(const std::vector<Subject>& subjects, const Recording& recording, Arguments arguments) {
  const Device& device = recording.measurement.device;
  const bool chosen = arguments.has("gpu");
  if (!chosen) arguments.options["gpu"] = {model_for(device)};
  const GpuModel gpu = gpu_of(arguments);
  const ProgressLine line;
  Activity progress(line.monitor(), "predicting");
  Validation validation = validate(subjects, recording, gpu, validate_options(arguments, progress));
  if (!chosen && !model_named_by(device))
    validation.notes.push_back(
        text_of("{} stands in for {}; choose a model with --gpu, or make one with warpcast calibrate", gpu.name,
                device.name.empty() ? "a GPU that the file does not name" : device.name));
  return validation;
}

void check_outputs_too(Validation& validation, const std::vector<Subject>& subjects, const Arguments& arguments) {
  const ProgressLine line;
  Activity progress(line.monitor(), "checking outputs");
  const MeasureOptions hardware = measure_options(arguments);
  OutputOptions options{hardware.device, simulation_options(arguments).threads, hardware.timeout_s};
  const std::uint64_t memory_bytes = arguments.bytes("max-memory").value_or(options.limits.memory_bytes);
  options.limits = limits_of(arguments);
  options.limits.memory_bytes = memory_bytes;
  options.progress = [&](std::size_t done, std::size_t total) { progress.update(done, total); };
  options.sequence_instructions = arguments.count("output-instructions").value_or(options.sequence_instructions);
  add_output_checks(validation, subjects, options);
}

Validation validate_live(const Arguments& arguments) {
  if (arguments.has("gpu")) static_cast<void>(gpu_of(arguments));  // a mistake in it should cost no GPU time
  const std::vector<Subject> subjects = subjects_of(arguments);
  Validation validation;
  if (arguments.has("only-outputs")) {
    validation = untimed_validation(subjects);
    validation.device = describe_device(measure_options(arguments).device).name;
  } else {
    validation = predict_beside(subjects, {"the measurement", measure_and_save(subjects, arguments), {}}, arguments);
  }
  if (!arguments.has("no-outputs")) check_outputs_too(validation, subjects, arguments);
  validation.live = true;
  return validation;
}

Validation validation_of(const Arguments& arguments) {
  refuse_with(arguments, "measured",
              {"only-outputs", "output-instructions", "output", "device", "timing-only", "samples", "timeout"});
  refuse_with(arguments, "only-outputs", {"no-outputs", "output", "max-error", "min-time"});
  const bool two_files = arguments.operands.size() == 1 && lower_case(arguments.operands[0]).ends_with(".json");
  const std::optional<std::string> path = arguments.value("measured");
  if (two_files && !path)
    throw InputError({arguments.operands[0]}, "measurements need others to be compared with", "add --measured FILE");
  if (!path) return validate_live(arguments);

  const Recording recording = read_recording(*path, limits_of(arguments));
  if (!two_files) return predict_beside(subjects_of(arguments), recording, arguments);
  Recording ours = read_recording(arguments.operands[0], limits_of(arguments));
  const std::vector<std::string> patterns = arguments.values("case");
  std::erase_if(ours.measurement.cases, [&](const CaseMeasurement& one) {
    return !patterns.empty() && std::none_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
      return matches_pattern(pattern, one.name);
    });
  });
  const ProgressLine line;
  Activity progress(line.monitor(), "comparing");
  return compare_measurements(ours, recording, validate_options(arguments, progress));
}

ExitStatus judge(const Validation& validation, std::optional<double> most_percent) {
  ExitStatus status = ExitStatus::done;
  const auto fail = [&](ExitStatus how, const std::string& message) {
    print_error(message);
    status = std::max(status, how);
  };
  if (validation.cases.empty()) fail(ExitStatus::bad_input, "no case is left to compare");
  for (const CaseValidation& row : validation.cases) {
    if (!row.ok()) fail(ExitStatus::bad_input, text_of("{}: {}", row.name, row.error));
    if (!row.outputs || !row.outputs->wrong()) continue;
    if (row.outputs->verdict == OutputCheck::Verdict::different)
      fail(ExitStatus::check_failed, text_of("{}: the outputs are not the GPU's: {}", row.name, row.outputs->detail));
    else
      fail(ExitStatus::bad_input, text_of("{}: the outputs could not be checked: {}", row.name, row.outputs->detail));
  }
  if (most_percent && validation.summary.mean_error_percent > *most_percent)
    fail(ExitStatus::check_failed, text_of("the mean error is {:.2f}%, above --max-error {}",
                                           validation.summary.mean_error_percent, *most_percent));
  return status;
}

ExitStatus run_validate(const Arguments& arguments) {
  const std::optional<double> most_percent = arguments.number("max-error");
  HtmlOutput html(arguments);
  const Validation validation = validation_of(arguments);
  html.write([&] { return validation_page(validation); });
  if (arguments.has("json"))
    print_data(validation_json(validation));
  else
    print(validation_text(validation, arguments.has("counters")));
  return judge(validation, most_percent);
}

}  // namespace

Command validate_command() {
  const OptionGroup own{
      "Validation",
      {{"measured", "FILE", "Use these measurements, from warpcast measure or ncu --csv; needs no GPU"},
       {"max-error", "PERCENT", "Exit with status 1 if the mean time error is larger"},
       {"min-time", "MICROSECONDS", "Leave out the cases that were measured at less"},
       {"counters", "", "Show the error of each counter"},
       {"output,o", "FILE", "Keep the measurements that this run makes"},
       {"no-outputs", "", "Do not compare the output buffers with the GPU's"},
       {"only-outputs", "", "Only compare the output buffers"},
       {"output-instructions", "N", "Compare a sequence's outputs once it has run N warp instructions (default 2^27)"},
       json_option,
       html_option}};
  return {
      "validate",
      "INPUT...",
      0,
      std::numeric_limits<std::size_t>::max(),
      "Set predictions beside measurements",
      "Gives the signed error of each case and each counter, the mean, the worst cases and the rank correlation. "
      "Without --measured it first measures on the GPU in this machine, and also checks that the simulated kernel "
      "computes what the real one does. The model is that of the measured GPU unless --gpu names another. INPUT may "
      "itself be a .json of measurements, to compare two runs.",
      with_input_groups({own, gpu_group(), simulation_group(), hardware_group()}),
      {"warpcast validate kernels.toml", "warpcast validate kernels.toml --measured measured.json --max-error 10",
       "warpcast validate today.json --measured earlier.json --min-time 20"},
      run_validate};
}

}  // namespace warpcast::cli
