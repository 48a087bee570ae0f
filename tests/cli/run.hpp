// Runs the built program as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpcast::testing {

struct Outcome {
  int status = -1;  // 128 and the signal's number if one ended it
  std::string out, err;
};

// `words` start with a program, which is looked up in PATH; the build folder is first there.
[[nodiscard]] Outcome run_in(const std::filesystem::path& folder, const std::vector<std::string>& words);
[[nodiscard]] Outcome run_bash(const std::filesystem::path& folder, const std::string& script);
// From the project's root.
[[nodiscard]] Outcome run_warpcast(std::vector<std::string> words);

// Whether WARPCAST_UPDATE is set: tests then rewrite the output that files quote instead of checking it.
[[nodiscard]] bool updating();

}  // namespace warpcast::testing
