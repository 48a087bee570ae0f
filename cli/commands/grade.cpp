#include <algorithm>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "validate/report/grading.hpp"

namespace warpcast::cli {
namespace {

// Made before the work, so that a bad path is refused at once.
std::optional<std::filesystem::path> feedback_folder(const Arguments& arguments) {
  const std::optional<std::string> folder = arguments.value("html");
  std::error_code error;
  if (folder) std::filesystem::create_directories(*folder, error);
  if (error) throw InputError({*folder}, "the folder cannot be made: " + error.message(), "choose another for --html");
  return folder;
}

ExitStatus run_grade(const Arguments& arguments) {
  FileOutput csv(arguments, "csv");
  const std::optional<std::filesystem::path> folder = feedback_folder(arguments);
  GradeOptions options;
  options.seconds = arguments.number("timeout").value_or(options.seconds);
  if (options.seconds == 0) throw InputError({}, "--timeout is 0, so every submission would fail", "give it more");
  const ProgressLine line;
  const Grading grading = grade(arguments.operands.front(), {arguments.operands.begin() + 1, arguments.operands.end()},
                                request_of(arguments, line.monitor()), options);
  csv.write([&] { return to_csv(grading); });
  if (folder)
    for (const auto& [name, html] : feedback_pages(grading)) replace_file(*folder / name, html);
  print_result(grading, arguments);
  const auto unmarked = std::ranges::find(grading.marks, Mark::Status::unmarked, &Mark::status);
  if (unmarked == grading.marks.end()) return ExitStatus::done;
  print_error(unmarked->name + ": " + unmarked->message);
  return ExitStatus::missing;
}

}  // namespace

Command grade_command() {
  const OptionGroup own = {"Grading",
                           {json_option,
                            {"csv", "FILE", "Write the gradebook here", Repeat::once, Writes::file},
                            {"html", "FOLDER", "Write a page of feedback for each submission here"},
                            {"timeout", "SECONDS", "Processor time that one submission may take (default 60)"}}};
  return {"grade",
          "ASSIGNMENT SUBMISSIONS...",
          2,
          std::numeric_limits<std::size_t>::max(),
          "Mark students' kernels against a reference solution and checks",
          "SUBMISSIONS are .cu or .sketch files, or a folder with a file or a folder for each student. Outputs are "
          "compared on the CPU. A submission that hangs, faults or does not compile fails alone.",
          {own, gpu_group(), simulation_group(), limits_group()},
          {"warpcast grade assignment.toml submissions/ --csv marks.csv --html feedback/"},
          run_grade};
}

}  // namespace warpcast::cli
