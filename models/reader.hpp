// One model file as a model.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "models/gpu_model.hpp"
#include "traces/support/error.hpp"

namespace warpcast {

// Gives the model that a file's `base` names; the place is where it does so.
using BaseFinder = std::function<GpuModel(const std::string& name, const Place& place)>;

// Values that neither the file nor a base states are missing from the result's provenance. It is not yet checked.
[[nodiscard]] GpuModel read_model_file(std::string_view text, const std::string& file, const BaseFinder& find_base);

}  // namespace warpcast
