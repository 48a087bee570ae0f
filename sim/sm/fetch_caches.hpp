// What each SM holds of a kernel's instructions, and of the constants that they name as operands.
#pragma once

#include <utility>
#include <vector>

#include "sim/schedule/schedule.hpp"

namespace warpcast {

class FetchCaches {
 public:
  // `cold` says that the kernel has not run before. A timed SM may stand for several; `busy_sms` counts them all.
  FetchCaches(const GpuModel& gpu, std::uint32_t sms, std::uint64_t busy_sms, bool cold);
  void grow(const ScheduleSizes& sizes);

  // These return when it is there.
  Tick code(std::uint32_t sm, std::uint32_t stretch, Tick time) {
    if (code_resident_) return no_time;
    const Entry& entry = code_[std::size_t{stretch} * sms_.size() + sm];
    return holds(entry, sms_[sm].code_fills, code_capacity_) ? entry.arrives : fetch_code(sm, stretch, time);
  }
  Tick constant(std::uint32_t sm, std::uint32_t line, Tick time) {
    Entry& entry = constants_[std::size_t{line & ~in_device_memory} * sms_.size() + sm];
    if (holds(entry, sms_[sm].constant_fills, constant_capacity_)) return entry.arrives;
    const bool from_l2 = entry.fill == 0 && (line & in_device_memory) != 0;
    entry = {time + (from_l2 ? l2_latency_ : constant_latency_), ++sms_[sm].constant_fills};
    return entry.arrives;
  }

  // What a jump loses at its scheduler's own small cache, which keeps a target while little else is issued. `issued` is
  // how long the scheduler has issued so far.
  Tick jump(std::uint32_t scheduler, std::uint32_t stretch, Tick issued) {
    const Tick last = std::exchange(jumps_[std::size_t{stretch} * schedulers_ + scheduler], issued);
    return issued - last > near_span_ && !fits_near_ ? near_latency_ : no_time;
  }

 private:
  struct Entry {
    Tick arrives;
    std::uint64_t fill = 0;  // which of the SM's fills brought it in, from 1
  };

  struct Sm {
    std::uint64_t code_fills = 0, constant_fills = 0;
    Port group_port;  // its share of the cache that a cluster of SMs has behind these
  };

  // Loops go round their code, so the oldest fill is the least recently used.
  static bool holds(const Entry& entry, std::uint64_t fills, std::uint64_t capacity) {
    return entry.fill != 0 && fills - entry.fill < capacity;
  }
  Tick fetch_code(std::uint32_t sm, std::uint32_t stretch, Tick time);

  std::vector<Sm> sms_;
  std::vector<Entry> code_, constants_;  // by stretch or line, then by SM
  std::vector<Tick> jumps_;              // by stretch, then by scheduler
  std::uint64_t code_capacity_, constant_capacity_, near_size_;
  Tick code_latency_, stream_interval_, group_interval_, constant_latency_, l2_latency_, near_span_, near_latency_;
  std::uint32_t schedulers_;
  bool cold_, code_resident_ = false, fits_near_ = false;
};

}  // namespace warpcast
