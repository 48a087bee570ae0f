// Registers and spills, as ptxas reports them.
#pragma once

#include <map>
#include <string>

#include "traces/case/case.hpp"

namespace warpcast::toolkit {

struct Assembly {
  std::map<std::string, KernelResources> kernels;  // empty without ptxas
  std::string failure;                             // what ptxas said, if it ran and failed
};

// With an empty `arch`, PTX for an older GPU is assembled for sm_90, as a driver would. Starts no process if the
// cache has the result.
[[nodiscard]] Assembly assemble(const ptx::Module& module, std::string arch);

}  // namespace warpcast::toolkit
