#include <algorithm>
#include <utility>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/forecast.hpp"

namespace warpcast::cli {
namespace {

Views views_of(const Arguments& arguments) {
  const std::vector<std::string> names = arguments.values("view");
  const auto wants = [&](std::string_view name) {
    return arguments.has("all-views") || std::ranges::find(names, name) != names.end();
  };
  return {wants("lines"), wants("sites"), wants("counters"), wants("launches"), wants("caches")};
}

void print_failures(const Report& report, const CaseReport& one, bool several) {
  const std::string title = several ? report.title_of(one) + ": " : "";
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
  const Input input = open_input(arguments);
  FileOutput html(arguments, "html");
  const bool json = arguments.has("json"), brief = arguments.has("brief");
  TextOptions text = text_options();
  text.views = views_of(arguments);
  ForecastOptions options{.findings = !arguments.has("no-findings"),
                          .caches = arguments.has("html") || text.views.caches,
                          .warps = arguments.has("html")};
  std::string separator;
  options.on_result = [&](const Report& so_far, std::size_t planned) {
    const CaseReport& one = so_far.cases.back();
    if (!json && !brief && !one.failure) print_data(std::exchange(separator, "\n") + to_text(so_far, one, text));
    print_failures(so_far, one, planned > 1);
  };
  const ProgressLine line;
  const Report report = forecast(input, request_of(arguments, line.monitor()), options);
  // A run that predicted nothing leaves an earlier page as it was.
  if (!std::ranges::all_of(report.cases, [](const CaseReport& one) { return one.failure.has_value(); }))
    html.write([&] { return to_html(report); });
  text.brief = true;
  if (json || brief || report.cases.size() > 1) {
    print_data(separator);
    print_result(report, arguments, text);
  }
  return report_status(report);
}

}  // namespace

Command predict_command() {
  const OptionGroup output = {
      "Output",
      {json_option,
       html_option,
       expect_option,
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
