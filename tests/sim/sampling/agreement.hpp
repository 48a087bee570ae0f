// Compares the default mode with --exact.
#pragma once

#include <gtest/gtest.h>

#include <set>

#include "sim/analysis/predict.hpp"
#include "traces/input.hpp"

namespace warpcast::testing {

struct ModeOutcome {
  bool refused = false, sampled = false;
  double time_us = 0, dram_bytes = 0;
  std::uint64_t instructions = 0;
  std::set<std::string> hazards;
  bool proved = false;
};

inline ModeOutcome outcome_of(const LoadedCase& loaded, const GpuModel& gpu, const SimulationOptions& options) {
  try {
    const Prediction result =
        predict(*loaded.workload(), gpu,
                {.simulation = options, .findings = false, .cache_detail = CacheDetail::never, .hazards = true})
            .at(0);
    ModeOutcome outcome{false, result.sampled, result.time_us,
                        static_cast<double>(result.traffic.dram_to_l2 + result.traffic.l2_to_dram),
                        result.warp_instructions};
    for (const Finding& finding : result.findings) outcome.hazards.insert(finding.source + finding.message);
    for (const std::string& note : result.notes) outcome.proved |= note.find("proved") != std::string::npos;
    return outcome;
  } catch (const InputError&) {
    return {.refused = true};
  }
}

// Returns the default mode's outcome, and then that of --exact.
inline std::pair<ModeOutcome, ModeOutcome> expect_modes_agree(const LoadedCase& loaded, const GpuModel& gpu,
                                                              CacheState cache = CacheState::cold) {
  // A few lines more or less count for nothing, even where they are all that a warm run moves.
  constexpr double few_bytes = 1 << 20;
  const ModeOutcome quick = outcome_of(loaded, gpu, {.cache = cache});
  const ModeOutcome exact = outcome_of(loaded, gpu, {.cache = cache, .exact = true});
  EXPECT_FALSE(exact.sampled);
  EXPECT_EQ(quick.refused, exact.refused);
  EXPECT_EQ(quick.hazards, exact.hazards);
  EXPECT_EQ(quick.instructions, exact.instructions);
  EXPECT_NEAR(quick.time_us, exact.time_us, 0.05 * exact.time_us);
  EXPECT_NEAR(quick.dram_bytes, exact.dram_bytes, std::max(0.1 * exact.dram_bytes, few_bytes));
  return {quick, exact};
}

}  // namespace warpcast::testing
