// Tests the executor against the GPU: the same case, the same data, and every byte of every buffer afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/support/limits.hpp"
#include "validate/compare/validation.hpp"

namespace warpcast {

// The same case with random data in each buffer that steers no address and no branch. Zeros would hide most mistakes.
[[nodiscard]] Case with_random_data(const Case& work);

// Reads a stretch of a buffer as the other side left it.
using BufferReader = std::function<void(std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out)>;

// Runs so many of the first steps of the case on the other side.
using OtherSide = std::function<BufferReader(std::size_t steps)>;

struct OutputOptions {
  unsigned device = 0;
  unsigned workers = 0;  // 0: as many as the cores and both memories allow
  double timeout_s = 30;
  Limits limits{.memory_bytes = std::uint64_t{8} << 30};  // every store is kept here, unlike in a prediction
  // A sequence ends with the launch that passes so many warp instructions: milliseconds of a GPU are minutes here.
  std::uint64_t sequence_instructions = std::uint64_t{1} << 27;
  std::function<void(std::size_t done, std::size_t total)> progress;
};

// Runs the case on the executor, then as far on the other side, and compares. Throws InputError if the executor cannot.
[[nodiscard]] OutputCheck compare_outputs(const Case& work, const OtherSide& other_side,
                                          const OutputOptions& options = {});

// One verdict a case, with random data. Throws MissingError without a GPU.
[[nodiscard]] std::vector<OutputCheck> check_outputs(std::span<const std::shared_ptr<const Case>> cases,
                                                     const OutputOptions& options = {});

}  // namespace warpcast
