// Results as the command line prints them, and read back from JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/report/comparison.hpp"
#include "sim/report/report.hpp"
#include "sim/sweep/result.hpp"

namespace warpcast {

// Text is valid UTF-8 with no control characters but line ends and, if asked for, colours.
struct TextOptions {
  bool colour = false;
  std::size_t columns = 110;             // from 60 to 110
  Views views;                           // of a prediction; `counters` also adds a validation's
  bool brief = false;                    // a prediction gets one row a case, and nothing more
  std::uint64_t most_rows = UINT64_MAX;  // of a sweep
};

struct ModelList {
  std::vector<GpuModel> gpus;
  std::vector<std::string> overrides;  // that they were loaded with
  bool values = false;                 // show each value and its origin
};

[[nodiscard]] std::string to_text(const Report& report, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const Report& report, const CaseReport& one, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const WarpReport& report, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const Comparison& comparison, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const Sweep& sweep, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const ModelList& list, const TextOptions& options = {});

[[nodiscard]] std::string to_json(const Report& report);
[[nodiscard]] std::string to_json(const WarpReport& report);
[[nodiscard]] std::string to_json(const Comparison& comparison);
[[nodiscard]] std::string to_json(const Sweep& sweep);
[[nodiscard]] std::string to_json(const ModelList& list);

// One file that works offline.
[[nodiscard]] std::string to_html(const Report& report);
[[nodiscard]] std::string to_html(const WarpReport& report);
[[nodiscard]] std::string to_html(const Comparison& comparison);
// `plotted` are patterns for the counters and columns to draw in place of the time. One that matches nothing throws
// InputError.
[[nodiscard]] std::string to_html(const Sweep& sweep, const std::vector<std::string>& plotted = {});
[[nodiscard]] std::string to_svg(const Sweep& sweep, const std::vector<std::string>& plotted = {});

[[nodiscard]] std::string to_csv(const Sweep& sweep);

// One sweep, or several in a row. Throws InputError, naming `origin`.
[[nodiscard]] std::vector<SweepPart> sweeps_from_json(const std::string& text, const std::string& origin);

}  // namespace warpcast
