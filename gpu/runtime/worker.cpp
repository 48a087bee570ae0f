#include "gpu/runtime/worker.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::gpu {
namespace {

enum class Outcome : std::uint64_t { done, failed, spoiled, missing };

// Moves all the bytes, or returns false because the other process is gone.
template <class Byte, class Transfer>
bool transfer_all(Byte* bytes, std::size_t size, Transfer transfer) {
  while (size > 0) {
    const ssize_t moved = transfer(bytes, size);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes += moved;
    size -= static_cast<std::size_t>(moved);
  }
  return true;
}

bool send_bytes(int socket, const void* bytes, std::size_t size) {
  return transfer_all(static_cast<const char*>(bytes), size,
                      [&](const char* at, std::size_t left) { return send(socket, at, left, MSG_NOSIGNAL); });
}

bool receive_bytes(int socket, void* bytes, std::size_t size) {
  return transfer_all(static_cast<char*>(bytes), size,
                      [&](char* at, std::size_t left) { return recv(socket, at, left, 0); });
}

bool send_reply(int socket, Outcome outcome, const Message& message) {
  const std::uint64_t head[] = {static_cast<std::uint64_t>(outcome), message.size()};
  return send_bytes(socket, head, sizeof head) && std::all_of(message.begin(), message.end(), [&](const auto& part) {
           const std::uint64_t size = part.size();
           return send_bytes(socket, &size, sizeof size) && send_bytes(socket, part.data(), size);
         });
}

std::optional<Outcome> receive_reply(int socket, Message& message) {
  std::uint64_t head[2];
  if (!receive_bytes(socket, head, sizeof head)) return std::nullopt;
  message.resize(head[1]);
  for (std::string& part : message) {
    std::uint64_t size = 0;
    if (!receive_bytes(socket, &size, sizeof size)) return std::nullopt;
    part.resize(size);
    if (!receive_bytes(socket, part.data(), size)) return std::nullopt;
  }
  return static_cast<Outcome>(head[0]);
}

Outcome attempt(const Job& job, std::size_t index, Message& message) {
  try {
    message = job(index);
    return Outcome::done;
  } catch (const MissingError& error) {
    message = {error.cause(), error.remedy()};
    return Outcome::missing;
  } catch (const InputError& error) {
    message = {error.what()};
    return Outcome::failed;
  } catch (const std::exception& error) {
    message = {error.what()};
    return Outcome::spoiled;
  }
}

// Leaves by _exit, so that the parent's buffered output and exit handlers do not run twice.
[[noreturn]] void serve(int socket, pid_t parent, const Job& job) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  for (const int number : {SIGALRM, SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  for (std::size_t index = 0; receive_bytes(socket, &index, sizeof index);) {
    Message message;
    const Outcome outcome = attempt(job, index, message);
    if (!send_reply(socket, outcome, message)) break;
  }
  _exit(0);
}

std::string cause_of_death(int status) {
  if (!WIFSIGNALED(status)) return text_of("the worker process ended with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM)
    return "the kernel did not finish on the GPU in time; look for an endless loop, or raise --timeout";
  return text_of("the worker process ended by a signal: {}", strsignal(WTERMSIG(status)));
}

class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  [[nodiscard]] std::optional<std::size_t> busy_with() const { return index_; }
  [[nodiscard]] int socket() const { return socket_; }

  void submit(const Job& job, std::size_t index) {
    if (process_ < 0) start(job);
    index_ = index;
    send_bytes(socket_, &index, sizeof index);  // a failure shows when the reply is collected
  }

  Reply collect() {
    index_.reset();
    Message message;
    const std::optional<Outcome> outcome = receive_reply(socket_, message);
    if (!outcome) return {{}, cause_of_death(stop())};
    if (*outcome == Outcome::done) return {std::move(message), ""};
    if (*outcome == Outcome::missing) throw MissingError(message[0], message[1]);
    if (*outcome == Outcome::spoiled) stop();
    return {{}, message[0]};
  }

  // Lets several workers end side by side: the driver takes a while to release each.
  void dismiss() const {
    if (process_ >= 0) kill(process_, SIGKILL);
  }

 private:
  void start(const Job& job) {
    const auto refuse = [](int code) {
      return MissingError(text_of("cannot start a worker process: {}", std::strerror(code)), "");
    };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw refuse(errno);
    const pid_t parent = getpid();
    process_ = fork();
    const int code = errno;
    if (process_ == 0) serve(ends[1], parent, job);
    close(ends[1]);
    socket_ = ends[0];
    if (process_ < 0) throw refuse(code);
  }

  int stop() {
    int status = 0;
    dismiss();
    while (process_ >= 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
    if (socket_ >= 0) close(socket_);
    process_ = socket_ = -1;
    return status;
  }

  pid_t process_ = -1;
  int socket_ = -1;
  std::optional<std::size_t> index_;
};

void set_alarm(double seconds) {
  const auto microseconds = static_cast<long>(seconds * 1e6);
  const itimerval timer{{0, 0}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

void run_jobs(std::size_t count, unsigned workers, const Job& job,
              const std::function<void(std::size_t index, Reply reply)>& done) {
  std::vector<Worker> pool(std::max(workers, 1U));
  for (std::size_t next = 0, finished = 0; finished < count;) {
    std::vector<pollfd> waiting;
    for (Worker& worker : pool) {
      if (!worker.busy_with() && next < count) worker.submit(job, next++);
      waiting.push_back({worker.busy_with() ? worker.socket() : -1, POLLIN, 0});
    }
    if (poll(waiting.data(), waiting.size(), -1) < 0) continue;
    for (std::size_t n = 0; n < pool.size(); ++n) {
      const std::optional<std::size_t> index = pool[n].busy_with();
      if (!index || waiting[n].revents == 0) continue;
      done(*index, pool[n].collect());
      ++finished;
    }
  }
  for (const Worker& worker : pool) worker.dismiss();
}

Deadline::Deadline(double seconds) { set_alarm(std::clamp(seconds, 1e-3, 1e6)); }

Deadline::~Deadline() { set_alarm(0); }

}  // namespace warpcast::gpu
