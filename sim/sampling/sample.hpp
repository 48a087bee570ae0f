// Chooses the blocks to time. A block stands for another only where a census has shown that the two do the same.
#pragma once

#include <optional>

#include "models/gpu_model.hpp"
#include "sim/core/block_plan.hpp"
#include "sim/sampling/study.hpp"

namespace warpcast {

struct Sample {
  // A few waves from the thick of the launch, to be timed both ways.
  struct Trial {
    BlockPlan whole, ganged;
  };

  BlockPlan plan;
  std::vector<bool> shared;    // by array: whether blocks have the same parts of it
  std::optional<Trial> trial;  // none for a launch of few waves
};

// Gangs on a few of the SMs, if there are such that keep an SM as busy for as long as the grid would.
// Throws what a faulty block does.
[[nodiscard]] std::optional<Sample> choose_sample(Study& study);

}  // namespace warpcast
