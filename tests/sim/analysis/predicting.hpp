// Predicting a sketch in one call.
#pragma once

#include <algorithm>

#include "models/catalog.hpp"
#include "sim/analysis/predict.hpp"
#include "traces/input.hpp"

namespace warpcast::testing {

inline ExplainedPrediction predict_sketch(const std::string& sketch, const GpuModel& gpu = load_model("h100"),
                                          const PredictOptions& options = {}) {
  return predict(*Input::from_text(sketch).load().workload(), gpu, options).at(0);
}

inline GpuModel model_with(std::string_view name, const std::vector<std::string>& overrides) {
  return load_model(name, overrides);
}

// Empty if there is none of that kind.
inline Finding finding_of(const Prediction& prediction, std::string_view kind) {
  const auto found = std::find_if(prediction.findings.begin(), prediction.findings.end(),
                                  [&](const Finding& finding) { return finding.kind == kind; });
  return found == prediction.findings.end() ? Finding{} : *found;
}

}  // namespace warpcast::testing
