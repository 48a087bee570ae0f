// Tells a long loop from an endless one, in a warp that has run past its limit of instructions.
//
// A loop makes progress when the two sides of a comparison that may end it come closer than they have been since the
// loop was entered. A counter does so in every turn, and nothing can do so for ever.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

class LoopWatch {
 public:
  LoopWatch(const kernel::Outline& outline, const Limits& limits);

  // Before the comparison runs.
  void observe(const MicroOp& test, const Context& context);
  // Counts a turn of the loop, or of a cycle that lies in none. False once it has long made no progress.
  [[nodiscard]] bool turn(std::uint32_t loop, std::uint64_t instructions);

 private:
  struct Test {
    const MicroOp* op = nullptr;
    Lanes<Wide> closest;
  };
  struct Loop {
    std::uint64_t turns = 0;
    std::uint64_t entered = ~std::uint64_t{0};  // in which turn of the loop round it
    std::uint64_t progress_turn = 0, progress_instructions = 0;
    std::vector<Test> tests;
  };

  const std::vector<std::uint32_t>& outer_;
  std::uint64_t patience_;
  std::vector<Loop> loops_;  // the last stands for the kernel
};

}  // namespace warpcast::exec
