
#include <algorithm>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/render.hpp"
#include "validate/validate.hpp"

namespace warpcast::cli {
namespace {

void refuse_with(const Arguments& arguments, std::string_view option, std::initializer_list<std::string_view> others) {
  for (const std::string_view other : others)
    if (arguments.has(option) && arguments.has(other))
      throw InputError({}, text_of("--{} has no meaning with --{}", other, option), "leave one out");
}

Validation live_validation(const Arguments& arguments, const Request& request, const ValidationOptions& common) {
  const std::vector<Input> inputs = open_inputs(arguments);
  FileOutput file(arguments, "output");
  LiveValidationOptions options{common, measure_options(arguments)};
  options.times = !arguments.has("only-outputs");
  options.outputs = !arguments.has("no-outputs");
  options.output_memory_bytes = arguments.bytes("max-memory");
  options.output_instructions = arguments.count("output-instructions");
  options.store = [&](const Measurement& measurement) { file.write([&] { return to_json(measurement); }); };
  return validate_live(inputs, request, options);
}

Validation validation_of(const Arguments& arguments) {
  refuse_with(arguments, "measured",
              {"only-outputs", "output-instructions", "output", "device", "timing-only", "samples", "timeout"});
  refuse_with(arguments, "only-outputs", {"no-outputs", "output", "max-error", "min-time"});
  const bool two_files = arguments.operands.size() == 1 && lower_case(arguments.operands[0]).ends_with(".json");
  const std::optional<std::string> path = arguments.value("measured");
  if (two_files && !path)
    throw InputError({arguments.operands[0]}, "measurements need others to be compared with", "add --measured FILE");
  const ProgressLine line;
  const Request request = request_of(arguments, line.monitor());
  const ValidationOptions options{arguments.number("min-time").value_or(0)};
  if (!path) return live_validation(arguments, request, options);
  const Recording measured = read_recording(*path, request.input.limits);
  if (two_files)
    return validate(read_recording(arguments.operands[0], request.input.limits), measured, request, options);
  return validate(open_inputs(arguments), measured, request, options);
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
  FileOutput html(arguments, "html");
  const Validation validation = validation_of(arguments);
  html.write([&] { return to_html(validation); });
  TextOptions text = text_options();
  text.views.counters = arguments.has("counters");
  print_result(validation, arguments, text);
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
       {"output,o", "FILE", "Keep the measurements that this run makes", Repeat::once, Writes::file},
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
