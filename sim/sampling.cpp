#include "sim/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "sim/rules/footprint.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t slice_sms = 12;
// Enough for L2 to fill and the pace to settle in the first half.
constexpr std::uint64_t most_waves = 48;
constexpr double most_work_noise = 0.02;
// Of the launch's time, what the slice may spend on fetching shared data that the whole GPU would fetch once.
constexpr double most_excess_share = 0.05;

std::uint32_t part_of(std::uint32_t count, double share, std::uint32_t unit) {
  return unit * std::max(1U, static_cast<std::uint32_t>(std::lround(count * share / unit)));
}

// Long runs keep the reuse between neighbouring blocks; several of them follow a trend over the grid.
std::vector<BlockPlan::Run> spread_runs(std::uint64_t grid, std::uint64_t blocks, std::uint64_t row) {
  constexpr std::uint64_t most_runs = 4;
  const std::uint64_t inner = blocks - 2, runs = std::min(inner, most_runs);
  std::vector<BlockPlan::Run> result{{0, 1}};
  for (std::uint64_t i = 0; i < runs; ++i) {
    const std::uint64_t count = inner * (i + 1) / runs - inner * i / runs;
    const auto middle = static_cast<std::uint64_t>(static_cast<double>(grid) * (static_cast<double>(i) + 0.5) /
                                                   static_cast<double>(runs));
    std::uint64_t first = middle - std::min(middle, count / 2);
    // Runs shorter than a row of the grid are staggered, or all would lie in the same columns.
    if (count < row && row < grid / runs / 2)
      first = first / row * row + (row - count) * (2 * (i * 3 % runs) + 1) / (2 * runs);
    result.push_back({std::max(first, result.back().first + result.back().count), count});
  }
  result.push_back({grid - 1, 1});
  return result;
}

struct SharedData {
  double bytes = 0;
  double excess_bytes = 0;  // what all slices together would fetch beyond one copy
};

SharedData shared_data(const LaunchInfo& launch, const SharingCensus& census, double copies) {
  constexpr double bytes_each = double{line_bytes} * SharingCensus::followed_one_in;
  SharedData data;
  for (const Region& region : launch.regions) {
    if (region.space != Space::global) continue;
    double touched = 0, seen_shared = 0;
    for (const auto& [line, use] : census.lines()) {
      if (line - region.base / line_bytes > region.bytes / line_bytes) continue;
      touched += bytes_each;
      if (use.shared) seen_shared += bytes_each;
    }
    // Sharing shows between the runs, or in that the slices together would touch more than there is.
    const double surplus = touched * copies - static_cast<double>(region.bytes);
    const bool overlaps = surplus > 0.6 * static_cast<double>(region.bytes);
    data.bytes += overlaps ? static_cast<double>(region.bytes) : seen_shared;
    data.excess_bytes += overlaps ? surplus : seen_shared * (copies - 1);
  }
  return data;
}

}  // namespace

bool may_sample(const KernelTrace& trace, const SimulationOptions& options) {
  return !options.exact && options.observer == nullptr && (options.sample_any_source || trace.worth_sampling());
}

void note_sample(Totals& totals, const Sample& sample, const GpuModel& machine, const GpuModel& gpu) {
  if (!totals.sampled) return;
  totals.notes.push_back(
      text_of("sampled: a part of the grid ran on {} of the {} SMs (1 block in {:.0f}), so counts are estimates, and "
              "bounds and "
              "hazard checks were partial; --exact runs every block",
              machine.sm.count, gpu.sm.count, sample.count_scale));
}

GpuModel slice_of(const GpuModel& gpu) {
  GpuModel slice = gpu;
  slice.provenance.clear();
  slice.sm.count = std::min(gpu.sm.count, slice_sms);
  const double share = static_cast<double>(slice.sm.count) / gpu.sm.count;
  slice.sm.groups = part_of(gpu.sm.groups, share, gpu.l2.partitions);
  slice.launch.block_interval_ns /= share;
  slice.l2.size = static_cast<std::uint64_t>(static_cast<double>(gpu.l2.size) * share);
  slice.l2.slices = part_of(gpu.l2.slices, share, gpu.l2.partitions);
  slice.l2.atomic_interval *= slice.l2.slices / (gpu.l2.slices * share);
  for (double* rate : {&slice.l2.requests_per_ns, &slice.l2.bandwidth_gbs, &slice.l2.write_gbs, &slice.l2.fabric_gbs,
                       &slice.dram.bandwidth_gbs})
    *rate *= share;
  slice.dram.channels = part_of(gpu.dram.channels, share, 1);
  for (double* time : {&slice.dram.activate_ns, &slice.dram.turnaround_ns})
    *time *= slice.dram.channels / (gpu.dram.channels * share);
  return slice;
}

Sample whole_grid(const LaunchInfo& launch) { return {BlockPlan({{0, launch.grid.count()}})}; }

Sample sample_for(const LaunchInfo& launch, const Occupancy& occupancy, const GpuModel& machine, const GpuModel& gpu) {
  const std::uint64_t grid = launch.grid.count();
  const auto share =
      static_cast<std::uint64_t>((static_cast<__uint128_t>(grid) * machine.sm.count + gpu.sm.count - 1) / gpu.sm.count);
  const std::uint64_t enough = most_waves * occupancy.blocks_per_sm * machine.sm.count;
  const std::uint64_t blocks = share > enough + enough / 2 ? enough : share;
  if (blocks == grid || blocks < 4 || blocks > grid / 3 * 2) return whole_grid(launch);
  return {BlockPlan(spread_runs(grid, blocks, launch.grid.x)), static_cast<double>(grid) / static_cast<double>(blocks),
          static_cast<double>(share) / static_cast<double>(blocks)};
}

bool representative(const LaunchOutcome& outcome, const Sample& sample, const SharingCensus& census,
                    const GpuModel& slice, const GpuModel& gpu) {
  const Amounts<Busy>& busy = outcome.totals.busy;
  const double slices = static_cast<double>(gpu.sm.count) / slice.sm.count;
  if (outcome.work_noise > most_work_noise) return false;
  if (census.shared_atomics() && busy[Busy::atomic] * slices > 0.1 * busy[Busy::elapsed]) return false;
  const SharedData shared = shared_data(outcome.totals.launch, census, sample.count_scale);
  const double excess_cycles =
      shared.excess_bytes / sample.time_scale / gpu.dram.bandwidth_gbs * gpu.sm.clock_mhz / 1000;
  if (excess_cycles > most_excess_share * busy[Busy::elapsed]) return false;
  return shared.bytes < static_cast<double>(slice.l2.size) / 8 ||
         shared.excess_bytes < 0.02 * outcome.totals.flows[Flow::dram_reads] * sector_bytes;
}

}  // namespace warpcast
