// Whether a GPU has the instructions of a kernel.
#pragma once

#include <string>
#include <vector>

#include "traces/launch/sources.hpp"

namespace warpcast::launch {

// The oldest GPU that current toolkits compile for. Older ones are predicted with code that they could not run.
inline constexpr unsigned first_strict_architecture = 75;

// Throws InputError, naming the instruction, if the kernel or a function that it calls has one that the GPU lacks.
// For a GPU before first_strict_architecture it returns a note of each instead.
std::vector<std::string> check_instructions(const Built& built, const ptx::Function& kernel, toolkit::Architecture gpu);

}  // namespace warpcast::launch
