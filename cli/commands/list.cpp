// Every command. Each is defined in the file of its name.
#include "cli/commands/list.hpp"

namespace warpcast::cli {

std::vector<Command> all_commands() {
  return {
      predict_command(),
      whole_program_command(),
      explain_command(),
      sweep_command(),
      trace_command(),

      // measure, validate
      measure_command(),
      validate_command(),

      calibrate_command(),

      compare_command(),
      grade_command(),
      init_command(),
      gpus_command(),
  };
}

}  // namespace warpcast::cli
