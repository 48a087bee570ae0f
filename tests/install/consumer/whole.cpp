// A shared object that reaches every part of the library, as a Python module would.
#include "sim/forecast.hpp"
#include "sim/sweep.hpp"
#include "traces/formats/trace_file.hpp"
#include "validate/render.hpp"
#include "validate/validate.hpp"

std::string use_everything(const std::string& path) {
  using namespace warpcast;
  const Input input = Input::from_file(path);
  WctWriter(path + ".wct").add(*input.load().workload());
  return to_html(forecast(input)) + to_html(explain_warp(input)) +
         to_csv(run_sweep(input, {}, {.measure = gpu_measurer()})) + to_html(validate_live({input})) +
         to_html(calibrate(run_probes(), path));
}
