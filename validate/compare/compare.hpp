// Predicts cases and sets them beside measurements.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/simulate.hpp"
#include "validate/compare/outputs.hpp"
#include "validate/compare/recording.hpp"
#include "validate/compare/subjects.hpp"
#include "validate/compare/validation.hpp"

namespace warpcast {

struct ValidateOptions {
  SimulationOptions simulation;  // `cache` also chooses the measured time; `threads` are shared among the cases
  double shortest_us = 0;        // cases that were measured at less are left out
  std::function<void(std::size_t done, std::size_t total)> progress;
};

// Counters are measured from cold, so a warm comparison keeps only those that no cache affects.
[[nodiscard]] CaseValidation compare_case(const Prediction& predicted, const CaseMeasurement& measured,
                                          CacheState cache);

// A case that fails on either side is a row with its reason. A recorded program has a row for each launch.
[[nodiscard]] Validation validate(const std::vector<Subject>& subjects, const Recording& recording, const GpuModel& gpu,
                                  const ValidateOptions& options = {});

// The same with other measurements in place of predictions: how well one run, or one card, repeats another.
[[nodiscard]] Validation compare_measurements(const Recording& ours, const Recording& theirs,
                                              const ValidateOptions& options = {});

// A row for each subject and nothing compared yet, for a check of outputs alone.
[[nodiscard]] Validation untimed_validation(const std::vector<Subject>& subjects);

// Checks on this machine's GPU the outputs of each row that has not failed.
void add_output_checks(Validation& validation, const std::vector<Subject>& subjects, const OutputOptions& options = {});

}  // namespace warpcast
