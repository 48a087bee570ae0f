#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

std::string measurement_text(const Measurement& measurement) {
  constexpr auto number = Column::Kind::number;
  Table table{
      {{"case"}, {"cold", number}, {"spread", number}, {"warm", number}, {"cycles", number}, {"counters", number}}};
  for (const CaseMeasurement& one : measurement.cases) {
    if (!one.ok()) {
      table.rows.push_back({one.name, styled(Style::bad, "failed: " + one.error)});
      continue;
    }
    table.rows.push_back({one.name, time_cell(one.time_us), share_cell(one.spread), time_cell(one.warm_time_us),
                          count_cell(static_cast<std::uint64_t>(one.cycles.value_or(0))),
                          count_cell(one.counters.size())});
  }
  const Device& device = measurement.device;
  return text_of("{}, {} SMs, driver {}\n\n{}", styled(Style::bold, device.name), device.sms, device.driver,
                 table_text(table));
}

ExitStatus run_measure(const Arguments& arguments) {
  const Measurement measurement = measure_and_save(subjects_of(arguments), arguments);
  for (const std::string& note : measurement.notes) print_warning(note);
  if (arguments.has("json"))
    print_data(measurement_json(measurement));
  else
    print(measurement_text(measurement));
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
          {{"Output", {{"output,o", "FILE", "Write the measurements here, as JSON"}, json_option}}, hardware_group()}),
      {"warpcast measure kernels.toml -o measured.json", "warpcast measure transpose.sketch -D pad=1 --timing-only"},
      run_measure};
}

}  // namespace warpcast::cli
