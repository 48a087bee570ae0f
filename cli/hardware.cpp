#include "cli/hardware.hpp"

#include "cli/console.hpp"
#include "cli/options.hpp"
#include "traces/support/files.hpp"

namespace warpcast::cli {

OptionGroup hardware_group() {
  return {"The GPU in this machine",
          {{"device", "N", "Which GPU, counting from 0"},
           {"timing-only", "", "Read no counters, which is much quicker"},
           {"samples", "N", "Timed runs of each case, cold and again warm (default 9)"},
           {"timeout", "SECONDS", "Fail a case if one run of it takes longer (default 30)"}}};
}

MeasureOptions measure_options(const Arguments& arguments) {
  MeasureOptions options;
  options.device = static_cast<unsigned>(arguments.count("device", 1023).value_or(options.device));
  options.counters = !arguments.has("timing-only");
  options.samples = static_cast<unsigned>(arguments.count("samples", 100'000).value_or(options.samples));
  options.timeout_s = arguments.number("timeout").value_or(options.timeout_s);
  if (options.samples == 0) throw InputError({}, "--samples is 0", "take at least one");
  if (options.timeout_s == 0) throw InputError({}, "--timeout is 0", "allow some time");
  return options;
}

std::vector<Subject> subjects_of(const Arguments& arguments) {
  std::vector<Input> inputs{open_input(arguments)};
  for (std::size_t n = 1; n < arguments.operands.size(); ++n)
    inputs.push_back(Input::from_file(arguments.operands[n], limits_of(arguments)));
  return load_subjects(inputs, input_options(arguments));
}

Measurement measure_and_save(const std::vector<Subject>& subjects, const Arguments& arguments) {
  // Opened first, so that a path that cannot be written costs no GPU time.
  std::optional<OutputFile> file;
  if (const auto path = arguments.value("output")) file.emplace(*path);

  MeasureOptions options = measure_options(arguments);
  const ProgressLine line;
  std::optional<Activity> progress(std::in_place, line.monitor(), "timing");
  options.progress = [&](const Measurement& so_far, std::size_t total) {
    progress->update(so_far.cases.size(), total, so_far.cases.back().name);
    if (so_far.cases.size() == total) progress.emplace(line.monitor(), "reading counters");
  };
  options.counter_progress = [&](const Measurement&, double fraction) { progress->update(fraction); };
  Measurement measurement = measure_subjects(subjects, options);
  if (file) {
    file->write(measurement_json(measurement));
    file->commit();
  }
  return measurement;
}

}  // namespace warpcast::cli
