// Suspected causes of lost time: what a prediction's counts suggest, before any is priced.
#pragma once

#include <optional>

#include "sim/analysis/cures.hpp"
#include "sim/analysis/predict.hpp"
#include "sim/analysis/survey.hpp"

namespace warpcast {

struct Cause {
  std::vector<Finding> findings;  // one a source line; one cure removes them all
  std::optional<Cure> cure;
  std::string cure_key;  // causes with the same key share one simulation
  double stake = 0;      // a guess at the share of the time that it costs, which decides what is priced
  bool certain = true;   // if not, it is reported only once a simulation has shown a gain
};

struct Evidence {
  const ExplainedPrediction& prediction;
  const Survey& survey;
  const GpuModel& gpu;
};

// Access patterns: `uncoalesced`, `misaligned`, `partial-store`, `bank-conflict`, `constant-divergence`,
// `texture-locality`, `idle-lanes` and `atomic-contention`.
[[nodiscard]] std::vector<Cause> site_causes(const Evidence& evidence);

// The launch as a whole: `cache-thrash`, `low-occupancy`, `dispatch-bound` and `launch-overhead`.
[[nodiscard]] std::vector<Cause> launch_causes(const Evidence& evidence);

// "'tile'", or "the array" where it has no name.
[[nodiscard]] inline std::string array_in_words(const std::string& name) {
  return name.empty() ? "the array" : "'" + name + "'";
}

}  // namespace warpcast
