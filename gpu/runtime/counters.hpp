// Hardware counters under Nsight Compute's names. Where they cannot be read, a MissingError says why.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpu/runtime/cupti.hpp"
#include "gpu/runtime/stopwatch.hpp"

namespace warpcast::gpu {

using Counters = std::map<std::string, double>;

// The profiler's range outlasts the launch, so a pipe's use is counted over an SM's active cycles. This adds its use
// over the launch's own cycles, where they are known, which is what Nsight Compute calls elapsed.
[[nodiscard]] Counters over_the_launch(Counters counters, std::optional<double> cycles);

// CUPTI's range profiler. The hardware counts only a few things at once, so a case is run many times, each from cold.
class RangeProfiler {
 public:
  RangeProfiler(const cupti::Library& library, const Context& context, std::uint64_t l2_bytes);
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  [[nodiscard]] Counters count(DeviceCase& work, double timeout_s);

 private:
  bool start_host(const std::string& chip, std::vector<const char*> names);
  void stop_host();

  const cupti::Library& library_;
  CacheFlusher flusher_;
  std::vector<std::uint8_t> availability_, config_;
  std::vector<std::uint8_t> data_;  // the profiler holds its address, so it must live as long
  std::vector<const char*> names_;  // those that this GPU has
  void* host_ = nullptr;
  void* profiler_ = nullptr;
};

}  // namespace warpcast::gpu
