// A measurement as text, and as one side of a comparison.
#pragma once

#include <string>
#include <string_view>

#include "gpu/measurement.hpp"
#include "sim/report/report.hpp"

namespace warpcast::report {

[[nodiscard]] std::string measurement_text(const Measurement& measurement);

// What `predict --json` or `measure` wrote. Throws InputError.
[[nodiscard]] Report parse_result(std::string_view text, const std::string& origin);

}  // namespace warpcast::report
