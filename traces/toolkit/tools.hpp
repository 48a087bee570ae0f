// Finding the CUDA toolkit's programs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpcast::toolkit {

struct Tool {
  std::filesystem::path path;
  std::string identity;  // changes when the program is replaced
};

// Looks on PATH, then in CUDA_HOME, CUDA_PATH and /usr/local/cuda. If WARPCAST_CUDA is set it looks only in that
// folder, and `none` hides the toolkit.
[[nodiscard]] std::optional<Tool> find_tool(std::string_view name);

// Empty if the variable is not set.
[[nodiscard]] std::string environment(const char* name);
// The file's size and time of last change, or nothing if it is not a plain file.
[[nodiscard]] std::optional<std::string> stamp_of(const std::filesystem::path& path);

}  // namespace warpcast::toolkit
