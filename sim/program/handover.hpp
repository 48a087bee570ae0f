// What `warpcast run` and the runtime inside its program leave for each other, in a folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/program/profiler.hpp"

namespace warpcast::program {

// The environment variable that names the folder.
inline constexpr const char* handover_variable = "WARPCAST_RUN";

struct RunOrder {
  ProfileOptions profile;
  bool json = false, html = false;
};

// Of one process. What was not ordered is empty.
struct RunResult {
  std::string summary, json, html;
};

// These throw InputError.
void leave_order(const std::filesystem::path& folder, const RunOrder& order);
[[nodiscard]] RunOrder take_order(const std::filesystem::path& folder);
void leave_result(const std::filesystem::path& folder, const RunOrder& order, const ProgramReport& report);
// In the order in which the processes ended.
[[nodiscard]] std::vector<RunResult> take_results(const std::filesystem::path& folder);

}  // namespace warpcast::program
