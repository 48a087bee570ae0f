// PTX to a cubin, with the registers and spills that ptxas reports.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/toolkit/architecture.hpp"

namespace warpcast::toolkit {

struct Assembly {
  struct Complaint {
    std::uint32_t line = 0;
    std::string text;
  };

  std::optional<Architecture> target;              // none without ptxas
  std::map<std::string, KernelResources> kernels;  // empty unless it succeeded
  std::string failure;                             // what ptxas said, if it ran and failed
  std::vector<Complaint> lacking;                  // of that, what it says that the target lacks
  std::string cubin;                               // with line tables, which change no code
};

// For the target of ptxas that is nearest to `wanted`, with the module's own .target lowered if need be. Starts no
// process if the cache has the result.
[[nodiscard]] Assembly assemble(const ptx::Module& module, Architecture wanted);

}  // namespace warpcast::toolkit
