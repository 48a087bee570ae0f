// What the toolkit's programs print, as errors of ours.
#pragma once

#include <string>
#include <string_view>

#include "traces/toolkit/nvcc.hpp"

namespace warpcast::toolkit {

// The first line that reports an error, or else the first line.
[[nodiscard]] std::string_view first_error(std::string_view output);

// An InputError at the place that nvcc names, or a MissingError if it lacks its host compiler.
[[noreturn]] void throw_compile_error(const std::string& output, const CompileRequest& request);

}  // namespace warpcast::toolkit
