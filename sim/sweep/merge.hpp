// Joins the shards of a sweep into what one run gives.
#pragma once

#include <string>
#include <vector>

#include "sim/sweep/result.hpp"

namespace warpcast::sweeps {

// Throws InputError unless they are all the shards of one sweep.
[[nodiscard]] Sweep merge_shards(std::vector<SweepPart> parts);

}  // namespace warpcast::sweeps
