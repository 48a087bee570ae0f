// Joins the shards of a sweep into what one run gives.
#pragma once

#include <string>
#include <vector>

#include "sim/sweep/result.hpp"

namespace warpcast::sweeps {

struct Part {
  std::string origin;  // for messages
  Sweep sweep;
};

// Throws InputError unless they are all the shards of one sweep.
[[nodiscard]] Sweep merge_shards(std::vector<Part> parts);

}  // namespace warpcast::sweeps
