#include "cli/child.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "traces/support/error.hpp"
#include "traces/toolkit/flags.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::cli {
namespace {

std::atomic<pid_t> running_child = 0;

// A terminal signals the child itself.
void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  if (origin->si_code != SI_KERNEL && running_child != 0) kill(running_child, signal);
}

void pass_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::filesystem::path find_program(const std::string& name) {
  if (toolkit::stamp_of(name)) return std::filesystem::absolute(name);
  if (name.find('/') == std::string::npos)
    for (const std::filesystem::path folder : toolkit::split_at(toolkit::environment("PATH"), ":"))
      if (toolkit::stamp_of(folder / name)) return folder / name;
  throw InputError({name}, "there is no such program", "check its name");
}

Ending run_child(const std::filesystem::path& program, std::vector<std::string> words, const Environment& changes) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : changes) variables.push_back(name + "=" + value);
  for (char** variable = environ; *variable != nullptr; ++variable)
    if (!changes.contains(std::string(*variable, std::strcspn(*variable, "=")))) variables.emplace_back(*variable);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, pointers_to(words).data(),
                                    pointers_to(variables).data()))
    throw InputError({words.front()}, "it cannot be started: " + std::generic_category().message(error),
                     "give a program, or source that ends in .cu");
  running_child = child;
  pass_on_signals();
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  running_child = 0;
  if (!WIFSIGNALED(status)) return {WEXITSTATUS(status)};
  return {128 + WTERMSIG(status), strsignal(WTERMSIG(status))};
}

}  // namespace warpcast::cli
