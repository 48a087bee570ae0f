// Finds room for clusters. Block slot n lies on SM n % sms.
#pragma once

#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"

namespace warpcast {

class ClusterPlaces {
 public:
  ClusterPlaces() = default;
  ClusterPlaces(const GpuModel& gpu, std::uint32_t blocks_per_sm, std::uint32_t cluster_size);

  // A slot for each rank, or none if no group has room.
  [[nodiscard]] std::vector<std::uint32_t> take();
  void release(std::uint32_t slot) { free_[slot % free_.size()].push_back(slot); }

 private:
  [[nodiscard]] std::vector<std::uint32_t> emptiest_sms(std::size_t group) const;

  std::vector<std::uint32_t> starts_;             // the first SM of each group, and then the number of SMs
  std::vector<std::vector<std::uint32_t>> free_;  // slots, by SM
  std::uint32_t size_ = 1;
  std::size_t next_group_ = 0;
};

}  // namespace warpcast
