// What the commands that use a real GPU share.
#pragma once

#include <vector>

#include "cli/command.hpp"
#include "validate/compare/subjects.hpp"

namespace warpcast::cli {

// --device, --timing-only, --samples, --timeout.
[[nodiscard]] OptionGroup hardware_group();
[[nodiscard]] MeasureOptions measure_options(const Arguments& arguments);

// The cases of every operand, or of -e.
[[nodiscard]] std::vector<Subject> subjects_of(const Arguments& arguments);

// Measures with progress on standard error, and writes the file that --output names.
[[nodiscard]] Measurement measure_and_save(const std::vector<Subject>& subjects, const Arguments& arguments);

}  // namespace warpcast::cli
