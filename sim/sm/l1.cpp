#include "sim/sm/l1.hpp"

namespace warpcast {

L1::L1(const GpuModel& gpu)
    : gpu_(gpu),
      sms_(gpu.sm.count),
      shared_atomic_(ticks(gpu.shared.atomic_interval)),
      shuffle_(ticks(gpu.shared.shuffle_interval)),
      retry_(ticks(gpu.shared.retry_latency)),
      latency_(ticks(gpu.l1.latency)),
      request_(ticks(gpu.l1.request_interval)) {}

void L1::begin_launch(std::uint64_t bytes, double clock_stretch, std::uint32_t sms) {
  const auto passes = [&](double count) { return ticks(count * gpu_.shared.wavefront_interval * clock_stretch); };
  wavefront_ = passes(1);
  miss_passes_ = passes(gpu_.l1.miss_passes);
  store_line_passes_ = passes(gpu_.l1.store_line_passes);
  barrier_passes_ = passes(gpu_.shared.barrier_passes);
  shared_latency_ = ticks(gpu_.shared.latency * clock_stretch);

  if (gpu_.l1.pooled) bytes -= std::min(bytes / 2, gpu_.l1.reserved);
  if (bytes != bytes_) {
    for (Sm& sm : sms_) sm.cache = {};
    arena_.release();
    bytes_ = bytes;
  }
  for (std::uint32_t id = 0; id < sms && bytes != 0; ++id) {
    if (FirstLevelCache& own = cache(id); own.present()) {
      own.clear();
    } else {
      own = {TagArray(bytes / line_bytes, gpu_.l1.ways, gpu_.l1.victim_choices, arena_), id};
    }
  }
}

}  // namespace warpcast
