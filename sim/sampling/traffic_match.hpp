// Makes short versions move as much between L2 and DRAM as their launch does.
#pragma once

#include "sim/sampling/short_plan.hpp"

namespace warpcast {

// Sets the plan's share of L2, and what the SMs that it lacks bring there. There is a stock for each version.
void match_traffic(ShortPlan& plan, std::span<const Stock> stocks, const Study& study, CacheState cache);

}  // namespace warpcast
