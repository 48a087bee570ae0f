#include "sim/sm/cluster_places.hpp"

#include <algorithm>

#include "sim/rules/clusters.hpp"

namespace warpcast {

ClusterPlaces::ClusterPlaces(const GpuModel& gpu, std::uint32_t blocks_per_sm, std::uint32_t cluster_size)
    : starts_{0}, free_(gpu.sm.count), size_(cluster_size) {
  for (const std::uint32_t sms : cluster_groups(gpu)) starts_.push_back(starts_.back() + sms);
  for (std::uint32_t slot = blocks_per_sm * gpu.sm.count; slot-- > 0;) release(slot);
}

std::vector<std::uint32_t> ClusterPlaces::emptiest_sms(std::size_t group) const {
  std::vector<std::uint32_t> sms;
  for (std::uint32_t sm = starts_[group]; sm < starts_[group + 1]; ++sm)
    if (!free_[sm].empty()) sms.push_back(sm);
  std::ranges::stable_sort(sms, std::greater<>{}, [&](std::uint32_t sm) { return free_[sm].size(); });
  sms.resize(sms.size() < size_ ? 0 : size_);
  return sms;
}

// The groups take turns, but an emptier one goes first.
std::vector<std::uint32_t> ClusterPlaces::take() {
  const std::size_t groups = starts_.size() - 1, first = next_group_;
  std::vector<std::uint32_t> best;
  for (std::size_t n = first; n < first + groups; ++n) {
    std::vector<std::uint32_t> sms = emptiest_sms(n % groups);
    if (sms.empty() || (!best.empty() && free_[sms.back()].size() <= free_[best.back()].size())) continue;
    best = std::move(sms);
    next_group_ = (n + 1) % groups;
  }
  for (std::uint32_t& place : best) {
    std::vector<std::uint32_t>& slots = free_[place];
    place = slots.back();
    slots.pop_back();
  }
  return best;
}

}  // namespace warpcast
