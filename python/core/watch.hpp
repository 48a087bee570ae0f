// Runs the library beside the interpreter. Python is only ever called on the caller's own thread, where signals arrive.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <string_view>

#include "traces/support/monitor.hpp"

namespace warpcast::python {

// Runs `work` on another thread, without the GIL, and tells `watcher` what `monitor` hears. A signal handler or a
// watcher that raises cancels the work, and its exception is thrown here once that has stopped.
void run_watched(Monitor& monitor, nanobind::handle watcher, const std::function<void()>& work);

// A message may quote bytes that are no UTF-8.
[[nodiscard]] nanobind::str message_text(std::string_view message);

}  // namespace warpcast::python
