#include "validate/grade/grade.hpp"

#include "traces/support/failure.hpp"
#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "validate/grade/isolation.hpp"
#include "validate/grade/mark_json.hpp"
#include "validate/grade/marker.hpp"
#include "validate/grade/submissions.hpp"

namespace warpcast {
namespace {

using namespace grading;

// For the compiler, and for what the simulation holds beside the simulated memory.
constexpr std::uint64_t working_bytes = std::uint64_t{4} << 30;

std::string without_folder(std::string text, const std::filesystem::path& folder) {
  const std::string prefix = folder.string() + "/";
  for (std::size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at))
    text.erase(at, prefix.size());
  return text;
}

Mark mark_in(const std::filesystem::path& folder, const Submission& submission, const Assignment& assignment,
             const Marker& marker, const Limits& limits) try {
  return marker.mark(copy_submission(submission, folder, assignment.reference, limits));
} catch (const std::exception& error) {
  const Failure failure = failure_of(error);
  return {.status = failure.missing ? Mark::Status::unmarked : Mark::Status::failed,
          .message = without_folder(failure.message, folder)};
}

GpuModel gpu_for(const Assignment& assignment, GpuChoice choice) {
  if (choice.names.empty() && assignment.gpu) {
    const std::filesystem::path file = std::filesystem::path(assignment.place.file).parent_path() / *assignment.gpu;
    choice.names = {file.extension() == ".toml" ? file.string() : *assignment.gpu};
  }
  return choice.load_one();
}

}  // namespace

std::string_view name_of(Mark::Status status) {
  constexpr std::string_view names[] = {"correct", "wrong", "hazard", "failed", "unmarked"};
  return names[static_cast<int>(status)];
}

Grading grade(const std::filesystem::path& assignment, const std::vector<std::filesystem::path>& submissions,
              const Request& request, const GradeOptions& options) {
  const Assignment task(assignment, request.input);
  const std::vector<Submission> found = find_submissions(submissions, {assignment, task.reference});
  const GpuModel gpu = gpu_for(task, request.gpus);
  Activity activity(request.monitor, "grading");
  const Marker marker(task, gpu, request, activity);
  Grading grading{.assignment = assignment.string(), .gpu = gpu.name, .marks = std::vector<Mark>(found.size())};
  for (const Requirement& requirement : marker.requirements()) {
    grading.checks.push_back({requirement.name, requirement.expectation.condition, requirement.points});
    grading.most_points += requirement.points;
  }
  const Limits& limits = request.input.limits;
  const auto work = [&](std::size_t n, const std::filesystem::path& folder) {
    return json_text(mark_json(mark_in(folder, found[n], task, marker, limits)));
  };
  std::uint64_t done = 0;
  const auto keep = [&](std::size_t n, const IsolatedResult& result) {
    Mark& mark = grading.marks[n];
    mark.message = result.timed_out ? text_of("it took more than {} s to compile and run", options.seconds)
                                    : "compiling or running it crashed, or ran out of memory";
    if (result.text) mark = mark_from_json(Json::parse(*result.text));
    mark.name = found[n].name;
    mark.file = found[n].path.string();
    activity.update(++done, found.size(), mark.name);
  };
  const unsigned at_once = request.threads != 0 ? request.threads : usable_cores(limits.memory_bytes);
  run_isolated(found.size(), {at_once, options.seconds, working_bytes + 2 * limits.memory_bytes}, work, keep);
  return grading;
}

}  // namespace warpcast
