// Running a user's program in the foreground, with our standard streams.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpcast::cli {

using Environment = std::map<std::string, std::string>;

struct Ending {
  int status = 0;      // as a shell gives it
  std::string signal;  // in words, if one ended it
};

// A file of that name, or else a program on PATH. Throws InputError.
[[nodiscard]] std::filesystem::path find_program(const std::string& name);

// `words` start with its name. It gets our environment with `changes`, and the signals that are sent to end us.
// Throws InputError if it cannot be started.
[[nodiscard]] Ending run_child(const std::filesystem::path& program, std::vector<std::string> words,
                               const Environment& changes);

}  // namespace warpcast::cli
