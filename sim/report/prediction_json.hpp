// Results for programs, and read back for `compare`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/report/comparison.hpp"
#include "sim/report/report.hpp"
#include "traces/support/json.hpp"

namespace warpcast::report {

inline constexpr int report_schema = 1;

// What every result starts with: `schema`, `version` and `command`.
[[nodiscard]] Json json_header(std::string_view command);
[[nodiscard]] Json gpu_json(const GpuLabel& gpu);

[[nodiscard]] std::string report_json(const Report& report);
[[nodiscard]] std::string comparison_json(const std::vector<CaseChange>& changes);

// What `predict --json` wrote, as far as `compare` needs it. Throws InputError.
[[nodiscard]] Report parse_report(std::string_view text, const std::string& origin);

}  // namespace warpcast::report
