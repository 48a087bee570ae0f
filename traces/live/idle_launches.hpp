// A benchmark's loop makes one launch again and again on the same data. Once that has been seen to change nothing,
// there is nothing to compute.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "traces/live/snapshot.hpp"

namespace warpcast::live {

// Of one kernel.
class IdleLaunches {
 public:
  // As Device::compute(). `reach` must take in all the memory that the launch touches. Returns whether it had to run.
  bool compute(Device& device, const KernelLaunch& launch, Reach reach,
               const std::function<void(std::string_view)>& print);

 private:
  struct History {
    unsigned changes = 0;
    std::string idle_state;
  };

  std::unordered_map<std::size_t, History> by_arguments_;
};

}  // namespace warpcast::live
