// Finds a built-in model by what people and drivers call a card.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "models/gpu_model.hpp"

namespace warpcast {

// The most specific model whose name stands in the text: a100-80gb for "NVIDIA A100-SXM4-80GB".
[[nodiscard]] std::optional<std::string> model_named_in(std::string_view text);

// Any word that the model's description lacks, such as PCIe, Ti or 80GB, names another board.
[[nodiscard]] bool describes(std::string_view text, const GpuModel& gpu);

}  // namespace warpcast
