// Measurements made earlier: a file that `measure` wrote, or the output of `ncu --csv`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/measurement.hpp"
#include "traces/record/trace.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

// All that ties a profiler's row to a launch.
struct LaunchShape {
  std::string kernel;                     // mangled or not
  std::uint64_t blocks = 0, threads = 0;  // in the grid and in a block; 0 if unknown
  std::string axes;                       // how those lie in x, y and z; empty if unknown
};

[[nodiscard]] LaunchShape shape_of(const std::string& kernel, Dim3 grid, Dim3 block);

struct ProfiledLaunch {
  LaunchShape shape;
  CaseMeasurement values;
};

struct Recording {
  std::string origin;
  Measurement measurement;  // a profiler knows no cases, and fills in only the device
  std::vector<ProfiledLaunch> launches;
};

// These tell the formats apart by content, and throw InputError.
[[nodiscard]] Recording read_recording(const std::filesystem::path& path, const Limits& limits = {});
[[nodiscard]] Recording parse_recording(std::string_view text, const std::string& origin);

// Wide (--page raw) or long. Empty if no line is such a header.
[[nodiscard]] std::optional<Recording> parse_ncu_csv(std::string_view text, const std::string& origin);

struct WantedCase {
  std::string name;
  std::vector<LaunchShape> launches;
};

// One row for each wanted case, with an error where the recording lacks it or is ambiguous. Cases are found by name,
// a profiler's rows by full name and shape, and then by their order.
[[nodiscard]] std::vector<CaseMeasurement> find_cases(const Recording& recording,
                                                      const std::vector<WantedCase>& wanted);

}  // namespace warpcast
