#include <algorithm>
#include <csignal>

#include "cli/command.hpp"

int main(int count, char** words) {
  // Passing a limit on file size is then a write error with a message, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(warpcast::cli::run_program({words + std::min(count, 1), words + count}));
}
