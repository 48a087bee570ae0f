// The flags that a user gives for nvcc, sorted by who must act on them.
#pragma once

#include <string>
#include <vector>

#include "traces/support/error.hpp"
#include "traces/toolkit/ptx_edits.hpp"

namespace warpcast::toolkit {

struct Flags {
  std::vector<std::string> for_nvcc;        // all but those that the next two stand for
  std::vector<Architecture> architectures;  // of -arch and -gencode
  PtxasOptions ptxas;                       // nvcc stops before ptxas, so it would drop them
  std::string host_compiler;                // of -ccbin
  std::vector<std::string> include_dirs;    // of -I and -isystem
};

// Throws InputError at `place` for an option of ptxas that changes the code and cannot be applied.
[[nodiscard]] Flags read_flags(const std::vector<std::string>& flags, const Place& place);

// The parts of the text between any of the separators, without empty ones.
[[nodiscard]] std::vector<std::string> split_at(std::string_view text, std::string_view separators);

}  // namespace warpcast::toolkit
