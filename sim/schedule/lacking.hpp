// Instructions that a program uses and a GPU lacks.
#pragma once

#include <string>
#include <vector>

#include "models/gpu_model.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

// A note for each kind, which names it and says how it was costed.
[[nodiscard]] std::vector<std::string> lacking_notes(const Program& program, const GpuModel& gpu);

}  // namespace warpcast
