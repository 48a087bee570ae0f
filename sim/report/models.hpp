// GPU models, listed or with the origin of each value.
#pragma once

#include <string>
#include <vector>

#include "models/gpu_choice.hpp"

namespace warpcast::report {

[[nodiscard]] std::string models_text(const std::vector<GpuModel>& gpus);
[[nodiscard]] std::string model_text(const GpuModel& gpu, const GpuLabel& label);
[[nodiscard]] std::string models_json(const std::vector<GpuModel>& gpus, const std::vector<std::string>& overrides,
                                      bool values);

}  // namespace warpcast::report
