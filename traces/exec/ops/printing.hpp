// printf and assert. Their inputs are the call's arguments, or with Mode::variant 1 their places in the thread's frame.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

inline constexpr std::uint8_t arguments_in_frame = 1;

// Takes the format and the packed values. It does nothing in a launch that has nowhere to print.
void print_formatted(const MicroOp& op, Context& context);
// Takes the condition's text, the file, the line and the function. It always throws if a lane comes to it.
void fail_assertion(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
