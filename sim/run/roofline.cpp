#include "sim/run/roofline.hpp"

#include <algorithm>

#include "sim/rules/footprint.hpp"
#include "sim/schedule/tensor_rate.hpp"

namespace warpcast {
namespace {

void count_segment(const Segment& segment, double runs, const GpuModel& gpu, Totals& totals) {
  const auto add = [&](Flow pipe, double flops, double cycles) {
    totals.flows[Flow::flops] += runs * flops;
    totals.flows[pipe] += runs * cycles;
  };
  constexpr double flops = 2 * warp_size;
  for (const Instruction& instruction : segment.instructions) {
    switch (instruction.unit) {
      case Unit::fma: add(Flow::float_at_peak, flops, gpu.issue.fma_interval); break;
      case Unit::half: add(Flow::float_at_peak, 2 * flops, gpu.issue.half_interval); break;
      case Unit::fp64: add(Flow::double_at_peak, flops, gpu.issue.fp64_interval); break;
      case Unit::tensor:
        add(Flow::tensor_at_peak, 2 * multiply_adds(instruction),
            tensor_cost(instruction, gpu).at_peak / gpu.sm.tensor_clock_share);
        break;
      default: break;
    }
  }
}

}  // namespace

void count_arithmetic(const Program& program, std::span<const std::uint64_t> runs, const GpuModel& gpu,
                      Totals& totals) {
  for (std::size_t n = 0; n < runs.size(); ++n)
    if (runs[n] != 0) count_segment(program.segments[n], static_cast<double>(runs[n]), gpu, totals);
}

Roofline roofline_of(const Totals& totals, const GpuModel& gpu) {
  const Amounts<Flow>& flows = totals.flows;
  const double cycles =
      std::max({flows[Flow::float_at_peak], flows[Flow::double_at_peak], flows[Flow::tensor_at_peak]});
  const double arithmetic_us = cycles / (gpu.sm.count * gpu.sm.schedulers) / gpu.sm.clock_mhz;
  const double bytes = (flows[Flow::dram_reads] + flows[Flow::dram_writes]) * sector_bytes;
  const double least_us = std::max(arithmetic_us, bytes / gpu.dram.bandwidth_gbs / 1e3);
  return {.flops = flows[Flow::flops],
          .flops_per_byte = bytes > 0 ? std::optional(flows[Flow::flops] / bytes) : std::nullopt,
          .peak_flops_per_s = arithmetic_us > 0 ? flows[Flow::flops] / arithmetic_us * 1e6 : 0,
          .share_of_roof = std::min(least_us * gpu.sm.clock_mhz / std::max(totals.busy[Busy::elapsed], 1.0), 1.0)};
}

}  // namespace warpcast
