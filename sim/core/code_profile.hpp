// Where a launch's warps spent their time: by instruction, and on one SM by the clock.
#pragma once

#include <array>
#include <memory>
#include <numeric>
#include <vector>

#include "sim/core/stalls.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

struct InstructionTime {
  SegmentId segment = 0;
  std::uint32_t index = 0;
  double runs = 0;
  std::array<float, static_cast<std::size_t>(Stall::count)> stalls{};  // cycles of all warps together

  [[nodiscard]] double of(Stall reason) const { return stalls[static_cast<std::size_t>(reason)]; }
  [[nodiscard]] double cycles() const { return std::accumulate(stalls.begin(), stalls.end(), 0.0); }
};

// A stretch of one warp's life, in cycles. Under `selected` stands the whole life, which its long waits lie within.
struct WarpSpan {
  std::uint32_t slot = 0;  // the warp's place on the SM
  Stall reason = Stall::selected;
  double from = 0, to = 0;
};

struct CodeProfile {
  std::shared_ptr<const Program> program;
  std::vector<InstructionTime> instructions;  // those that ran, in program order
  std::vector<WarpSpan> timeline;  // of the first SM, from the start of the launch for as long as there was room

  [[nodiscard]] const Instruction& code_of(const InstructionTime& time) const {
    return program->segments[time.segment].instructions[time.index];
  }
};

}  // namespace warpcast
