#include "tests/cli/run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "tests/helpers/paths.hpp"

namespace warpcast::testing {
namespace {

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

Outcome run_in(const std::filesystem::path& folder, const std::vector<std::string>& words) {
  static const ScratchFolder cache;
  const ScratchFolder streams;
  const char* path = std::getenv("PATH");
  std::vector<std::string> line = {"env",
                                   "-C",
                                   folder,
                                   "PATH=" + build_folder().string() + ":" + (path != nullptr ? path : ""),
                                   "XDG_CACHE_HOME=" + cache.path().string(),
                                   "timeout",
                                   "150"};
  line.insert(line.end(), words.begin(), words.end());
  std::vector<char*> pointers;
  for (std::string& word : line) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams.path() / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams.path() / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers.front(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot run " + words.front());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(streams.path() / "out"),
          contents(streams.path() / "err")};
}

Outcome run_bash(const std::filesystem::path& folder, const std::string& script) {
  return run_in(folder, {"bash", "-c", script});
}

Outcome run_warpcast(std::vector<std::string> words) {
  words.insert(words.begin(), "warpcast");
  return run_in(project_root(), words);
}

bool updating() { return std::getenv("WARPCAST_UPDATE") != nullptr; }

}  // namespace warpcast::testing
