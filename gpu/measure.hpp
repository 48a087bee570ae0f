// Times cases on the GPU in this machine, and reads their counters.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/measurement.hpp"

namespace warpcast {

struct Case;

struct MeasureOptions {
  unsigned device = 0;
  bool cold = true, warm = true;
  bool counters = true;                // without them a small case costs a few milliseconds
  unsigned samples = 9;                // cold, and again warm; a case of over 50 ms gets 3
  double timeout_s = 30;               // for one run of one case
  std::vector<std::string> read_back;  // names of buffers to return, in the cases that have them
  // Called after each case is timed, in order, with all that is known so far: `cases.back()` is the new one.
  std::function<void(const Measurement& so_far, std::size_t total)> progress;
  // Counters are read once all cases are timed, in a round of their own.
  std::function<void(const Measurement& so_far, double fraction)> counter_progress;
};

// One row a case, in order. The cases run in a forked worker process, so one that faults or hangs fails alone.
// Starting the worker takes about a second: pass many cases at once, and while no other thread is using them.
// Throws MissingError without a driver or a GPU.
[[nodiscard]] Measurement measure(std::span<const std::shared_ptr<const Case>> cases,
                                  const MeasureOptions& options = {});

}  // namespace warpcast
