// Small kernels for the tests of lowering, and a way to run them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/case/case.hpp"

namespace warpcast::testing {

// A kernel `k` round `body`, after `before`. It has the registers r0-r31, d0-d7 and p0-p7, and starts with
//   t = threadIdx.x, n = its second parameter, out = its buffer, own = out + 256 * t,
//   s = the address of 64 shared bytes of the thread's own, and the 16-byte aligned local array `frame`.
[[nodiscard]] Launch launch_of(const std::string& body, const std::string& before = "", std::uint32_t n = 0);

inline constexpr std::uint32_t threads = 32, words_a_thread = 64;

// The buffer after the launch. Word i starts as i.
[[nodiscard]] std::vector<std::uint32_t> run(const Launch& launch);

}  // namespace warpcast::testing
