#include "traces/support/monitor.hpp"

namespace warpcast {
namespace {

struct CancelledByCaller : Cancelled, std::nested_exception {};

}  // namespace

// Once one thread has been stopped, so is each other at its next call.
void Activity::tell(const std::function<void()>& call) {
  const std::lock_guard lock(mutex_);
  if (cancelled_) std::rethrow_exception(cancelled_);
  if (monitor_.stop.stop_requested()) throw Cancelled();
  try {
    call();
  } catch (...) {
    cancelled_ = std::make_exception_ptr(CancelledByCaller());
    std::rethrow_exception(cancelled_);
  }
}

void Activity::update(double fraction, std::string_view detail) {
  tell([&] {
    if (monitor_.progress) monitor_.progress({name_, fraction, 0, 0, detail});
  });
}

void Activity::update(std::uint64_t done, std::uint64_t total, std::string_view detail) {
  const double fraction = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total);
  tell([&] {
    if (monitor_.progress) monitor_.progress({name_, fraction, done, total, detail});
  });
}

void Activity::warn(std::string_view message) {
  tell([&] {
    if (monitor_.warning) monitor_.warning(message);
  });
}

void Activity::announce(std::string_view message) {
  tell([&] {
    if (monitor_.notice) monitor_.notice(message);
  });
}

}  // namespace warpcast
