// The targets that NVIDIA's compilers know, and which GPUs run them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {

struct Architecture {
  unsigned number = 90;
  char variant = 0;  // 'a' runs on this GPU alone, 'f' on later ones of its family, and 0 on every later one

  // "sm_90a", "compute_80" or "75".
  [[nodiscard]] static std::optional<Architecture> named(std::string_view name);
  // A GPU's own, from "8.6". It is the `a` variant from 9.0 on.
  [[nodiscard]] static std::optional<Architecture> of_gpu(std::string_view compute_capability);

  [[nodiscard]] std::string name(std::string_view prefix = "sm_") const;
  [[nodiscard]] bool runs_on(Architecture gpu) const;
  // Whether a GPU of this architecture loads a cubin, which unlike PTX serves only its own family.
  [[nodiscard]] bool loads(Architecture cubin) const {
    return cubin.runs_on(*this) && cubin.number / 10 == number / 10;
  }
  bool operator==(const Architecture&) const = default;
};

inline constexpr Architecture default_architecture{90, 'a'};

// The newest of the targets that runs on the GPU, or the oldest if none does.
[[nodiscard]] Architecture nearest_target(const std::vector<Architecture>& targets, Architecture gpu);
// The same among those that nvcc or ptxas knows.
[[nodiscard]] Architecture nearest_target(const Tool& tool, Architecture gpu);

}  // namespace warpcast::toolkit
