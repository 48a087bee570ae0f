// Measures cases on the GPU in this machine, and sets predictions beside measurements.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "gpu/measure.hpp"
#include "sim/core/request.hpp"
#include "sim/sweep/options.hpp"
#include "validate/compare/recording.hpp"
#include "validate/compare/validation.hpp"

namespace warpcast {

// One row for each case of each input; one that fails has its reason. Throws MissingError without a GPU.
// Here and below, progress goes to the request's monitor and not to the functions of MeasureOptions.
[[nodiscard]] Measurement measure(const std::vector<Input>& inputs, const Request& request = {},
                                  const MeasureOptions& hardware = {});

// For SweepOptions::measure. Throws MissingError without a GPU.
[[nodiscard]] Measurer gpu_measurer(const MeasureOptions& hardware = {});

struct ValidationOptions {
  double shortest_us = 0;  // cases that were measured at less are left out
};

// The model is that of the measured GPU, unless the request names one. None of these two needs a GPU.
[[nodiscard]] Validation validate(const std::vector<Input>& inputs, const Recording& measured,
                                  const Request& request = {}, const ValidationOptions& options = {});
// With other measurements in place of predictions: how well one run, or one card, repeats another.
[[nodiscard]] Validation validate(Recording ours, const Recording& measured, const Request& request = {},
                                  const ValidationOptions& options = {});

struct LiveValidationOptions : ValidationOptions {
  MeasureOptions hardware;
  bool times = true;    // measure each case, and predict it
  bool outputs = true;  // check that the simulated kernel computes what the real one does
  // That check keeps every store, so it has a memory limit of its own. It ends a sequence after so many instructions.
  std::optional<std::uint64_t> output_memory_bytes, output_instructions;
  std::function<void(const Measurement&)> store;  // called before anything is predicted
};

// Throws MissingError without a GPU.
[[nodiscard]] Validation validate_live(const std::vector<Input>& inputs, const Request& request = {},
                                       const LiveValidationOptions& options = {});

}  // namespace warpcast
