#include "sim/sm/fetch_caches.hpp"

namespace warpcast {

FetchCaches::FetchCaches(const GpuModel& gpu, std::uint32_t sms, std::uint64_t busy_sms, bool cold)
    : sms_(sms),
      code_capacity_(gpu.code.size / Encoding::bytes / instructions_a_fetch),
      constant_capacity_(gpu.constant.size / gpu.constant.line),
      near_size_(gpu.code.near_size / Encoding::bytes),
      code_latency_(ticks(gpu.code.latency)),
      stream_interval_(ticks(gpu.code.stream_interval * instructions_a_fetch)),
      group_interval_(ticks(gpu.code.group_interval * instructions_a_fetch *
                            std::max(1.0, static_cast<double>(busy_sms) / gpu.sm.groups))),
      constant_latency_(ticks(gpu.constant.miss_latency)),
      l2_latency_(ticks(gpu.l2.latency)),
      near_span_(ticks(gpu.issue.interval) * near_size_),
      near_latency_(ticks(gpu.code.near_latency)),
      schedulers_(sms * gpu.sm.schedulers),
      cold_(cold) {}

void FetchCaches::grow(const ScheduleSizes& sizes) {
  code_.resize(std::max(code_.size(), sizes.code * sms_.size()));
  constants_.resize(std::max(constants_.size(), sizes.constants * sms_.size()));
  jumps_.resize(std::max<std::size_t>(jumps_.size(), std::size_t{sizes.code} * schedulers_), Tick{-never.steps()});
  fits_near_ = jumps_.size() * instructions_a_fetch <= near_size_ * schedulers_;
  code_resident_ = !cold_ && code_.size() <= code_capacity_ * sms_.size();
}

Tick FetchCaches::fetch_code(std::uint32_t sm, std::uint32_t stretch, Tick time) {
  Sm& own = sms_[sm];
  Entry& entry = code_[std::size_t{stretch} * sms_.size() + sm];
  // Straight-line code is fetched ahead, so only a jump feels the latency.
  const Entry* before = stretch == 0 ? nullptr : &entry - sms_.size();
  const bool streams = before != nullptr && holds(*before, own.code_fills, code_capacity_);
  const Tick asked = streams ? time - code_latency_ : time;
  Tick arrives = streams ? std::max(before->arrives, asked) + stream_interval_ : time + code_latency_;
  arrives = std::max(arrives, own.group_port.reserve(asked, group_interval_));
  entry = {arrives, ++own.code_fills};
  return arrives;
}

}  // namespace warpcast
