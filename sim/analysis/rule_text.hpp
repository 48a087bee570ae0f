// A GPU's rules in words.
#pragma once

#include <string>

#include "sim/analysis/explain.hpp"

namespace warpcast {

[[nodiscard]] std::string rule_in_words(const CapturedAccess& captured, const Explanation& explanation,
                                        const GpuModel& gpu);
[[nodiscard]] std::string path_in_words(const CapturedAccess& captured, const GpuModel& gpu);
[[nodiscard]] std::string verdict_in_words(const Explanation& explanation);

}  // namespace warpcast
