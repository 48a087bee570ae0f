// What the commands that use a real GPU share.
#pragma once

#include <vector>

#include "cli/command.hpp"
#include "gpu/measure.hpp"
#include "traces/input.hpp"

namespace warpcast::cli {

// --device, --timing-only, --samples, --timeout.
[[nodiscard]] OptionGroup hardware_group();
[[nodiscard]] MeasureOptions measure_options(const Arguments& arguments);

// Every operand, or -e.
[[nodiscard]] std::vector<Input> open_inputs(const Arguments& arguments);

}  // namespace warpcast::cli
