// Standard output and standard error. Nothing else in the program prints.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace warpcast::cli {

// Keeps a file from being opened as a standard stream that the caller had closed.
void reserve_standard_streams();

// Text for people: control characters are neutralised, and styles become colour on a terminal.
// Both of these throw InputError when standard output is closed or full.
void print(std::string_view text);
// JSON, CSV and other text for programs, byte for byte.
void print_data(std::string_view bytes);

// One message on standard error. Any thread may call these.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_status(std::string_view message);

// A line on standard error that appears only once the work has taken a while. On a terminal it is redrawn in place and
// leaves nothing behind; in a log it is a line every few seconds. Any thread may update it.
class Progress {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(double fraction, std::string_view detail = {});
  void update(std::uint64_t done, std::uint64_t total, std::string_view detail = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::string activity_;
  bool terminal_;
  std::mutex mutex_;
  Clock::time_point next_;
};

}  // namespace warpcast::cli
