// Turns suspected causes into findings, by simulating each one's cure.
#pragma once

#include "sim/analysis/predict.hpp"
#include "sim/analysis/survey.hpp"

namespace warpcast {

// What the main run was given, and what it saw.
struct MainRun {
  Workload& workload;
  const GpuModel& gpu;
  const PredictOptions& options;
  const Survey& survey;
  bool tiny = false;
};

// Appends them by gain, to each result and to each kernel of a sequence.
void add_priced_causes(const MainRun& run, std::vector<ExplainedPrediction>& results);

}  // namespace warpcast
