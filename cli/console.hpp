// Standard output and standard error. Nothing else in the program prints.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "traces/support/monitor.hpp"

namespace warpcast::cli {

// Keeps a file from being opened as a standard stream that the caller had closed.
void reserve_standard_streams();

[[nodiscard]] bool output_has_colour();
[[nodiscard]] std::size_t output_columns();  // very many unless it is a terminal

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
// leaves nothing behind; in a log it is a line every few seconds.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Draws this line and prints messages. It stops the work as soon as an output proves to be an input.
  [[nodiscard]] const Monitor& monitor() const { return monitor_; }

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const Progress& progress);

  Monitor monitor_{[this](const Progress& progress) { draw(progress); }, print_warning, print_status};
  std::string activity_;
  bool terminal_ = false;
  Clock::time_point next_;
};

}  // namespace warpcast::cli
