// What the fuzzers run. Whatever the bytes, a target may only return: bad input is an InputError, which it expects.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpcast::testing {

[[nodiscard]] std::vector<std::string> fuzz_target_names();

// The `wct` target's other kind of seed, in the current version: the first launch of a .wct, as machine code.
[[nodiscard]] std::string wct_parts(std::string whole);

// Returns why the input was refused, or nothing if it was accepted.
std::string run_fuzz_target(std::string_view name, std::string_view bytes);

}  // namespace warpcast::testing
