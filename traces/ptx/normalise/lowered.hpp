// A kernel as one function of plain PTX to execute, with what each part of it costs.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/kernel/outline.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

using kernel::no_index;

struct LoweredKernel : kernel::Outline {
  // Calls are inlined, and only those of external functions such as vprintf remain.
  Function function;
  // Each variable's offset in its own space. Shared ones that the kernel does not use, and global ones, have no_index.
  std::vector<std::uint32_t> variable_offsets, module_variable_offsets;
};

}  // namespace warpcast::ptx
