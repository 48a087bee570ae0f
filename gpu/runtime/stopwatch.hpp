// Times the steps of a case with CUDA events, from a known state of the caches.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/runtime/device_case.hpp"

namespace warpcast::gpu {

// Leaves L2 clean and with nothing in it that a case could use, by reading several times its size.
class CacheFlusher {
 public:
  explicit CacheFlusher(std::uint64_t l2_bytes);
  // Lines marked evict_last outlast a flush, unless this comes first. It waits for earlier work.
  static void release_kept_lines();
  void flush();  // queued behind earlier work

 private:
  DeviceModule code_;
  std::uint64_t bytes_;
  DeviceMemory ballast_;
};

struct Lap {
  double between_events_us = 0;
  double own_us = 0;  // without the cost of the events
};

class Stopwatch {
 public:
  explicit Stopwatch(std::uint64_t l2_bytes);

  // One run: the sum of its steps' durations.
  [[nodiscard]] Lap cold(DeviceCase& work);
  [[nodiscard]] Lap warm(DeviceCase& work);
  // The SMs' clock at this moment.
  [[nodiscard]] double megahertz();

 private:
  using Event = Owned<Handle, &Driver::event_destroy>;
  class Gate;

  [[nodiscard]] Lap time(DeviceCase& work, bool flush);
  void spin(DevicePointer flag, std::uint64_t most_cycles);
  void mark(std::size_t event);
  [[nodiscard]] double interval_us(std::size_t pair) const;

  CacheFlusher flusher_;
  DeviceModule code_;
  Owned<void*, &Driver::host_release> flag_;  // host memory that the GPU polls
  DevicePointer flag_on_device_ = 0;
  std::vector<Event> events_;
};

}  // namespace warpcast::gpu
