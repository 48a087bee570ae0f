// What a run found that keeps its results from being compared byte for byte.
#pragma once

#include <string>

namespace warpcast {

struct OutputCaveats {
  // Why results may rightly differ from a GPU's; empty if there is no such reason.
  std::string undefined;          // reads of shared or local memory that nothing wrote
  std::string order_dependent;    // racing stores, exchanged or returned atomics, clocks
  bool reordered_floats = false;  // float atomics: equal up to rounding
};

}  // namespace warpcast
