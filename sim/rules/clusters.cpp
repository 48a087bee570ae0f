#include "sim/rules/clusters.hpp"

#include <algorithm>
#include <numeric>

#include "sim/rules/footprint.hpp"

namespace warpcast {

std::vector<std::uint32_t> cluster_groups(const GpuModel& gpu) {
  const std::vector<std::uint64_t>& listed = gpu.cluster.groups;
  if (std::accumulate(listed.begin(), listed.end(), std::uint64_t{0}) == gpu.sm.count)
    return {listed.begin(), listed.end()};
  const std::uint32_t count =
      gpu.cluster.present ? std::clamp(gpu.sm.count / most_cluster_blocks, 1U, gpu.sm.groups) : 1;
  // The two SMs that share a port stay together.
  const std::uint32_t pairs = gpu.sm.count / 2;
  std::vector<std::uint32_t> groups;
  for (std::uint32_t n = 0; n < count; ++n) groups.push_back(2 * (pairs / count + (n < pairs % count ? 1 : 0)));
  groups.back() += gpu.sm.count % 2;
  return groups;
}

std::uint64_t resident_blocks(const GpuModel& gpu, std::uint32_t blocks_per_sm, std::uint32_t cluster_size) {
  std::uint64_t clusters = 0;
  for (const std::uint32_t sms : cluster_groups(gpu))
    clusters += sms < cluster_size ? 0 : std::uint64_t{sms} * blocks_per_sm / cluster_size;
  return clusters * cluster_size;
}

// Lanes of an atomic that name one word go in different packets.
double remote_cycles(const LaneAddresses& lanes, LaneMask active, Op op, const ClusterSpec& link) {
  std::vector<Address> places;
  for_each_bit(active, [&](unsigned n) { places.push_back(lanes[n]); });
  std::ranges::sort(places);
  unsigned lines = 0, sectors = 0, packets = 0;
  for (std::size_t n = 0, repeats = 0, most_repeats = 0; n < places.size(); ++n) {
    const auto starts = [&](Address unit) { return n == 0 || places[n] / unit != places[n - 1] / unit; };
    lines += starts(line_bytes) ? 1 : 0;
    sectors += starts(sector_bytes) ? 1 : 0;
    most_repeats = starts(sector_bytes) ? 0 : most_repeats;
    repeats = starts(1) ? 1 : repeats + 1;
    packets += repeats > most_repeats ? 1 : 0;
    most_repeats = std::max(most_repeats, repeats);
  }
  if (op == Op::atomic) return packets * link.atomic_interval;
  return std::max(op == Op::load ? lines * link.line_interval : 0, sectors * link.sector_interval);
}

}  // namespace warpcast
