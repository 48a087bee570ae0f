// Does to a kernel what ptxas does.
#pragma once

#include "traces/case/case.hpp"
#include "traces/ptx/normalise/lowered.hpp"

namespace warpcast::ptx {

// Depends on the launch's module, kernel, resources and as_written alone.
[[nodiscard]] LoweredKernel lower(const Launch& launch);

}  // namespace warpcast::ptx
