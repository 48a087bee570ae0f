#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "traces/support/format.hpp"
#include "validate/render.hpp"
#include "validate/validate.hpp"

namespace warpcast::cli {
namespace {

ExitStatus run_measure(const Arguments& arguments) {
  const std::vector<Input> inputs = open_inputs(arguments);
  FileOutput file(arguments, "output");
  const ProgressLine line;
  const Measurement measurement = measure(inputs, request_of(arguments, line.monitor()), measure_options(arguments));
  file.write([&] { return to_json(measurement); });
  for (const std::string& note : measurement.notes) print_warning(note);
  print_result(measurement, arguments);
  ExitStatus status = ExitStatus::done;
  for (const CaseMeasurement& one : measurement.cases) {
    if (one.ok()) continue;
    print_error(text_of("{}: {}", one.name, one.error));
    status = ExitStatus::bad_input;
  }
  return status;
}

}  // namespace

Command measure_command() {
  return {
      "measure",
      "INPUT...",
      0,
      std::numeric_limits<std::size_t>::max(),
      "Time kernels on the GPU in this machine, and read their counters",
      "Runs each case with the caches flushed and again warm, and gives the median and the spread. Counters are read "
      "through CUPTI where the machine allows it. A kernel that faults or hangs fails alone.",
      with_input_groups(
          {{"Output",
            {{"output,o", "FILE", "Write the measurements here, as JSON", Repeat::once, Writes::file}, json_option}},
           hardware_group()}),
      {"warpcast measure kernels.toml -o measured.json", "warpcast measure transpose.sketch -D pad=1 --timing-only"},
      run_measure};
}

}  // namespace warpcast::cli
