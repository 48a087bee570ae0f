// What an exception means to the user, whether it ends the program or only one case.
#pragma once

#include <exception>
#include <string>

namespace warpcast {

struct Failure {
  std::string message;
  bool missing = false;  // a GPU or the toolkit; otherwise the input is at fault
};

[[nodiscard]] Failure failure_of(const std::exception& error);

}  // namespace warpcast
