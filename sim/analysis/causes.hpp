// Suspected causes of lost time: what a prediction's counts suggest, before any is priced.
#pragma once

#include <optional>

#include "sim/analysis/cures.hpp"
#include "sim/analysis/dialect.hpp"
#include "sim/analysis/predict.hpp"
#include "sim/analysis/survey.hpp"

namespace warpcast {

struct Cause {
  std::vector<Finding> findings;  // one a kind; one cure removes them all
  std::optional<Cure> cure;
  std::string cure_key;  // causes with the same key share one simulation
  double stake = 0;      // a guess at the share of the time that it costs, which decides what is priced
  bool certain = true;   // if not, it is reported only once a simulation has shown a gain
};

struct Evidence {
  const Prediction& prediction;  // of one kernel
  const std::optional<CacheReport>& caches;
  const Survey& survey;
  const GpuModel& gpu;
  const Launch* source = nullptr;  // null for a recorded trace
  Dialect dialect = Dialect::cuda;
};

// Access patterns: `uncoalesced`, `misaligned`, `partial-store`, `bank-conflict`, `constant-divergence`,
// `texture-locality`, `idle-lanes` and `atomic-contention`.
[[nodiscard]] std::vector<Cause> site_causes(const Evidence& evidence);

// The launch as a whole: `cache-thrash`, `low-occupancy`, `dispatch-bound` and `tail-wave`.
[[nodiscard]] std::vector<Cause> launch_causes(const Evidence& evidence);

// Instructions: `redundant-access`, `register-spill`, `slow-instruction`, `dependent-chain` and `barrier-wait`.
[[nodiscard]] std::vector<Cause> code_causes(const Evidence& evidence);

// Of a whole sequence.
[[nodiscard]] std::optional<Finding> launch_overhead(const Prediction& prediction, const GpuModel& gpu);

// "'tile'", or "the array" where it has no name.
[[nodiscard]] inline std::string array_in_words(const std::string& name) {
  return name.empty() ? "the array" : "'" + name + "'";
}

}  // namespace warpcast
