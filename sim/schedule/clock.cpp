#include "sim/schedule/clock.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/schedule/tensor_rate.hpp"

namespace warpcast {
namespace {

// A block that is longer has shown what it does.
constexpr unsigned most_chunks_looked_at = 256;

std::vector<double> runs_of_segments(KernelTrace& trace, std::size_t segments) {
  std::vector<double> runs(segments, trace.concurrent() ? 0 : 1);
  if (!trace.concurrent()) return runs;
  const std::uint64_t blocks = trace.info().grid.count();
  std::vector<WarpTrace> warps(trace.info().warps_per_block());
  for (const std::uint64_t block : std::set<std::uint64_t>{0, blocks / 2, blocks - 1}) {
    const std::unique_ptr<BlockStream> stream = trace.open(block);
    bool more = true;
    for (unsigned chunk = 0; more && chunk < most_chunks_looked_at; ++chunk) {
      more = stream->next(warps);
      for (const WarpTrace& warp : warps)
        for (const SegmentId segment : warp.segments) ++runs.at(segment);
    }
  }
  return runs;
}

}  // namespace

double clock_stretch(KernelTrace& trace, const GpuModel& gpu) {
  const std::shared_ptr<const Program> program = trace.program();
  std::vector<double> tensor_cycles;
  for (const Segment& segment : program->segments) {
    double& cycles = tensor_cycles.emplace_back();
    for (const Instruction& one : segment.instructions)
      cycles += one.unit == Unit::tensor ? tensor_cost(one, gpu).interval : 0;
  }
  if (gpu.issue.tensor_macs <= 0 || gpu.sm.tensor_clock_share == 1 ||
      std::ranges::all_of(tensor_cycles, [](double cycles) { return cycles == 0; }))
    return 1;
  const std::vector<double> runs = runs_of_segments(trace, tensor_cycles.size());
  double busy = 0, issuing = 1;
  for (std::size_t n = 0; n < runs.size(); ++n) {
    busy += runs[n] * tensor_cycles[n];
    issuing += runs[n] * static_cast<double>(program->segments[n].instructions.size()) * gpu.issue.interval;
  }
  // In steps, so that launches of one kernel share their schedules.
  constexpr double steps = 16;
  const double lowered = std::round(steps * std::min(1.0, busy / issuing / gpu.power.tensor_onset)) / steps;
  return 1 + lowered * (1 / gpu.sm.tensor_clock_share - 1);
}

}  // namespace warpcast
