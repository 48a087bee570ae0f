// The GPU in this machine, and whether its timings can be trusted.
#pragma once

#include <string>
#include <vector>

#include "gpu/runtime/description.hpp"

namespace warpcast {

// One sentence for each reason why timings on a GPU in this state may mislead: busy, throttling, partitioned.
[[nodiscard]] std::vector<std::string> warnings_about(const DeviceState& state);

// Asks in a worker process, so that the caller never holds the driver. Throws MissingError without a driver or a GPU.
[[nodiscard]] Device describe_device(unsigned ordinal = 0);

}  // namespace warpcast
