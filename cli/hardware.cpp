#include "cli/hardware.hpp"

#include "cli/options.hpp"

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

std::vector<Input> open_inputs(const Arguments& arguments) {
  std::vector<Input> inputs{open_input(arguments)};
  for (std::size_t n = 1; n < arguments.operands.size(); ++n)
    inputs.push_back(Input::from_file(arguments.operands[n], limits_of(arguments)));
  return inputs;
}

}  // namespace warpcast::cli
