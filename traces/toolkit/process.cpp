#include "traces/toolkit/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "traces/support/error.hpp"

namespace warpcast::toolkit {
namespace {

std::string reason(int error) { return std::generic_category().message(error); }

std::string read_all(int descriptor) {
  constexpr std::size_t most_kept = 16 << 20;
  std::string output;
  std::array<char, 4096> block;
  for (ssize_t count; (count = ::read(descriptor, block.data(), block.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0 && output.size() < most_kept) output.append(block.data(), static_cast<std::size_t>(count));
  }
  return output;
}

int spawn(pid_t& child, std::vector<std::string>& words, int output, const std::filesystem::path& scratch,
          const std::filesystem::path& output_file) {
  std::string temporary = "TMPDIR=" + scratch.string();
  std::vector<char*> variables = {temporary.data()};
  for (char** variable = environ; *variable != nullptr; ++variable)
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  variables.push_back(nullptr);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!output_file.empty())
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                       0600);
  const int error = ::posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), variables.data());
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Outcome run_program(const std::filesystem::path& program, std::vector<std::string> arguments,
                    const std::filesystem::path& scratch, const std::filesystem::path& output_file) {
  arguments.insert(arguments.begin(), program.string());
  std::array<int, 2> pipe{-1, -1};
  pid_t child = 0;
  const int error =
      ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? spawn(child, arguments, pipe[1], scratch, output_file) : errno;
  ::close(pipe[1]);
  Outcome outcome{.output = error == 0 ? read_all(pipe[0]) : ""};
  ::close(pipe[0]);
  if (error != 0)
    throw MissingError{program.string() + " cannot be started: " + reason(error), "check the CUDA toolkit"};
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  outcome.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  return outcome;
}

TemporaryFolder::TemporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && chosen[0] == '/' && is_plain_word(chosen) ? chosen : "/tmp";
  std::string name = parent + "/warpcast-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw MissingError{"no folder can be made in " + parent + ": " + reason(errno), "set TMPDIR to a writable folder"};
  path_ = std::filesystem::path(name).lexically_normal();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name, std::string_view bytes) const {
  std::filesystem::path path = path_ / name;
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  const bool written = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (file == nullptr || std::fclose(file) != 0 || !written)
    throw MissingError{path.string() + " cannot be written: " + reason(errno),
                       "set TMPDIR to a folder with free space"};
  return path;
}

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view("_./+-=").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

}  // namespace warpcast::toolkit
