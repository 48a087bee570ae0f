// Predicts the cases of an input, several at once, into a report.
#pragma once

#include <functional>
#include <vector>

#include "sim/analysis/predict.hpp"
#include "sim/report/report.hpp"
#include "traces/input.hpp"
#include "traces/support/monitor.hpp"

namespace warpcast {

struct Forecast {
  std::vector<InputCase> cases;
  std::vector<GpuModel> gpus;
  std::vector<GpuLabel> labels;  // one for each GPU
  PredictOptions options;
  bool with_warps = false;  // also explain one warp at the costliest sites
  Monitor monitor;
};

// Calls `deliver` for each result in order, case by case and then GPU by GPU, as soon as those before it are done.
// A case that fails is a result too.
void run_forecast(const Forecast& forecast, const std::function<void(CaseReport)>& deliver);

}  // namespace warpcast
