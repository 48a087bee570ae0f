// How few of a GPU's SMs can stand for all of them in a launch.
#pragma once

#include "sim/sampling/whole_stock.hpp"

namespace warpcast {

// All of them for a launch that is quick as it is, or whose atomics wait for each other. With no stock, it may say too
// few.
[[nodiscard]] std::uint32_t sms_to_time(const Needs& needs, const WholeStock* whole, const GpuModel& gpu);

}  // namespace warpcast
