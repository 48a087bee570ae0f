#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "validate/render.hpp"

namespace warpcast::cli {
namespace {

ExitStatus run_compare(const Arguments& arguments) {
  FileOutput html(arguments, "html");
  const auto read = [&](const std::string& path) {
    return report_from_json(read_text_file(path, limits_of(arguments).file_bytes), path);
  };
  Report before = read(arguments.operands[0]), after = read(arguments.operands[1]);
  const double threshold = arguments.number("threshold").value_or(default_threshold_percent);
  const Comparison comparison = compare(std::move(before), std::move(after), threshold);
  html.write([&] { return to_html(comparison); });
  print_result(comparison, arguments);
  return ExitStatus::done;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "BEFORE.json AFTER.json",
          2,
          2,
          "Show two results side by side, site by site",
          "Each file comes from 'predict --json' or 'measure'. Cases pair by name, or in order if no name is in both; "
          "sites pair by their code and array, so lines may move and arrays be placed elsewhere.",
          {{"Output",
            {json_option,
             html_option,
             {"threshold", "PERCENT", "A smaller change in time is inconclusive (default 2)"},
             limits_group().options.front()}}},
          {"warpcast compare before.json after.json"},
          run_compare};
}

}  // namespace warpcast::cli
