#include "cli/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>

#include "sim/report/text.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/input_guard.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

using namespace std::chrono_literals;

// The terminal is one thing, whichever thread or stream writes to it.
struct Screen {
  std::mutex mutex;
  bool shows_progress = false;
};

Screen& screen() {
  static Screen instance;
  return instance;
}

bool is_terminal(int stream) {
  const char* kind = std::getenv("TERM");
  return isatty(stream) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool wants_colour(int stream) {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal(stream) && (refusal == nullptr || *refusal == '\0');
}

// Returns errno, or 0.
int write_all(int stream, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(stream, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

int write_over_progress(int stream, std::string_view bytes, bool is_progress = false) {
  const std::lock_guard lock(screen().mutex);
  if (std::exchange(screen().shows_progress, is_progress)) write_all(STDERR_FILENO, "\r\x1b[K");
  return write_all(stream, bytes);
}

void print_message(std::string_view label, std::string_view message) {
  write_over_progress(STDERR_FILENO, for_terminal(text_of("{}{}\n", label, message), wants_colour(STDERR_FILENO)));
}

std::size_t terminal_columns(int stream, std::size_t otherwise) {
  winsize size{};
  return ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : otherwise;
}

}  // namespace

void reserve_standard_streams() {
  // Opened for reading only, so that writing results still fails as it should.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream)
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) return;
}

bool output_has_colour() { return wants_colour(STDOUT_FILENO); }
std::size_t output_columns() { return terminal_columns(STDOUT_FILENO, SIZE_MAX); }

void print(std::string_view text) { print_data(for_terminal(text, output_has_colour())); }

void print_data(std::string_view bytes) {
  if (const int error = write_over_progress(STDOUT_FILENO, bytes))
    throw InputError({}, "cannot write to standard output: " + std::generic_category().message(error), "");
}

void print_error(std::string_view message) { print_message(styled(Style::bad, "error: "), message); }
void print_warning(std::string_view message) { print_message(styled(Style::warning, "warning: "), message); }
void print_status(std::string_view message) { print_message("", message); }

ProgressLine::~ProgressLine() { write_over_progress(STDERR_FILENO, ""); }

void ProgressLine::draw(const Progress& progress) {
  InputGuard::check();
  if (activity_ != progress.activity) {
    activity_ = progress.activity;
    terminal_ = is_terminal(STDERR_FILENO);
    next_ = Clock::now() + (terminal_ ? 400ms : 3s);
  }
  if (Clock::now() < next_) return;
  next_ = Clock::now() + (terminal_ ? 100ms : 5s);
  std::string line = text_of("{} {}{}", activity_, terminal_ ? text_bar(progress.fraction, 20) + " " : "",
                             format_share(progress.fraction));
  if (progress.total != 0) line += text_of("  {} of {}", format_count(progress.done), format_count(progress.total));
  if (!progress.detail.empty()) line += text_of("  {}", progress.detail);
  if (terminal_)
    write_over_progress(STDERR_FILENO, for_terminal(shortened(one_line(line), terminal_columns(STDERR_FILENO, 80) - 1)),
                        true);
  else
    print_status(one_line(line));
}

}  // namespace warpcast::cli
