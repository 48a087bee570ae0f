// A whole CUDA program as a file: built from its sources, and checked for what it links to.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "traces/launch/options.hpp"
#include "traces/toolkit/architecture.hpp"
#include "traces/toolkit/process.hpp"

namespace warpcast::live {

// The name under which a program asks for the CUDA runtime.
inline constexpr const char* runtime_name = "libcudart.so.13";

// By its ending: CUDA, C++ or C source, or an object file.
[[nodiscard]] bool is_program_source(const std::filesystem::path& path);

// Compiles and links in the folder, against the runtime in its `lib`. Throws InputError or MissingError.
[[nodiscard]] std::filesystem::path build_program(const std::vector<std::filesystem::path>& sources,
                                                  const InputOptions& options, toolkit::Architecture gpu,
                                                  const toolkit::TemporaryFolder& folder);

// Throws InputError, naming `origin`, if the program would pass our runtime by. Anything but an ELF file may run.
void check_linkage(const std::filesystem::path& program, const std::string& origin);

}  // namespace warpcast::live
