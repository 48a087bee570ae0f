#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "sim/report/prediction_json.hpp"
#include "traces/support/files.hpp"
#include "validate/report/result_reader.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

constexpr double default_threshold_percent = 2;

ExitStatus run_compare(const Arguments& arguments) {
  const auto read = [&](const std::string& path) {
    return parse_result(read_text_file(path, limits_of(arguments).file_bytes), path);
  };
  const Report before = read(arguments.operands[0]), after = read(arguments.operands[1]);
  const std::vector<CaseChange> changes =
      compare_reports(before, after, arguments.number("threshold").value_or(default_threshold_percent));
  if (arguments.has("json"))
    print_data(comparison_json(changes));
  else
    print(comparison_text(changes));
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
          "sites pair by their code and array, so lines may move.",
          {{"Output",
            {json_option,
             {"threshold", "PERCENT", "A smaller change in time is inconclusive (default 2)"},
             limits_group().options.front()}}},
          {"warpcast compare before.json after.json"},
          run_compare};
}

}  // namespace warpcast::cli
