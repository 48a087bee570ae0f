#include <algorithm>
#include <utility>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/forecast.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/prediction_tables.hpp"
#include "sim/report/prediction_text.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

Views views_of(const Arguments& arguments) {
  const std::vector<std::string> names = arguments.values("view");
  const auto wants = [&](std::string_view name) {
    return arguments.has("all-views") || std::ranges::find(names, name) != names.end();
  };
  return {wants("lines"), wants("sites"), wants("counters"), wants("launches"), wants("caches")};
}

Forecast forecast_of(const Arguments& arguments) {
  Forecast forecast;
  forecast.gpus = gpus_of(arguments);
  for (const GpuModel& gpu : forecast.gpus) forecast.labels.push_back(label_of(gpu, arguments.values("set")));
  forecast.options.simulation = simulation_options(arguments);
  forecast.options.findings = !arguments.has("no-findings");
  forecast.with_warps = arguments.has("html");
  if (forecast.with_warps || views_of(arguments).caches) forecast.options.cache_detail = CacheDetail::always;
  return forecast;
}

void print_failures(const Report& report, const CaseReport& one, bool several) {
  const std::string title = several ? case_title(report, one) + ": " : "";
  if (one.failure) print_error(title + one.failure->message);
  for (const ExpectationResult& result : one.expectations)
    if (!result.holds) print_status(title + "failed: " + result.sentence());
}

// Bad input outranks something missing, which outranks a failed expectation.
ExitStatus report_status(const Report& report) {
  ExitStatus status = ExitStatus::done;
  for (const CaseReport& one : report.cases) {
    if (one.failure && !one.failure->missing) return ExitStatus::bad_input;
    if (one.failure) status = ExitStatus::missing;
    if (!std::ranges::all_of(one.expectations, &ExpectationResult::holds))
      status = std::max(status, ExitStatus::check_failed);
  }
  return status;
}

ExitStatus run_predict(const Arguments& arguments) {
  Forecast forecast = forecast_of(arguments);
  const Input input = open_input(arguments);
  forecast.cases = input.cases(input_options(arguments));
  HtmlOutput html(arguments);
  const bool json = arguments.has("json"), brief = arguments.has("brief");
  const bool several = forecast.cases.size() * forecast.gpus.size() > 1;
  Report report{input.origin(), forecast.labels, forecast.options.simulation.cache == CacheState::warm};
  const ProgressLine line;
  forecast.monitor = line.monitor();
  std::string separator;
  run_forecast(forecast, [&](CaseReport one) {
    if (!json && !brief && !one.failure)
      print(std::exchange(separator, "\n") + case_text(report, one, views_of(arguments)));
    print_failures(report, one, several);
    report.cases.push_back(std::move(one));
  });
  // A run that predicted nothing leaves an earlier page as it was.
  if (!std::ranges::all_of(report.cases, [](const CaseReport& one) { return one.failure.has_value(); }))
    html.write([&] { return prediction_page(report); });
  if (json)
    print_data(report_json(report));
  else if (brief || report.cases.size() > 1)
    print(separator + summary_text(report));
  return report_status(report);
}

}  // namespace

Command predict_command() {
  const OptionGroup output = {
      "Output",
      {json_option,
       html_option,
       {"brief", "", "One row a case, and nothing more"},
       {"view", "lines|sites|counters|launches|caches", "Also show this in full", Repeat::many},
       {"all-views", "", "Show every view"},
       {"no-findings", "", "Skip the findings, and the further simulations behind their gains"}}};
  return {"predict",
          "INPUT",
          0,
          1,
          "Say how long a kernel takes, what limits it and which lines cost most",
          "It needs no GPU. A case that fails is reported, and the others still run.",
          with_input_groups({output, gpu_group(Repeat::many), simulation_group()}),
          {"warpcast predict k.cu --kernel scale --grid 4096 --block 256 --arg 'f32[1048576]' --arg 0.5",
           "warpcast predict cases.toml --case 'spmv*' --gpu a100,h100 --brief",
           "warpcast predict transpose.sketch -D pad=1 --html report.html"},
          run_predict};
}

}  // namespace warpcast::cli
