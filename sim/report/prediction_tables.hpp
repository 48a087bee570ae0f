// The tables and phrases of a prediction, which the terminal and HTML reports share.
#pragma once

#include <span>
#include <string>

#include "sim/report/figures.hpp"
#include "sim/report/report.hpp"
#include "sim/report/table.hpp"

namespace warpcast::report {

[[nodiscard]] std::string size_text(std::uint64_t bytes);
[[nodiscard]] std::string shape_text(const Dim3& shape);  // 32×8
[[nodiscard]] std::string launch_text(const Prediction& prediction, bool warm);
[[nodiscard]] std::string waves_text(const Occupancy& occupancy);
[[nodiscard]] std::string occupancy_text(const Occupancy& occupancy);
[[nodiscard]] std::string traffic_text(const Prediction& prediction);
[[nodiscard]] std::string stalls_text(std::span<const StallShare> stalls);  // "barrier 61%, wait 12%"
[[nodiscard]] std::string gain_text(const Finding& finding);                // empty where there is no figure
[[nodiscard]] std::string finding_place(const Finding& finding);

[[nodiscard]] Table cases_table(const Report& report);
[[nodiscard]] Table resources_table(const Prediction& prediction);
// Each line, then its stalls and accesses beneath it.
[[nodiscard]] Table lines_table(std::span<const LineCost> lines);
// One row a site, with its code, costliest first.
[[nodiscard]] Table source_table(const Prediction& prediction);
[[nodiscard]] Table sites_table(const Prediction& prediction);
[[nodiscard]] Table counters_table(const Prediction& prediction);
[[nodiscard]] Table kernels_table(const Prediction& prediction);
[[nodiscard]] Table launches_table(std::span<const Prediction::Part> launches);

[[nodiscard]] std::string misses_note(const CacheReport& caches);
[[nodiscard]] Table misses_table(const CacheReport& caches);
[[nodiscard]] Table evictions_table(const CacheReport& caches);

}  // namespace warpcast::report
