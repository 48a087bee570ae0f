// What a census cannot show: whether blocks that keep in step fare in L2 and DRAM as they would on their own.
#pragma once

#include "sim/core/totals.hpp"
#include "sim/sampling/sample.hpp"
#include "sim/sm/sm_memory.hpp"

namespace warpcast {

// An atomic's cost may hang on one address, and a line that a gang shares passes a sieve for all its blocks or for
// none.
[[nodiscard]] bool may_sieve(const KernelTrace& trace, const Sample& sample, const GpuModel& gpu, CacheState cache);

// Whether L2 holds so much data in any order of access.
[[nodiscard]] bool stays_in_l2(double bytes, const GpuModel& gpu);
// Whether a few misses more or less cost little.
[[nodiscard]] bool loads_dram_lightly(const Totals& totals);

// How the gangs did in a trial. If they were `slower`, they asked the same of DRAM.
enum class TrialVerdict : std::uint8_t { agrees, slower, differs };

[[nodiscard]] TrialVerdict verdict_of(const Totals& whole, const Totals& ganged);

// Whether a first launch has already fetched arrays of about L2's size twice over. With no trial, it will not hold.
[[nodiscard]] bool thrashes_l2(const LaunchInfo& launch, const MemorySystem& memory, const SmMemory& sm_memory,
                               const GpuModel& gpu, Tick elapsed);

// A sample, just after it was timed.
struct TimedSample {
  const Sample& sample;
  const Totals& totals;
  const MemorySystem& memory;
  const SmMemory& sm_memory;
  const GpuModel& gpu;
};

[[nodiscard]] bool sample_holds(const TimedSample& timed, TrialVerdict trial);

}  // namespace warpcast
