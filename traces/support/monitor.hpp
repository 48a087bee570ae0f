// How a caller follows long work, and stops it.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <stop_token>
#include <string_view>

namespace warpcast {

// Its texts last only as long as the call that is given it.
struct Progress {
  std::string_view activity;          // "predicting", "measuring". One request may go through several
  double fraction = 0;                // of this activity, 0 to 1
  std::uint64_t done = 0, total = 0;  // cases or points; both 0 where it counts none
  std::string_view detail;            // the case at hand, if there is one
};

// The functions are called from any thread, one call at a time. An exception from one cancels the work.
struct Monitor {
  std::function<void(const Progress&)> progress;
  std::function<void(std::string_view message)> warning;
  std::function<void(std::string_view message)> notice;  // what went as it should, such as resuming
  std::stop_token stop;
};

// Thrown by work that was stopped. If a function of the monitor threw, std::rethrow_if_nested() gives its exception.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

// The library's side of a monitor, for one stage of the work. Any thread may call it, and each call may throw
// Cancelled.
class Activity {
 public:
  Activity(const Monitor& monitor, std::string_view name) : monitor_(monitor), name_(name) { update(0.0); }

  void update(double fraction, std::string_view detail = {});
  void update(std::uint64_t done, std::uint64_t total, std::string_view detail = {});
  void warn(std::string_view message);
  void announce(std::string_view message);

 private:
  void tell(const std::function<void()>& call);

  const Monitor& monitor_;
  std::string_view name_;
  std::mutex mutex_;
  std::exception_ptr cancelled_;
};

}  // namespace warpcast
