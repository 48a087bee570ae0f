// A sweep as JSON, and back: for scripts, for merging shards, and for resuming.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/sweep/result.hpp"

namespace warpcast::cli {

// One row a line.
[[nodiscard]] std::string sweep_json(const Sweep& sweep);

// One or more of those in a row, as GNU parallel prints them. Throws InputError.
[[nodiscard]] std::vector<Sweep> parse_sweeps(const std::string& text, const std::string& origin);

// A row, and a digest of what was simulated for it.
struct SavedRow {
  SweepRow row;
  std::string digest;
};

[[nodiscard]] std::string saved_row_line(const SavedRow& saved, std::span<const std::string> axes);
// Empty for a line that is torn or damaged.
[[nodiscard]] std::optional<SavedRow> parse_saved_row(std::string_view line, std::span<const std::string> axes);

}  // namespace warpcast::cli
