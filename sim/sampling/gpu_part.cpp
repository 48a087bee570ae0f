#include "sim/sampling/gpu_part.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "sim/core/block_plan.hpp"
#include "sim/core/hashing.hpp"
#include "sim/sampling/last_end.hpp"

namespace warpcast {
namespace {

constexpr std::uint64_t most_draws = 64, most_blocks_drawn = 500'000;
// No other draw is tried; no other manner is.
constexpr double fair = 0.004, fair_enough = 0.012;

// Neighbours share sectors, lines and DRAM's rows, so they stay together unless that gives no fair sample.
enum class Manner : std::uint8_t { strips, patches, scattered };

struct Strips {
  std::uint64_t grid_width = 0, first = 0, width = 0;
};

std::uint32_t share_of(std::uint32_t count, double share) {
  return std::max(1U, static_cast<std::uint32_t>(std::lround(share * count)));
}

void add_scattered(BlockRange row, std::uint32_t count, std::uint64_t seed, std::vector<std::uint64_t>& places) {
  for (std::uint64_t place = row.first; place < row.end; ++place) {
    if (scale_to(scramble(mixed(seed, place - row.first)), static_cast<std::uint32_t>(row.end - place)) >= count)
      continue;
    places.push_back(place);
    --count;
  }
}

// The first blocks of a strip of the grid and if those are too few, of the next strips.
void add_patch(BlockRange wave, std::uint64_t count, Strips strips, std::vector<std::uint64_t>& places) {
  const std::size_t before = places.size();
  for (std::uint64_t strip = 0; places.size() - before < count; ++strip)
    for (std::uint64_t place = wave.first; place < wave.end && places.size() - before < count; ++place)
      if ((place + strips.grid_width - strips.first) % strips.grid_width / strips.width == strip)
        places.push_back(place);
  std::sort(places.begin() + static_cast<std::ptrdiff_t>(before), places.end());
}

// A row holds a block for each of the GPU's SMs, and in the first wave an SM's blocks lie a row apart. Later ones go
// wherever a place comes free.
std::vector<std::uint64_t> draw_places(const PartShape& shape, std::uint32_t row_length, Manner manner,
                                       std::uint64_t draw) {
  const double share = static_cast<double>(shape.sms) / row_length;
  const std::uint64_t wave = std::uint64_t{row_length} * shape.blocks_per_sm,
                      unit = shape.tall ? 1 : std::bit_ceil(shape.sms);
  // A grid of one row may well be a folded plane.
  const std::uint64_t grid_width = shape.width != 0 ? shape.width : std::bit_floor(row_length);
  const std::uint64_t width =
      unit * static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(grid_width) / static_cast<double>(unit)));
  std::vector<std::uint64_t> places;
  for (BlockRange span; span.end < shape.blocks;) {
    const bool first_wave = span.end < wave;
    span = {span.end, std::min(shape.blocks, span.end + (first_wave ? row_length : wave))};
    const auto among = static_cast<std::uint32_t>(span.end - span.first);
    const std::uint32_t count =
        among / row_length * shape.sms + (among % row_length != 0 ? share_of(among % row_length, share) : 0);
    const std::uint64_t seed = first_wave || manner == Manner::strips ? draw : mixed(draw, span.first);
    const std::uint32_t chance = scramble(seed);
    if (manner == Manner::scattered) {
      add_scattered(span, count, seed, places);
    } else if (first_wave) {
      add_patch(span, count, {row_length, scale_to(chance, row_length - shape.sms + 1), shape.sms}, places);
    } else {
      const std::uint64_t first = scale_to(chance, static_cast<std::uint32_t>(grid_width)) / unit * unit;
      add_patch(span, count, {grid_width, first, width}, places);
    }
  }
  places.back() = shape.blocks - 1;
  places.front() = 0;
  return places;
}

}  // namespace

std::uint32_t sms_of_part(std::uint32_t wanted, const GpuModel& gpu) {
  const std::uint32_t unit = std::lcm(std::lcm(gpu.l1.sms_per_fill_port, gpu.texture.sms_per_cache), gpu.l2.partitions);
  const std::uint32_t sms = (wanted + unit - 1) / unit * unit;
  return 2 * sms <= gpu.sm.count ? sms : gpu.sm.count;
}

GpuModel part_of(GpuModel gpu, std::uint32_t sms, double share, double share_of_lines) {
  if (sms == gpu.sm.count) return gpu;
  const double of_sms = static_cast<double>(sms) / gpu.sm.count;
  // Where reads do not merge, groups only say how many SMs each side of L2 has.
  const std::uint32_t groups = gpu.l2.merged_reads > 1 ? share_of(gpu.sm.groups, of_sms) : std::min(gpu.sm.groups, sms);
  gpu.code.group_interval *= groups / (of_sms * gpu.sm.groups);
  gpu.sm.count = sms;
  gpu.sm.groups = groups;
  gpu.launch.block_interval_ns /= share;
  gpu.l2.size = static_cast<std::uint64_t>(share * static_cast<double>(gpu.l2.size));
  gpu.l2.slices = share_of(gpu.l2.slices / gpu.l2.partitions, share_of_lines) * gpu.l2.partitions;
  gpu.dram.channels = share_of(gpu.dram.channels, share);
  for (double* rate :
       {&gpu.l2.requests_per_ns, &gpu.l2.bandwidth_gbs, &gpu.l2.write_gbs, &gpu.l2.fabric_gbs, &gpu.dram.bandwidth_gbs})
    *rate *= share;
  return gpu;
}

PickedBlocks pick_blocks(const PartShape& shape, const GpuModel& gpu,
                         const std::function<const Needs&(std::uint64_t place)>& needs_at) {
  const auto cycles_at = [&](std::uint64_t place) { return least_cycles(needs_at(place), gpu); };
  Needs all;
  for (std::uint64_t place = 0; place < shape.blocks; ++place) all.add(needs_at(place));
  const double end = last_end(shape.blocks, gpu.sm.count, shape.blocks_per_sm, cycles_at);

  const auto unfairness_of = [&](const std::vector<std::uint64_t>& places) {
    Needs sum;
    for (const std::uint64_t place : places)
      sum.add(needs_at(place), static_cast<double>(shape.blocks) / static_cast<double>(places.size()));
    const double own_end =
        last_end(places.size(), shape.sms, shape.blocks_per_sm, [&](std::uint64_t n) { return cycles_at(places[n]); });
    double most = std::abs(own_end - end) / std::max(end, 1e-9);
    for (const Need need : {Need::instructions, Need::passes, Need::lines, Need::sectors})
      most = std::max(most, std::abs(sum[need] - all[need]) / std::max(all[need], 0.1 * all[Need::requests] + 1));
    return most;
  };

  PickedBlocks best{.unfairness = HUGE_VAL};
  const std::uint64_t draws = std::min(most_draws, most_blocks_drawn / shape.blocks + 1);
  for (const Manner manner : {Manner::strips, Manner::patches, Manner::scattered}) {
    for (std::uint64_t draw = 0; draw < draws && best.unfairness > fair; ++draw) {
      std::vector<std::uint64_t> places = draw_places(shape, gpu.sm.count, manner, draw);
      if (const double unfairness = unfairness_of(places); unfairness < best.unfairness)
        best = {std::move(places), unfairness};
    }
    if (best.unfairness <= fair_enough) break;
  }
  return best;
}

}  // namespace warpcast
