// The teacher's file: a launch file with a reference solution, outputs and checks.
#pragma once

#include <filesystem>

#include "traces/build_case.hpp"

namespace warpcast::grading {

struct Requirement {
  std::string name;
  Expectation expectation;
  std::string cases = "*";
  double points = 1;
};

class Assignment {
 public:
  // Throws InputError.
  Assignment(const std::filesystem::path& path, const InputOptions& options);

  [[nodiscard]] std::size_t case_count() const { return file_.cases.size(); }
  [[nodiscard]] std::string case_name(std::size_t number) const;
  [[nodiscard]] Definitions parameters(std::size_t number) const;
  [[nodiscard]] std::string reference_text() const { return sources_->file(launch::Text{reference.string()})->text; }

  // The case with `solution` as its source. Of the solution's own say, only its code is taken.
  [[nodiscard]] Case load(std::size_t number, const std::filesystem::path& solution,
                          const std::string& compute_capability) const;

  Place place;
  std::filesystem::path reference;
  std::vector<std::string> outputs;
  std::vector<Requirement> requirements;
  std::optional<std::string> gpu;
  std::optional<double> tolerance;
  bool scrambles = true;

 private:
  std::shared_ptr<const launch::Sources> sources_;
  std::shared_ptr<const InputOptions> options_;
  launch::LaunchFile file_;
};

}  // namespace warpcast::grading
