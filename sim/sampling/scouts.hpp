// What a launch's blocks need, from a look at a few of them.
#pragma once

#include "sim/sampling/whole_stock.hpp"

namespace warpcast {

[[nodiscard]] BlockNeeds scout_blocks(Study& study);

}  // namespace warpcast
