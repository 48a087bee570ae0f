// What a workload costs on a GPU, and why: a simulation with its findings.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/analysis/cache_report.hpp"
#include "sim/run/simulate.hpp"

namespace warpcast {

enum class CacheDetail : std::uint8_t { never, when_tiny, always };

struct PredictOptions {
  SimulationOptions simulation;
  bool findings = true;  // false saves the further simulations; `inter-block-wait` is reported all the same
  CacheDetail cache_detail = CacheDetail::when_tiny;  // never changes a time or a finding
  bool hazards = false;                               // looks for them even without `findings`
};

struct ExplainedPrediction : Prediction {
  std::optional<CacheReport> caches;  // none if not asked for, or if nothing went through a first-level cache
};

// One result, or one a launch where the workload reports each. Hazards lead the findings; the others follow by gain.
// Throws what simulate() throws.
[[nodiscard]] std::vector<ExplainedPrediction> predict(Workload& workload, const GpuModel& gpu,
                                                       const PredictOptions& options = {});

}  // namespace warpcast
