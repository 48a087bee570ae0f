// What a compilation rests on, apart from its text and its arguments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {

struct Compilation {
  std::filesystem::path toolkit;               // nvcc's folder
  std::string_view text;                       // of the source
  std::vector<std::filesystem::path> folders;  // that the user has searched for headers, the source's own first
  std::vector<std::filesystem::path> headers;  // that it read
  std::filesystem::file_time_type started;
};

// Its headers, and each place where a new file would be found ahead of one. Nothing if a header changed while nvcc
// ran: which version it read is then unknown.
[[nodiscard]] std::optional<std::vector<Dependency>> dependencies_of(const Compilation& compilation);

// Changes when nvcc would find another host compiler. `chosen` is the program or folder after -ccbin, if any.
[[nodiscard]] std::string host_compiler_identity(const Tool& nvcc, const std::string& chosen);

}  // namespace warpcast::toolkit
