#include <algorithm>
#include <filesystem>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/render.hpp"

namespace warpcast::cli {
namespace {

void check_calibrate_options(const Arguments& arguments) {
  constexpr std::pair<std::string_view, std::string_view> exclusive[] = {{"from", "save-probes"}, {"from", "device"},
                                                                         {"from", "samples"},     {"update", "base"},
                                                                         {"update", "output"},    {"only", "html"}};
  for (const auto& [option, other] : exclusive)
    if (arguments.has(option) && arguments.has(other))
      throw InputError({}, text_of("--{} has no meaning with --{}", other, option), "leave one out");
}

// Saves the times before anything is fitted, so that they outlast a fit that is interrupted.
Measurement probe_times(const Arguments& arguments, const Monitor& monitor) {
  if (const auto path = arguments.value("from")) return parse_measurement(read_text_file(*path), *path);
  FileOutput file(arguments, "save-probes");
  Measurement data = run_probes(measure_options(arguments), monitor);
  file.write([&] { return to_json(data); });
  return data;
}

Calibration calibration_of(const Arguments& arguments, const std::optional<GpuModel>& base, const std::string& name) {
  const ProgressLine line;
  const CalibrateOptions options{name, threads_of(arguments), !arguments.has("only"), line.monitor(),
                                 arguments.values("only")};
  const Measurement data = probe_times(arguments, line.monitor());
  const std::string origin = arguments.value("from").value_or(data.device.name);
  return base ? calibrate(data, origin, *base, options) : calibrate(data, origin, options);
}

ExitStatus run_calibrate(const Arguments& arguments) {
  check_calibrate_options(arguments);
  for (const std::string& pattern : arguments.values("only"))
    if (std::ranges::none_of(model_keys(), [&](const std::string& key) { return matches_pattern(pattern, key); }))
      throw InputError({"--only"}, text_of("'{}' names no value", pattern), suggest_name(pattern, model_keys()));
  // Everything that can be refused is refused before the GPU's time is spent.
  const std::optional<std::string> updated = arguments.value("update");
  const std::optional<std::string> path = updated ? updated : arguments.value("output");
  const std::string old_text = updated ? read_text_file(*updated) : "";
  std::optional<GpuModel> base;
  if (updated) base = parse_model(old_text, *updated);
  if (const auto name = arguments.value("base")) base = load_model(*name);
  std::optional<OutputFile> file;
  if (path) file.emplace(*path);
  FileOutput html(arguments, "html");

  const Calibration calibration =
      calibration_of(arguments, base, std::filesystem::path(path.value_or("calibrated")).stem().string());
  for (const std::string& warning : calibration.warnings) print_warning(warning);
  if (file) {
    file->write(updated ? updated_model_text(old_text, *updated, calibration) : model_toml(calibration.gpu));
    file->commit();
  }
  html.write([&] { return to_html(calibration); });
  print_result(calibration, arguments);
  print_status(path ? text_of("wrote {0}; use it with --gpu {0}", *path) : "no model was written; -o FILE writes one");
  return ExitStatus::done;
}

}  // namespace

Command calibrate_command() {
  const OptionGroup own{
      "Calibration",
      {{"output,o", "FILE", "Write the model here", Repeat::once, Writes::file},
       {"base", "NAME", "Start from this model or model file (default: the nearest built-in one)"},
       {"update", "FILE", "Start from this model file and put the values into it, keeping its other lines",
        Repeat::once, Writes::update},
       {"save-probes", "FILE", "Keep the probes' times, as JSON", Repeat::once, Writes::file},
       {"from", "FILE", "Fit to times that --save-probes kept; needs no GPU"},
       {"only", "KEY", "Run only the fit of this value; * matches anything", Repeat::many},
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
