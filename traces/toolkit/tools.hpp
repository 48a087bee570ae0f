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

// Looks on PATH, in CUDA_HOME, CUDA_PATH and /usr/local/cuda, among the tools that were fetched for warpcast, and then
// in NVIDIA's and Triton's wheels. If WARPCAST_CUDA is set it takes the compilers only from that folder, and `none`
// hides every tool. It gives the first that it finds after `passed_over` others.
[[nodiscard]] std::optional<Tool> find_tool(std::string_view name, std::size_t passed_over = 0);
[[nodiscard]] bool toolkit_is_hidden();
// A remedy with the one command that fetches ptxas or nvdisasm.
[[nodiscard]] std::string how_to_get(std::string_view tool);

// Empty if the variable is not set.
[[nodiscard]] std::string environment(const char* name);
// The file's size and time of last change, or nothing if it is not a plain file.
[[nodiscard]] std::optional<std::string> stamp_of(const std::filesystem::path& path);

}  // namespace warpcast::toolkit
