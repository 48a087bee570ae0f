// What a source can show of a launch without running all of it: which blocks are alike, and which turns of their loops.
#pragma once

#include <span>

#include "traces/record/trace.hpp"

namespace warpcast {

// A box of the grid. Its blocks run the same instructions with the same lanes, within bounds, on addresses that differ
// only in device memory, and there by a fixed step from one block to the next.
struct BlockClass {
  struct Drift {
    Address array = 0;                    // its start
    std::array<std::int64_t, 3> steps{};  // along each axis of the grid
  };

  std::array<std::uint32_t, 3> first{}, extent{};
  std::vector<Drift> drifts;  // the commonest in each array
  bool drifts_whole = true;   // hardly an access has other steps than its array's
  bool splits_alike = true;   // into sectors and lines, wherever in a line the steps take an access
};

struct Proof {
  std::vector<BlockClass> classes;  // they cover the grid
  // Each warp's loops hold so many equal spans of alike turns, any number of which may be left out.
  std::uint64_t spans = 0;
  // Whether those turns touch device memory that earlier ones did not, and whether they touch the same again.
  bool advances = false, revisits = false;
  std::uint64_t array_bytes = 0;  // of those that the launch touches
};

// Launches of one kind have the same trace. Each copy is a kind of its own.
struct StepKinds {
  std::span<const std::uint32_t> kinds;  // by step of the workload
  std::size_t own = 0;                   // the step of the launch that was asked
};

// A KernelTrace may be one of these too.
class Provable {
 public:
  virtual ~Provable() = default;
  // False where prove() is sure to fail, which this costs nothing to tell.
  [[nodiscard]] virtual bool may_prove() const = 0;
  // Where it may. Null if nothing much can be shown within about so many operations. Throws what a faulty block does.
  [[nodiscard]] virtual const Proof* prove(std::int64_t budget) = 0;
  // Once there is a proof: the block with only so many of its spans.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> open_abridged(std::uint64_t block, std::uint64_t spans) = 0;
  [[nodiscard]] virtual StepKinds steps() const = 0;
};

}  // namespace warpcast
