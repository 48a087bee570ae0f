// What `cuobjdump -ptx` prints: a module for each source file and architecture, each below a banner.
#pragma once

#include <climits>
#include <string>

namespace warpcast::ptx {

// Leaves only the module that a GPU of this number (90 for sm_90) would take, on the lines where it stood: the newest
// that is not newer than the GPU, or else the oldest. Text that is no such dump comes back as it is.
// Throws InputError if there is no module, or several with kernels for that architecture.
[[nodiscard]] std::string module_in_dump(std::string text, const std::string& origin, unsigned gpu = UINT_MAX);

}  // namespace warpcast::ptx
