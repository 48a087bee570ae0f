// Independent pieces of work, spread over this machine's cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace warpcast {

// The cores that this process may use, and no more than the memory can serve with so many bytes each. At least 1.
[[nodiscard]] unsigned usable_cores(std::uint64_t bytes_each = 0);

// Calls work(0) to work(count - 1) on up to `threads` threads (0: all cores), this one among them. After an exception
// no more is started, and the first one is thrown again here.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t index)>& work);

}  // namespace warpcast
