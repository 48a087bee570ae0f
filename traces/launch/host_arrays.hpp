// The calling program's own arrays, as a case's named buffers.
#pragma once

#include <vector>

#include "traces/launch/argument.hpp"
#include "traces/launch/options.hpp"

namespace warpcast::launch {

[[nodiscard]] std::vector<NamedText> with_host_arrays(std::vector<NamedText> named,
                                                      const std::vector<HostArray>& arrays);

// Makes their buffers. Call it before any argument is read, so that array n is buffer n.
void add_host_arrays(const std::vector<HostArray>& arrays, Arguments& arguments);

}  // namespace warpcast::launch
