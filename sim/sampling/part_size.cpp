#include "sim/sampling/part_size.hpp"

#include "sim/sampling/gpu_part.hpp"

namespace warpcast {
namespace {

// In the host's seconds: a launch under the first needs no part, and a part under the second no halving.
constexpr double least_seconds_for_a_part = 0.6, quick_part_seconds = 0.15, affordable_part_seconds = 1;
constexpr std::uint32_t smallest_part = 4, fewest_channels_of_a_part = 6;
// Of the launch's time: below these, what DRAM, all of memory, and the hottest atomics have to do hardly queues.
constexpr double light_dram_share = 0.4, slight_load = 0.08, light_atomic_load = 0.3;

// They take turns at one unit, however many SMs there are.
bool has_hot_atomics(const StockCounts& counts, double cycles, const GpuModel& gpu) {
  const double an_atomic = std::max(gpu.l2.same_address_interval, sectors_per_line * gpu.l2.atomic_interval);
  return !counts.spreads_atomics() && counts.hottest * an_atomic > light_atomic_load * cycles;
}

// Which of them meet on an SM is chance, and few SMs do not even that out.
bool has_unlike_blocks(const WholeStock& whole, const GpuModel& gpu) {
  constexpr double unlike = 1.5;
  double sum = 0, most = 0;
  for (const Needs& needs : whole.by_block) {
    const double cycles = least_cycles(needs, gpu);
    sum += cycles;
    most = std::max(most, cycles);
  }
  return most * static_cast<double>(whole.by_block.size()) > unlike * sum;
}

}  // namespace

std::uint32_t sms_to_time(const Needs& needs, const WholeStock* whole, const GpuModel& gpu) {
  const double seconds = HostTime(needs).whole(), cycles = least_cycles(needs, gpu);
  const double dram = whole != nullptr ? dram_cycles(whole->dram.traffic.sum(), gpu) : 0;
  if (seconds < least_seconds_for_a_part ||
      (whole != nullptr && has_hot_atomics(whole->counts, std::max(cycles, dram), gpu)))
    return gpu.sm.count;
  // Reads merge within a group, and a few channels hold each other up more than many do.
  std::uint32_t sms = std::max(2 * smallest_part, gpu.sm.count / gpu.sm.groups);
  if (whole != nullptr && seconds * 2 * sms / gpu.sm.count < affordable_part_seconds && has_unlike_blocks(*whole, gpu))
    return sms_of_part(2 * sms, gpu);
  // The stock cannot tell how much local memory reaches DRAM.
  if (dram > light_dram_share * cycles || (whole != nullptr && whole->counts.has_local))
    return sms_of_part(std::max(sms, gpu.sm.count * fewest_channels_of_a_part / gpu.dram.channels), gpu);
  // The fewer SMs there are, the less bandwidth one of them finds for a burst.
  for (double load = std::max(dram, l2_cycles(needs, gpu)) / cycles;
       load < slight_load && sms >= 2 * smallest_part && seconds * sms / gpu.sm.count > quick_part_seconds; load *= 2)
    sms /= 2;
  return sms_of_part(sms, gpu);
}

}  // namespace warpcast
