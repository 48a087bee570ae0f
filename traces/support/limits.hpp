// Bounds on what one input may ask for, each well above real use.
#pragma once

#include <cstdint>

namespace warpcast {

struct Limits {
  std::uint64_t file_bytes = std::uint64_t{64} << 20;          // --max-file-size: files read whole; traces stream
  std::uint64_t buffer_bytes = std::uint64_t{256} << 30;       // --max-buffer-size: one buffer
  std::uint64_t memory_bytes = std::uint64_t{1} << 30;         // --max-memory: simulated memory held on the host
  std::uint64_t warp_instructions = std::uint64_t{1} << 24;    // --max-warp-instructions: one warp
  std::uint64_t launch_instructions = std::uint64_t{1} << 35;  // --max-instructions: one launch
  std::uint64_t launches = 1'000'000;                          // --max-launches: one case
};

// Brackets, blocks and expressions in any language that we parse.
inline constexpr int max_nesting = 200;

}  // namespace warpcast
