// A sweep's rows as they are stored: in its results, and in its state for resuming.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/sweep/result.hpp"
#include "traces/support/json.hpp"

namespace warpcast::sweeps {

// The titles in CSV, beside those of the axes and the counters.
inline constexpr std::array<std::string_view, 9> predicted_columns = {
    "status", "time_us", "cycles", "limiter", "sampled", "warp_instructions", "registers", "warps_per_sm", "message"};
inline constexpr std::array<std::string_view, 2> measured_columns = {"measured_us", "error_percent"};

// Whether a sweep's CSV gives that title to a result rather than to an axis.
[[nodiscard]] bool is_result_column(const std::string& title);

[[nodiscard]] std::string compact(const Json& json);  // on one line
// `json` holds the fields that go first.
[[nodiscard]] Json row_json(const SweepRow& row, std::span<const std::string> axes, Json json);

// These throw nlohmann::json::exception. A count must be written as one: converting a huge float is undefined.
[[nodiscard]] std::uint64_t count_at(const nlohmann::json& json, const char* key);
[[nodiscard]] SweepRow read_row(const nlohmann::json& json, std::span<const std::string> axes);

// A row, and digests of what it rests on. Rows that version 0.1.0 saved have only the first.
struct SavedRow {
  SweepRow row;
  std::string digest;   // of the code, the launch and the data
  std::string request;  // of the input, the options and the points
  std::string sweep;    // Sweep::id: of the request, the models and the version
};

[[nodiscard]] std::string saved_row_line(const SavedRow& saved, std::span<const std::string> axes);
// Empty for a line that is torn or damaged.
[[nodiscard]] std::optional<SavedRow> parse_saved_row(std::string_view line, std::span<const std::string> axes);

}  // namespace warpcast::sweeps
