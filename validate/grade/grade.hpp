// Marks submissions to an assignment: their outputs against the teacher's, then the checks on their prediction.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/prediction.hpp"
#include "sim/core/request.hpp"

namespace warpcast {

struct Mark {
  // Only a correct one earns points. An unmarked one needs something that this machine lacks.
  enum class Status : std::uint8_t { correct, wrong, hazard, failed, unmarked };

  struct Check {
    bool passed = true;
    std::string detail;  // the figures, in the first case that fails it or else the last
  };
  struct Run {
    std::string name, limiter;
    double time_us = 0, reference_us = 0;
    std::vector<Finding> findings;
  };

  std::string name, file;
  Status status = Status::failed;
  std::string message;  // why it is not correct
  double points = 0;
  std::vector<Check> checks;  // beside Grading::checks, if it is correct
  std::vector<Run> runs;      // of the cases that ran
};

[[nodiscard]] std::string_view name_of(Mark::Status status);

struct Grading {
  struct Check {
    std::string name, condition;
    double points = 0;
  };

  std::string assignment, gpu;
  std::vector<Check> checks;
  double most_points = 0;
  std::vector<Mark> marks;  // by name
};

struct GradeOptions {
  double seconds = 60;  // of processor time, for one submission and for each program that compiles it
};

// Each of `submissions` is a file, or a folder with a file or a folder for each student. Each is marked in a process of
// its own. Throws InputError only for what is wrong with the assignment or the request.
[[nodiscard]] Grading grade(const std::filesystem::path& assignment,
                            const std::vector<std::filesystem::path>& submissions, const Request& request = {},
                            const GradeOptions& options = {});

}  // namespace warpcast
