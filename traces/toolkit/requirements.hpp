// Which GPUs have a PTX instruction. This needs no toolkit; where there is one, ptxas has the last word.
#pragma once

#include <string>

#include "traces/ptx/parse/module.hpp"
#include "traces/toolkit/architecture.hpp"

namespace warpcast::toolkit {

// The architectures, by number, that have something.
struct Requirement {
  unsigned first = 0, last = ~0U;

  [[nodiscard]] bool met_by(Architecture gpu) const { return gpu.number >= first && gpu.number <= last; }
  [[nodiscard]] std::string text() const;  // "sm_80 or later"
};

[[nodiscard]] Requirement requirement_of(const ptx::Statement& statement);

}  // namespace warpcast::toolkit
