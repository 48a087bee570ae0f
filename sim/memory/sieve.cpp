#include "sim/memory/sieve.hpp"

#include <bit>

namespace warpcast {
namespace {

// Any finer, and too many of a gang's requests would pass for none of its blocks.
constexpr unsigned most_sieve_bits = 2;
constexpr std::uint32_t fewest_channels = 4;
constexpr std::uint64_t longest_stretch = 4096;

}  // namespace

Sieve::Sieve(const GpuModel& gpu) {
  const std::uint64_t stretch = std::max({gpu.l2.interleave, gpu.dram.page, std::uint64_t{2 * line_bytes}});
  if (gpu.l2.size == 0 || !gpu.paths.global_in_l2 || stretch > longest_stretch) return;
  stretch_shift_ = static_cast<unsigned>(std::bit_width(stretch / line_bytes)) - 1;
  const auto divides = [&](unsigned parts) {
    return gpu.l2.slices % (parts * gpu.l2.partitions) == 0 && gpu.dram.channels % parts == 0 &&
           gpu.dram.channels / parts >= fewest_channels;
  };
  while (bits_ < most_sieve_bits && divides(2 * one_in())) ++bits_;
}

GpuModel Sieve::part_of(GpuModel gpu) const {
  gpu.l2.size /= one_in();
  gpu.l2.slices /= one_in();
  gpu.dram.channels /= one_in();
  for (double* rate :
       {&gpu.l2.requests_per_ns, &gpu.l2.bandwidth_gbs, &gpu.l2.write_gbs, &gpu.l2.fabric_gbs, &gpu.dram.bandwidth_gbs})
    *rate /= one_in();
  return gpu;
}

}  // namespace warpcast
