// One access drawn with characters: sectors with their wasted bytes, passes through the banks, or texel blocks.
#pragma once

#include <string>
#include <vector>

#include "sim/analysis/explain.hpp"

namespace warpcast::report {

struct Drawing {
  std::vector<std::string> lines;
  std::string key;  // what its signs mean
};

// A narrow drawing leaves room for other GPUs beside it.
[[nodiscard]] Drawing draw_access(const Explanation& explanation, bool narrow);

}  // namespace warpcast::report
