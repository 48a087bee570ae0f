// How far the built-in models were from the times that they were checked against.
#pragma once

#include <optional>

#include "models/gpu_choice.hpp"

namespace warpcast {

// On the card's reference cases if it was checked on hardware, else on published timings. None for a model that was
// checked against nothing, or that is not the built-in one of its name.
[[nodiscard]] std::optional<double> mean_error_percent(const GpuLabel& gpu);

}  // namespace warpcast
