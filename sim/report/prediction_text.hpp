// A prediction, or two side by side, for the terminal.
#pragma once

#include <string>

#include "sim/report/comparison.hpp"

namespace warpcast::report {

[[nodiscard]] std::string case_text(const Report& report, const CaseReport& one, const Views& views);

// One row a case, and what stands behind the figures.
[[nodiscard]] std::string summary_text(const Report& report);

[[nodiscard]] std::string comparison_text(const std::vector<CaseChange>& changes);

}  // namespace warpcast::report
