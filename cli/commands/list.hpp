// The commands, each defined in the file of its name.
#pragma once

#include "cli/command.hpp"

namespace warpcast::cli {

[[nodiscard]] Command predict_command();
[[nodiscard]] Command whole_program_command();  // run.cpp
[[nodiscard]] Command explain_command();
[[nodiscard]] Command sweep_command();
[[nodiscard]] Command trace_command();
[[nodiscard]] Command measure_command();
[[nodiscard]] Command validate_command();
[[nodiscard]] Command calibrate_command();
[[nodiscard]] Command compare_command();
[[nodiscard]] Command grade_command();
[[nodiscard]] Command init_command();
[[nodiscard]] Command gpus_command();

}  // namespace warpcast::cli
