// Finding what each student handed in, and taking a copy that reaches nothing beside it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "traces/support/limits.hpp"

namespace warpcast::grading {

struct Submission {
  std::string name;
  std::filesystem::path path;  // a file or a folder
};

// Sorted, each with a name of its own. Throws InputError if a path is missing, or there is none.
[[nodiscard]] std::vector<Submission> find_submissions(const std::vector<std::filesystem::path>& paths,
                                                       const std::vector<std::filesystem::path>& teachers);

// Copies the source, and the headers in its own folder, and returns the copy of the source. Throws InputError for what
// is no source, and for links and includes that lead elsewhere.
[[nodiscard]] std::filesystem::path copy_submission(const Submission& submission, const std::filesystem::path& into,
                                                    const std::filesystem::path& reference, const Limits& limits);

}  // namespace warpcast::grading
