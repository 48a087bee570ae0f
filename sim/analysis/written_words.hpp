// Which words of its shared and local memory a block has written so far, and the reads that come too early.
#pragma once

#include <vector>

#include "traces/record/trace.hpp"

namespace warpcast {

struct EarlyRead {
  SiteId site = 0;
  std::uint32_t thread = 0;
  const Region* array = nullptr;
  std::uint64_t offset = 0;  // in the array
};

class WrittenWords {
 public:
  explicit WrittenWords(const LaunchInfo& launch);

  // Takes in the block's next chunk. Returns for each site the first read of an element that nothing had written a part
  // of. Only the kernel's own arrays count, and a write by another warp counts unless a barrier puts it after the read.
  [[nodiscard]] std::vector<EarlyRead> follow(const Program& program, const std::vector<WarpTrace>& warps);
  [[nodiscard]] std::size_t host_bytes() const;

 private:
  class ChunkCheck;

  struct Warp {
    std::uint32_t barriers = 0;   // of the whole block, passed so far
    std::vector<LaneMask> local;  // by word of the frame
  };

  const LaunchInfo* launch_;
  std::vector<bool> shared_;
  std::vector<Warp> warps_;
};

}  // namespace warpcast
