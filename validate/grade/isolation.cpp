#include "validate/grade/isolation.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <fstream>
#include <list>
#include <system_error>
#include <thread>

#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/toolkit/process.hpp"

namespace warpcast::grading {
namespace {

using Clock = std::chrono::steady_clock;

// A busy machine must not cost marks, so the limit is on processor time. This one ends what waits for ever.
constexpr double waiting_factor = 10;

void limit_this_process(const Isolation& isolation) {
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const auto seconds = static_cast<rlim_t>(std::ceil(std::min(isolation.seconds, 1e9)));
  const rlim_t bytes = pages * static_cast<rlim_t>(::getpagesize()) + isolation.memory_bytes;
  const rlimit time{seconds, seconds + 1}, memory{bytes, bytes}, no_core{0, 0};
  ::setrlimit(RLIMIT_CPU, &time);
  ::setrlimit(RLIMIT_AS, &memory);
  ::setrlimit(RLIMIT_CORE, &no_core);
}

// It leads a process group, so that ending it ends the compilers too.
class Child {
 public:
  Child(std::size_t number, const Isolation& isolation,
        const std::function<std::string(std::size_t, const std::filesystem::path&)>& work)
      : number_(number), seconds_(isolation.seconds), id_(::fork()) {
    if (id_ < 0)
      throw MissingError{"no process can be started: " + std::generic_category().message(errno), "lower --threads"};
    ::setpgid(id_, id_);
    if (id_ != 0) return;
    try {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      limit_this_process(isolation);
      ::setenv("TMPDIR", folder_.path().c_str(), 1);
      std::filesystem::create_directory(folder_.path() / "work");
      folder_.write("result", work(number, folder_.path() / "work"));
    } catch (...) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  [[nodiscard]] std::size_t number() const { return number_; }

  // Empty while it runs. The process is left to be reaped, so that its number stays its own.
  [[nodiscard]] std::optional<IsolatedResult> result() const {
    siginfo_t end{};
    if (::waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0) {
      const std::chrono::duration<double> waited = Clock::now() - started_;
      return waited.count() < waiting_factor * seconds_ ? std::nullopt : std::optional(IsolatedResult{{}, true});
    }
    if (end.si_code != CLD_EXITED || end.si_status != 0)
      return IsolatedResult{{}, end.si_code != CLD_EXITED && end.si_status == SIGXCPU};
    return IsolatedResult{read_text_file(folder_.path() / "result")};
  }

 private:
  std::size_t number_;
  double seconds_;
  toolkit::TemporaryFolder folder_;
  Clock::time_point started_ = Clock::now();
  pid_t id_;
};

}  // namespace

void run_isolated(std::size_t count, const Isolation& isolation,
                  const std::function<std::string(std::size_t, const std::filesystem::path&)>& work,
                  const std::function<void(std::size_t, const IsolatedResult&)>& done) {
  std::list<Child> running;
  for (std::size_t next = 0; next < count || !running.empty();) {
    while (next < count && running.size() < isolation.at_once) running.emplace_back(next++, isolation, work);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    running.remove_if([&](const Child& child) {
      const std::optional<IsolatedResult> result = child.result();
      if (result) done(child.number(), *result);
      return result.has_value();
    });
  }
}

}  // namespace warpcast::grading
