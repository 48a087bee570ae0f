#include "sim/sampling/short_sizes.hpp"

#include <cmath>

#include "sim/sampling/gpu_part.hpp"
#include "sim/sampling/part_size.hpp"

namespace warpcast {
namespace {

// In the host's seconds. A launch under the first is left as it is, and a longer one may take the second, or these
// shares of its whole time on all the SMs and on a part of them.
constexpr double quick_seconds = 0.5, spare_seconds = 0.3, spare_share = 0.1, part_spare_share = 0.3;
// Where little is saved, the versions' few percent of error are not worth it.
constexpr double most_share_timed = 0.5, most_stock_seconds = 0.8, least_saving = 1.5, most_ganged_l2_share = 0.6;
// A pace that is taken over fewer cycles is mostly chance.
constexpr double fewest_paced_cycles = 5000, long_turn_cycles = 50e3;
// Blocks whose turns are cut out are run to their end, which takes this share of what timing them would.
constexpr double running_share = 0.1;
// A part that takes longer than this is halved, if it has so many SMs.
constexpr double slow_seconds = 0.6;
constexpr std::uint32_t fewest_sms_halved = 12;
constexpr std::uint64_t steps_to_try[] = {1,  2,  3,  4,   6,   8,   12,   16,   24,   32,
                                          48, 64, 96, 128, 256, 512, 1024, 4096, 16384};

// The last wave is as full as the launch's. Where an SM holds several blocks, they need a wave to fall out of step.
std::vector<Extent> block_extents(Study& study) {
  const std::uint64_t grid = study.grid(), wave = study.wave(), last = (grid - 1) % wave + 1;
  const bool few = study.occupancy.blocks_per_sm <= 2;
  std::vector<Extent> extents = {{grid}};
  for (const std::uint64_t step : steps_to_try) {
    const std::uint64_t first = last + wave * std::max<std::uint64_t>(step / 4, few && 5 * last >= 3 * wave ? 0 : 1);
    if ((few || step > 1) && first + step * wave < grid) extents.push_back({grid, first, first + step * wave});
  }
  return extents;
}

// The turns must outweigh what a block does before and after them, which they may hide or be hidden by. A proof always
// runs a few, enough to fill a pipeline.
std::vector<Extent> turn_extents(const BlockNeeds& block, const Study& study) {
  const double a_turn = least_cycles(block.a_turn, study.gpu);
  // Turns of this length leave nothing to chance, so those that a proof runs need not be outweighed.
  const bool long_turns = block.proved && a_turn * static_cast<double>(study.wave()) >= long_turn_cycles;
  const double fixed = least_cycles(block.fixed, study.gpu) / a_turn - (long_turns ? spans_always_run : 0);
  std::vector<Extent> extents = {{block.turns}};
  for (const std::uint64_t step : steps_to_try) {
    const std::uint64_t first = block.proved ? (step + 1) / 4 : std::max<std::uint64_t>(step / 2, 2);
    if (first + step < block.turns && static_cast<double>(step) >= 1.5 * fixed)
      extents.push_back({block.turns, first, first + step});
  }
  return extents;
}

// The lesser of the two differences. With both, the start of a launch must also be a small part of the versions.
double paced_cycles(const ShortSizes& sizes, const BlockNeeds& block, const GpuModel& gpu) {
  const auto &blocks = sizes.blocks, &turns = sizes.turns;
  const auto cycles = [&](const Needs& needs, std::uint64_t count) {
    return least_cycles(needs * static_cast<double>(count), gpu);
  };
  const double of_waves = cycles(block.with(turns.longer), blocks.longer - blocks.shorter),
               of_turns = cycles(block.a_turn, (turns.longer - turns.shorter) * blocks.longer);
  if (!sizes.shortened()) return HUGE_VAL;
  if (!blocks.shortened() || !turns.shortened()) return std::max(of_waves, of_turns);
  // Blocks that are not in step hide more of each other's starts and ends than those of a few waves do.
  const bool outweighs = block.proved || of_turns >= 2.5 * cycles(block.fixed, blocks.longer);
  return outweighs ? std::min(of_waves, of_turns) / 4 : 0;
}

// Whether so large a share of the work is timed soon enough to leave nothing out. Lines cost more than they seem to
// where blocks share them.
bool fits_whole(const Needs& needs, double share) {
  constexpr double most_seconds = 0.7;
  const HostTime time(needs);
  return share * (time.sms + 2.5 * time.memory) <= most_seconds;
}

}  // namespace

std::vector<std::pair<std::uint64_t, std::uint64_t>> ShortSizes::versions() const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> all = {{blocks.longer, turns.longer}};
  if (blocks.shortened()) all.emplace_back(blocks.shorter, turns.longer);
  if (turns.shortened()) all.emplace_back(blocks.longer, turns.shorter);
  return all;
}

std::optional<ShortSizes> choose_sizes_on(Study& study, const BlockNeeds& block, double effort, std::uint32_t sms) {
  const Needs all = block.with(block.turns) * static_cast<double>(study.grid());
  const double whole = HostTime(all).whole();
  const double of_sms = std::max(static_cast<double>(sms) / study.gpu.sm.count, 1 / static_cast<double>(study.grid()));
  if (whole < quick_seconds) return std::nullopt;
  const double spare = effort * std::min(spare_seconds, (of_sms < 1 ? part_spare_share : spare_share) * whole);
  std::optional<ShortSizes> best;
  double best_paced = 0;
  for (const Extent& blocks : block_extents(study)) {
    for (const Extent& turns : turn_extents(block, study)) {
      ShortSizes sizes{blocks, turns, sms};
      const double paced = paced_cycles(sizes, block, study.gpu);
      if (paced < effort * fewest_paced_cycles) continue;
      for (const auto& [count, kept] : sizes.versions())
        sizes.seconds += of_sms * HostTime(block.with(kept) * static_cast<double>(count)).whole();
      if (best &&
          (std::max(best->seconds, sizes.seconds) <= spare ? paced <= best_paced : sizes.seconds >= best->seconds))
        continue;
      best = sizes;
      best_paced = paced;
    }
  }
  if (!best) return std::nullopt;
  if (best->turns.shortened() && !block.proved)
    best->seconds +=
        running_share * of_sms * whole * static_cast<double>(best->blocks.longer) / static_cast<double>(study.grid());
  if (of_sms * whole <= least_saving * best->seconds || (of_sms < 1 && fits_whole(all, of_sms)))
    best = {{study.grid()}, {block.turns}, sms, of_sms * whole};
  const bool suits_gangs = of_sms == 1 && study.in_order() == nullptr &&
                           l2_cycles(all, study.gpu) < most_ganged_l2_share * least_cycles(all, study.gpu);
  const double otherwise = suits_gangs ? HostTime(all).in_gangs() : whole;
  const double stock = study.proof() != nullptr ? 0 : std::min(stock_share * otherwise, most_stock_seconds);
  return best->seconds + stock <= most_share_timed * otherwise ? best : std::nullopt;
}

Extent blocks_like(const Extent& other, Study& study) {
  for (const Extent& own : block_extents(study))
    if (other.shortened() && own.longer - own.shorter >= (other.longer - other.shorter) * 3 / 4) return own;
  return {study.grid()};
}

std::optional<ShortSizes> choose_sizes(Study& study, const BlockNeeds& block, double effort, const WholeStock* whole) {
  const GpuModel& gpu = study.gpu;
  const Needs needs = block.with(block.turns) * static_cast<double>(study.grid());
  const std::uint32_t sms =
      study.in_order() != nullptr || study.grid() == 1 ? gpu.sm.count : sms_to_time(needs, whole, gpu);
  const std::optional<ShortSizes> sizes = choose_sizes_on(study, block, effort, sms);
  const bool slow =
      sizes && sizes->seconds > std::min(effort, 2.0) * slow_seconds && sms != gpu.sm.count && sms >= fewest_sms_halved;
  return slow ? choose_sizes_on(study, block, effort, sms_of_part(sms / 2, gpu)) : sizes;
}

}  // namespace warpcast
