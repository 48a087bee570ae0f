// Runs every block of a launch with no timing, which checks its bounds, and sorts the blocks into kinds.
#pragma once

#include <optional>
#include <span>

#include "sim/core/options.hpp"
#include "sim/sampling/signer.hpp"

namespace warpcast {

// Blocks of one kind have the same signature, and share their parts of the arrays with about as many other blocks.
struct Census {
  struct Kind {
    std::uint64_t first_block = 0;
    std::vector<std::uint32_t> arrays;  // those that its blocks have anchors in
    // The block of the whole launch that stands for the kind in the stock of any part. Blocks of a kind differ a
    // little in what a cache makes of them.
    std::uint64_t model = 0;
    std::vector<Address> model_anchors;
  };

  std::vector<Kind> kinds;
  std::vector<std::uint32_t> kind_of, first_anchor;  // by block
  std::vector<Address> anchors;
  std::vector<bool> shared;  // by array: whether many of its anchors are more than one block's

  // Beside its kind's arrays.
  [[nodiscard]] const Address* anchors_of(std::uint64_t block) const { return anchors.data() + first_anchor[block]; }
};

// Empty if a few blocks show that it would not pay: the launch is small, or hardly any two blocks are alike. The trace
// is concurrent(). Throws what the first faulty block does.
[[nodiscard]] std::optional<Census> take_census(KernelTrace& trace, const GpuModel& gpu,
                                                const SimulationOptions& options);

}  // namespace warpcast
