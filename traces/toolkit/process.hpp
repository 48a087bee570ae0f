// Running another program, never through a shell.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpcast::toolkit {

struct Outcome {
  bool succeeded = false;
  std::string output;  // standard output and standard error together
};

// `scratch` is the program's TMPDIR. Standard output goes to `output_file` if one is named. Throws MissingError if it
// cannot be started.
[[nodiscard]] Outcome run_program(const std::filesystem::path& program, std::vector<std::string> arguments,
                                  const std::filesystem::path& scratch, const std::filesystem::path& output_file = {});

// A folder for one run's files, removed with them. Its path holds nothing that a shell would read.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// nvcc starts its stages through a shell, so it is only ever given words of this kind.
[[nodiscard]] bool is_plain_word(std::string_view text);

}  // namespace warpcast::toolkit
