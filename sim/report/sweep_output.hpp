// A sweep as text, CSV and JSON, and back from JSON for merging shards.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/report/table.hpp"
#include "sim/sweep/result.hpp"

namespace warpcast::report {

[[nodiscard]] std::string sweep_title(const Sweep& sweep);
[[nodiscard]] Table sweep_table(const Sweep& sweep, std::uint64_t most_rows = UINT64_MAX);
[[nodiscard]] std::vector<std::string> sweep_notes(const Sweep& sweep);

[[nodiscard]] std::string sweep_text(const Sweep& sweep, std::uint64_t most_rows = UINT64_MAX);
[[nodiscard]] std::string sweep_csv(const Sweep& sweep);

// One row a line.
[[nodiscard]] std::string sweep_json(const Sweep& sweep);

// One or more of those in a row, as GNU parallel prints them. Throws InputError.
[[nodiscard]] std::vector<Sweep> parse_sweeps(const std::string& text, const std::string& origin);

}  // namespace warpcast::report
