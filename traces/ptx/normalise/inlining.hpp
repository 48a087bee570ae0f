// Turns a kernel and all that it calls into one graph, with its variables laid out.
#pragma once

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

// Fills in the variables, offsets and sizes of `lowered`. In the code, the addresses of shared, local and constant
// variables are plain numbers.
[[nodiscard]] Code inline_calls(const Module& module, const Function& kernel, LoweredKernel& lowered);

}  // namespace warpcast::ptx
