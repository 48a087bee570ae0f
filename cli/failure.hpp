// What an exception means to the user, whether it ends the program or only one case.
#pragma once

#include <exception>
#include <string>

#include "cli/command.hpp"

namespace warpcast::cli {

struct Failure {
  std::string message;
  ExitStatus status = ExitStatus::bad_input;
};

[[nodiscard]] Failure failure_of(const std::exception& error);

}  // namespace warpcast::cli
