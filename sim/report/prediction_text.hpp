// A prediction for the terminal.
#pragma once

#include <string>

#include "sim/report/report.hpp"

namespace warpcast::report {

// What to show beyond the first screen.
struct Views {
  bool lines = false, sites = false, counters = false, launches = false, caches = false;
};

[[nodiscard]] std::string case_text(const Report& report, const CaseReport& one, const Views& views);

// One row a case, and what stands behind the figures.
[[nodiscard]] std::string summary_text(const Report& report);

}  // namespace warpcast::report
