// What predicting, sweeping and validating are all asked with. Each field is an option of the command line.
#pragma once

#include "models/gpu_choice.hpp"
#include "sim/core/options.hpp"
#include "traces/input.hpp"
#include "traces/support/monitor.hpp"

namespace warpcast {

struct Request {
  InputOptions input;
  GpuChoice gpus;
  CacheState cache = CacheState::cold;
  bool exact = false;
  unsigned threads = 0;  // 0: all cores. The result never depends on it
  Monitor monitor;
  bool keeps_cold = false;  // even for a launch file that asks for a warm cache

  [[nodiscard]] CacheState cache_for(const Input& given) const {
    return cache == CacheState::cold && !keeps_cold && given.asks_for_warm_cache() ? CacheState::warm : cache;
  }
};

}  // namespace warpcast
