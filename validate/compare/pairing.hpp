// Gives a profiler's rows to the launches that they measured.
#pragma once

#include <vector>

#include "validate/compare/recording.hpp"

namespace warpcast {

// `found` has an entry for each wanted case, which gets its values or an error.
void find_profiled(const Recording& recording, const std::vector<WantedCase>& wanted,
                   std::vector<CaseMeasurement>& found);

}  // namespace warpcast
