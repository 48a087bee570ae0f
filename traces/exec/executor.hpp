// Runs a case's machine code or PTX on the CPU, a warp at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/exec/ops/caveats.hpp"
#include "traces/record/trace.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

namespace exec {
class Translations;
}

struct ExecutorOptions {
  Limits limits;
  bool portable = false;                             // no AVX2 or AVX-512; the trace is the same
  std::shared_ptr<exec::Translations> translations;  // if any, cases share their kernels through it
};

// Skips the arithmetic whose result reaches no address and no branch.
[[nodiscard]] std::unique_ptr<Workload> execute(std::shared_ptr<const Case> work, const ExecutorOptions& options = {});

// How a case uses one buffer, from its code alone; in doubt, true.
struct BufferUse {
  bool steers = false;  // its contents reach an address or a branch
  bool written = false;
};

[[nodiscard]] std::vector<BufferUse> buffer_uses(const Case& work);

using OutputSink = std::function<void(std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes)>;

// Asked between the steps of a case, with how many have run and the warp instructions that they took.
using GoesOn = std::function<bool(std::size_t steps, std::uint64_t instructions)>;

// Runs every instruction of every block, then hands over each stretch of memory that the case wrote to.
OutputCaveats compute_outputs(const Case& work, const OutputSink& sink, const ExecutorOptions& options = {},
                              const GoesOn& goes_on = {});

}  // namespace warpcast
