// Every command. Each is defined in the file of its name.
#include "cli/commands/list.hpp"

namespace warpcast::cli {

std::vector<Command> all_commands() {
  return {
      // predict

      // sweep, trace

      // measure, validate
      measure_command(),
      validate_command(),

      // calibrate

      gpus_command(),
  };
}

}  // namespace warpcast::cli
