// The families of probes, and what they share.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "validate/calibrate/probe.hpp"

namespace warpcast::calibration {

inline constexpr std::uint64_t kib = 1024;

struct ProbeList {
  std::vector<Probe> probes;

  void add(std::string name, Probe probe) {
    probe.name = std::move(name);
    probes.push_back(std::move(probe));
  }

  void add_curve(const std::string& name, const std::string& axis, const std::vector<unsigned>& xs,
                 const std::function<Probe(unsigned x)>& make) {
    for (const unsigned x : xs) {
      add(name + "/" + std::to_string(x), make(x));
      probes.back().axis = axis;
      probes.back().x = x;
    }
  }
};

// Dynamic shared memory of which an SM holds no more than so many blocks' worth.
[[nodiscard]] inline std::uint64_t shared_for(const Device& device, unsigned blocks) {
  const auto pool = static_cast<std::uint64_t>(device.attribute("max_shared_memory_per_multiprocessor"));
  return (pool / (blocks + 1) / kib + 1) * kib;
}

// One SM's part of L2. The bounds keep the probes of an odd card quick to run and to simulate.
[[nodiscard]] inline std::uint64_t l2_share(const Device& device) {
  return std::clamp(device.l2_bytes / device.sms, 16 * kib, 2048 * kib);
}

// The pipes and the memories of one SM.
void add_sm_probes(const Device& device, ProbeList& list);
// Curves with a step at a size: of a cache, a sector, the banks.
void add_step_probes(const Device& device, ProbeList& list);
// Launches, latencies beyond the SM, L2 and atomics.
void add_chip_probes(const Device& device, ProbeList& list);
void add_dram_probes(const Device& device, ProbeList& list);

}  // namespace warpcast::calibration
