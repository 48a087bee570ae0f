// Runs a block with no timing, and boils down what it does to a signature.
#pragma once

#include <functional>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/offset_hashes.hpp"
#include "sim/rules/arrays.hpp"
#include "sim/rules/footprint.hpp"

namespace warpcast {

// The first address that a block touches in an array.
struct Anchor {
  std::uint32_t array = 0;
  Address address = 0;
};

// Two blocks have the same hash if their warps run the same instructions with the same lanes on the same addresses,
// where those in device memory count from the block's anchor in each array. The anchors are aligned
// alike, unless all that the block touches of the array lies in one sector.
struct Signature {
  std::uint64_t hash = 0;
  std::uint64_t events = 0;     // segments, accesses and lines: a measure of what timing the block costs the host
  std::vector<Anchor> anchors;  // in the order that the block meets them
};

// One for each thread.
class Signer {
 public:
  Signer(KernelTrace& trace, const GpuModel& gpu);

  // Calls `pulled` after each chunk. Throws what the block does.
  const Signature& sign(std::uint64_t block, const std::function<void()>& pulled);

 private:
  // A block's part of one array.
  struct Part {
    Address anchor = 0;
    bool met = false, one_sector = false;
  };

  std::uint64_t hash_of(const WarpTrace& warp);
  std::uint64_t hash_of(const Access& access, const WarpTrace& warp, const Instruction& instruction,
                        OffsetHashes& offsets);
  std::uint64_t hash_of_texels(const Access& access, const WarpTrace& warp, const Instruction& instruction);
  Address from_anchor(SiteId site, Address address, Address first, bool one_sector);

  KernelTrace& trace_;
  const GpuModel& gpu_;
  const LaunchInfo& launch_;
  const std::shared_ptr<const Program> program_;
  const Address alignment_;                              // moved by a multiple of this, an access coalesces as before
  std::vector<std::vector<const Instruction*>> traced_;  // by segment: those that take an Access
  std::vector<WarpTrace> warps_;
  std::vector<ArraySpan> latest_arrays_;  // by site
  std::vector<Part> parts_;               // by array
  Footprint footprint_;
  Signature signature_;
};

}  // namespace warpcast
