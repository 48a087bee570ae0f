#include <filesystem>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "models/catalog.hpp"
#include "sim/report/html/pages.hpp"
#include "traces/support/format.hpp"
#include "validate/compare/compare.hpp"
#include "validate/report/calibration.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

void check_calibrate_options(const Arguments& arguments) {
  constexpr std::pair<std::string_view, std::string_view> exclusive[] = {
      {"from", "save-probes"}, {"from", "device"}, {"from", "samples"}, {"update", "base"}, {"update", "output"}};
  for (const auto& [option, other] : exclusive)
    if (arguments.has(option) && arguments.has(other))
      throw InputError({}, text_of("--{} has no meaning with --{}", other, option), "leave one out");
  const std::optional<std::string> probes = arguments.value(arguments.has("from") ? "from" : "save-probes");
  if (probes && (probes == arguments.value("output") || probes == arguments.value("html")))
    throw InputError({*probes}, "the probes' times would be overwritten", "give each file a name of its own");
}

// Saves the times before anything is fitted, so that they outlast a fit that is interrupted.
Measurement probe_times(const Arguments& arguments) {
  if (const auto path = arguments.value("from")) return parse_measurement(read_text_file(*path), *path);
  std::optional<OutputFile> file;
  if (const auto path = arguments.value("save-probes")) file.emplace(*path);
  const ProgressLine line;
  Activity progress(line.monitor(), "probing");
  MeasureOptions options = measure_options(arguments);
  options.progress = [&](const Measurement& so_far, std::size_t total) {
    progress.update(so_far.cases.size(), total, so_far.cases.back().name);
  };
  Measurement data = run_probes(options);
  if (file) {
    file->write(measurement_json(data));
    file->commit();
  }
  return data;
}

Calibration calibration_of(const Arguments& arguments, std::optional<GpuModel> base, const std::string& name) {
  const unsigned threads = simulation_options(arguments).threads;
  const Measurement data = probe_times(arguments);
  if (!base) base = load_model(model_for(data.device));
  const ProgressLine line;
  Activity progress(line.monitor(), "fitting");
  return calibrate(data, arguments.value("from").value_or(data.device.name), *base,
                   {name, threads, true, [&](double fraction) { progress.update(fraction); }});
}

ExitStatus run_calibrate(const Arguments& arguments) {
  check_calibrate_options(arguments);
  // Everything that can be refused is refused before the GPU's time is spent.
  const std::optional<std::string> updated = arguments.value("update");
  const std::optional<std::string> path = updated ? updated : arguments.value("output");
  const std::string old_text = updated ? read_text_file(*updated) : "";
  std::optional<GpuModel> base;
  if (updated) base = parse_model(old_text, *updated);
  if (const auto name = arguments.value("base")) base = load_model(*name);
  std::optional<OutputFile> file;
  if (path) file.emplace(*path);
  HtmlOutput html(arguments);

  const Calibration calibration =
      calibration_of(arguments, base, std::filesystem::path(path.value_or("calibrated")).stem().string());
  for (const std::string& warning : calibration.warnings) print_warning(warning);
  if (file) {
    file->write(updated ? updated_model_text(old_text, *updated, calibration) : model_toml(calibration.gpu));
    file->commit();
  }
  html.write([&] { return calibration_page(calibration); });
  if (arguments.has("json"))
    print_data(calibration_json(calibration));
  else
    print(calibration_text(calibration));
  print_status(path ? text_of("wrote {0}; use it with --gpu {0}", *path) : "no model was written; -o FILE writes one");
  return ExitStatus::done;
}

}  // namespace

Command calibrate_command() {
  const OptionGroup own{
      "Calibration",
      {{"output,o", "FILE", "Write the model here"},
       {"base", "NAME", "Start from this model or model file (default: the nearest built-in one)"},
       {"update", "FILE", "Start from this model file and put the values into it, keeping its other lines"},
       {"save-probes", "FILE", "Keep the probes' times, as JSON"},
       {"from", "FILE", "Fit to times that --save-probes kept; needs no GPU"},
       {"device", "N", "Which GPU, counting from 0"},
       {"samples", "N", "Timed runs of each probe, cold and again warm (default 9)"},
       {"threads", "N", "Host threads (default: all cores); the result never depends on it"},
       json_option,
       html_option}};
  return {"calibrate",
          "",
          0,
          0,
          "Write a model of the GPU in this machine",
          "Asks the driver what it knows, times probe kernels for the rest, and fits the model so that the simulator "
          "reproduces them. It needs no toolkit, no counters and no root. Each value keeps its origin and uncertainty; "
          "what no probe shows is inherited from the nearest built-in model.",
          {own},
          {"warpcast calibrate -o my-gpu.toml --save-probes probes.json",
           "warpcast calibrate --from probes.json --base a100 --html fit.html"},
          run_calibrate};
}

}  // namespace warpcast::cli
