// One launch of a program as a case of its own, laid out as its launch file would be. So what it costs does not
// depend on where the program's memory happens to lie.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "traces/exec/in_place.hpp"
#include "traces/live/device.hpp"

namespace warpcast::live {

// Finding the pointers in memory takes a pass over all that the arguments lead to.
enum class Reach : std::uint8_t { arguments, pointers_in_memory };

// It reads the device's memory, and is good until that changes.
struct Snapshot {
  std::shared_ptr<const Case> work;
  std::vector<Target> origins;  // beside the case's buffers

  [[nodiscard]] const Launch& launch() const { return std::get<Launch>(work->steps.front()); }
  [[nodiscard]] std::span<const std::byte> data(std::uint32_t buffer) const {
    return origins[buffer].allocation->data.subspan(origins[buffer].offset);
  }
  // Launches of one kernel with equal fingerprints leave the same trace.
  [[nodiscard]] std::string fingerprint(const LaunchUse& use) const;
};

[[nodiscard]] Snapshot take_snapshot(const Device& device, const KernelLaunch& launch, Reach reach);

}  // namespace warpcast::live
