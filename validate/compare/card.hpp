// Which model goes with a measured card, and where the two differ.
#pragma once

#include <string>

#include "gpu/device.hpp"
#include "models/gpu_model.hpp"

namespace warpcast {

// The built-in model that the device's name names, else the nearest by compute capability, else the default.
[[nodiscard]] std::string model_for(const Device& device);

// Says that the card is not the model's, and how that shows; else empty. `chosen` is whether the user named the model.
[[nodiscard]] std::string stand_in_note(const Device& device, const GpuModel& gpu, bool chosen);

}  // namespace warpcast
