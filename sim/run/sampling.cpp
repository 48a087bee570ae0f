#include "sim/run/sampling.hpp"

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
// Of the launch's time, what the slice may spend on fetching data that the whole GPU would have in L2.
constexpr double most_excess_share = 0.03;
// Of the requests to L2, those for lines that may or may not have been fetched by an SM outside the slice.
constexpr double most_awaited_share = 0.5;

std::uint32_t part_of(std::uint32_t count, double share, std::uint32_t unit) {
  return unit * std::max(1U, static_cast<std::uint32_t>(std::lround(count * share / unit)));
}

// Long runs keep the reuse between neighbouring blocks; several of them follow a trend over the grid.
std::vector<BlockPlan::Run> spread_runs(std::uint64_t grid, std::uint64_t blocks, std::uint64_t row) {
  constexpr std::uint64_t most_runs = Folding::most_runs - 2;
  // Uneven, because kernels pair blocks that lie half or a quarter of the grid apart, or mirror each other.
  constexpr double nudges[most_runs] = {0.12, -0.18, -0.08, 0.14};
  const std::uint64_t inner = blocks - 2, runs = std::min(inner, most_runs);
  std::vector<BlockPlan::Run> result{{0, 1}};
  for (std::uint64_t i = 0; i < runs; ++i) {
    const std::uint64_t count = inner * (i + 1) / runs - inner * i / runs;
    const double place = static_cast<double>(i) + 0.5 + (runs == most_runs && blocks < grid / 2 ? nudges[i] : 0);
    const auto middle = static_cast<std::uint64_t>(static_cast<double>(grid) * place / static_cast<double>(runs));
    std::uint64_t first = middle - std::min(middle, count / 2);
    // Runs shorter than a row of the grid are staggered, or all would lie in the same columns.
    if (count < row && row < grid / runs / 2)
      first = first / row * row + (row - count) * (2 * (i * 3 % runs) + 1) / (2 * runs);
    result.push_back({std::max(first, result.back().first + result.back().count), count});
  }
  result.push_back({grid - 1, 1});
  return result;
}

// Lines met by one run and by two tell how many more the other blocks would meet, as in a count by recapture.
double footprint_of(const Folding::Census& array, double copies) {
  const double recapture = 0.75 * array.in_one_run * array.in_one_run / (2 * std::max(1.0, array.in_two_runs));
  return std::min(array.size, array.touched + std::min(array.in_one_run * (copies - 1), recapture));
}

// The share of the launch's time that the slice's DRAM takes to move these.
double share_of_time(double lines, const LaunchOutcome& outcome, const GpuModel& slice) {
  return lines * line_bytes / slice.dram.bandwidth_gbs * slice.sm.clock_mhz / 1000 / outcome.totals.busy[Busy::elapsed];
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
  for (double* rate : {&slice.l2.requests_per_ns, &slice.l2.bandwidth_gbs, &slice.l2.write_gbs, &slice.l2.fabric_gbs,
                       &slice.dram.bandwidth_gbs})
    *rate *= share;
  slice.dram.channels = part_of(gpu.dram.channels, share, 1);
  for (double* time : {&slice.dram.activate_ns, &slice.dram.write_activate_ns, &slice.dram.turnaround_ns})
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

std::optional<std::vector<double>> smaller_footprints(const LaunchOutcome& outcome, const Sample& sample,
                                                      const std::vector<Folding::Census>& arrays,
                                                      const GpuModel& slice) {
  const double machines = sample.count_scale / sample.time_scale;
  std::vector<double> footprints;
  double excess = 0;
  for (const Folding::Census& array : arrays) {
    const double footprint = footprint_of(array, sample.count_scale);
    const bool smaller = footprint < 0.7 * array.size && footprint / machines < 0.7 * array.kept;
    footprints.push_back(smaller ? footprint : array.size);
    if (smaller) excess += array.kept - footprint / machines;
  }
  const bool crowds_l2 = excess * line_bytes > static_cast<double>(slice.l2.size) / 8;
  if (!crowds_l2 && share_of_time(excess, outcome, slice) < most_excess_share) return std::nullopt;
  return footprints;
}

bool representative(const LaunchOutcome& outcome, const Sample& sample, const std::vector<Folding::Census>& arrays,
                    const GpuModel& slice) {
  if (outcome.work_noise > most_work_noise) return false;
  double awaited = 0;
  for (const Folding::Census& array : arrays) awaited += array.awaited;
  const double requests = outcome.totals.flows[Flow::l2_requests] / sample.count_scale;
  if (awaited > most_awaited_share * requests) return false;
  const Amounts<Busy>& busy = outcome.totals.busy;
  if (busy[Busy::dram] < 0.6 * busy[Busy::elapsed]) return true;
  double borders = 0;
  for (const Folding::Census& array : arrays) {
    const bool streamed = array.kept * line_bytes > static_cast<double>(slice.l2.size) / 4 &&
                          2 * array.coalesced > array.touched && 2 * array.in_one_run > array.touched;
    if (streamed) borders += std::max(0.0, array.touched - array.size / sample.count_scale);
  }
  return share_of_time(borders * sample.time_scale, outcome, slice) < most_excess_share;
}

}  // namespace warpcast
