// Runs the reference solution once, and then marks any number of others against it.
#pragma once

#include "validate/grade/answers.hpp"
#include "validate/grade/grade.hpp"

namespace warpcast::grading {

class Marker {
 public:
  // Throws InputError if the reference does not run or has a hazard, or if a check cannot be evaluated on it.
  Marker(const Assignment& assignment, GpuModel gpu, const Request& request, Activity& activity);

  // Those that apply to the GPU.
  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  // Leaves the names to the caller. Throws what loading or running the solution throws.
  [[nodiscard]] Mark mark(const std::filesystem::path& solution) const;

 private:
  struct Standard {
    Answer answer;
    Prediction prediction;
  };

  [[nodiscard]] Prediction predicted(const Case& work, bool with_findings) const;
  [[nodiscard]] Verdict verdict(const Requirement& requirement, std::size_t number, const Prediction& prediction) const;
  void apply_checks(std::size_t number, const Prediction& prediction, Mark& mark) const;

  const Assignment& assignment_;
  GpuModel gpu_;
  const Request& request_;
  std::vector<Requirement> requirements_;
  std::vector<Standard> standards_;  // by case
};

}  // namespace warpcast::grading
