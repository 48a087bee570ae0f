#include "sim/sampling/sample.hpp"

#include <cmath>
#include <numeric>

#include "sim/feed/encoder.hpp"
#include "sim/memory/followers.hpp"
#include "sim/sampling/gangs.hpp"
#include "sim/sampling/last_end.hpp"

namespace warpcast {
namespace {

// Larger gangs save little more, and their requests come in bursts that the GPU does not see.
constexpr std::uint32_t largest_gang = 11, smallest_gang = 3, fewest_timed_sms = 4;
static_assert(largest_gang <= Followers::largest_gang);
constexpr double most_imbalance = 0.015, most_unevenness = 1.1, longest_tail = 0.08;
// The first wave starts on idle SMs and the last one drains them, so the third shows the steady pace.
constexpr std::uint64_t waves_on_trial = 3, fewest_waves_for_a_trial = 7;
// With more kinds than one for so many blocks, gangs are too small to pay.
constexpr std::uint64_t fewest_blocks_a_kind = 32;

// Each of these alone may decide how long a block keeps its SM: its place, its instructions, its passes, its sectors.
using Demands = std::array<double, 4>;

std::vector<Demands> demands_of(const Census& census, KernelTrace& trace, const GpuModel& gpu) {
  if (census.kinds.size() == 1) return {{1, 1, 1, 1}};
  const std::shared_ptr<const Program> program = trace.program();
  Schedules schedules(gpu);
  schedules.update(*program);
  std::vector<WarpTrace> warps(trace.info().warps_per_block());
  Chunk chunk(std::pmr::get_default_resource());
  SiteUses uses;
  std::vector<Demands> demands;
  for (const Census::Kind& kind : census.kinds) {
    Encoder encoder(gpu, trace.info(), uses);
    const std::unique_ptr<BlockStream> stream = trace.open(kind.first_block);
    for (bool more = true; more;) {
      more = stream->next(warps);
      encoder.encode(warps, !more, *program, schedules, chunk);
    }
    const TraceTally& tally = encoder.finish();
    auto& [places, instructions, passes, sectors] = demands.emplace_back(Demands{1});
    for (std::size_t i = 0; i < tally.segment_runs.size(); ++i)
      instructions += static_cast<double>(tally.segment_runs[i] * program->segments[i].instructions.size());
    for (const SiteTally& use : tally.uses) {
      passes += static_cast<double>(use.wavefronts + std::max(use.tag_passes, use.data_passes));
      sectors += static_cast<double>(use.bytes_moved) / sector_bytes;
    }
  }
  return demands;
}

Demands last_ends(const BlockPlan& plan, std::uint32_t blocks_per_sm, const Census& census,
                  const std::vector<Demands>& demands) {
  Demands ends{};
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const bool even = std::ranges::all_of(demands, [&](const Demands& own) { return own[i] == demands[0][i]; });
    const std::uint64_t rows = (plan.size() - 1) / plan.sms() + 1;
    const auto demand_at = [&](std::uint64_t place) { return demands[census.kind_of[plan.block(place)]][i]; };
    ends[i] =
        even ? demands[0][i] * static_cast<double>(rows) : last_end(plan.size(), plan.sms(), blocks_per_sm, demand_at);
  }
  return ends;
}

// SMs that share a unit are timed together.
std::uint32_t fewest_sms_to_time(const GpuModel& gpu) {
  const std::uint32_t unit = std::lcm(gpu.l1.sms_per_fill_port, gpu.texture.sms_per_cache);
  const std::uint32_t sms = std::max(fewest_timed_sms, (gpu.sm.count + largest_gang - 1) / largest_gang);
  return (sms + unit - 1) / unit * unit;
}

// Whether no block asks much more of its SM than the others do, or else an SM full of such blocks is soon done. If not,
// the time hangs on which blocks meet on an SM at the end.
bool ends_evenly(const Census& census, const std::vector<Demands>& demands, const Demands& ends, bool many_waves,
                 std::uint32_t blocks_per_sm) {
  for (std::size_t i = 0; i < ends.size(); ++i) {
    double sum = 0, most = 0;
    for (const std::uint32_t kind : census.kind_of) {
      sum += demands[kind][i];
      most = std::max(most, demands[kind][i]);
    }
    const bool even = most * static_cast<double>(census.kind_of.size()) <= most_unevenness * sum;
    if (!even && !(many_waves && most * blocks_per_sm <= longest_tail * ends[i])) return false;
  }
  return true;
}

// Whole rows round the block by which half of the work is done.
BlockRange trial_blocks(const Census& census, const std::vector<Demands>& demands, const GangShape& shape) {
  std::vector<double> works;
  for (const auto& [places, instructions, passes, sectors] : demands) works.push_back(instructions + passes + sectors);
  double rest = 0;
  for (const std::uint32_t kind : census.kind_of) rest += works[kind] / 2;
  std::uint64_t middle = 0;
  for (; rest > works[census.kind_of[middle]]; ++middle) rest -= works[census.kind_of[middle]];
  const std::uint64_t count = waves_on_trial * shape.sms * shape.blocks_per_sm;
  const std::uint64_t first = std::min(middle - std::min(middle, count / 2), census.kind_of.size() - count);
  return {first / shape.sms * shape.sms, first / shape.sms * shape.sms + count};
}

std::optional<Sample> sample_of(const Census& census, KernelTrace& trace, const GpuModel& gpu,
                                std::uint32_t blocks_per_sm) {
  const std::uint64_t grid = trace.info().grid.count();
  const std::uint32_t fewest = fewest_sms_to_time(gpu), most = gpu.sm.count / smallest_gang;
  if (census.kinds.size() > grid / fewest_blocks_a_kind) return std::nullopt;

  const std::vector<Demands> demands = demands_of(census, trace, gpu);
  const bool has_trial = grid >= fewest_waves_for_a_trial * gpu.sm.count * blocks_per_sm;
  const Demands ends = last_ends({{0, grid}, gpu.sm.count}, blocks_per_sm, census, demands);
  if (!ends_evenly(census, demands, ends, has_trial, blocks_per_sm)) return std::nullopt;
  const auto near = [](double end, double wanted) { return std::abs(end - wanted) <= most_imbalance * wanted; };
  for (std::uint32_t sms = fewest; sms <= most; sms += fewest) {
    const GangShape shape{gpu.sm.count, sms, blocks_per_sm, census.shared.size()};
    Sample sample{form_gangs(census, {0, grid}, shape), census.shared};
    if (!std::ranges::equal(last_ends(sample.plan, blocks_per_sm, census, demands), ends, near)) continue;
    if (has_trial) {
      const BlockRange blocks = trial_blocks(census, demands, shape);
      sample.trial = {{blocks, gpu.sm.count}, form_gangs(census, blocks, shape)};
    }
    return sample;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Sample> choose_sample(Study& study) {
  if (fewest_sms_to_time(study.gpu) > study.gpu.sm.count / smallest_gang || study.grid() < fewest_blocks_a_kind)
    return std::nullopt;
  const Census* census = study.census();
  return census != nullptr ? sample_of(*census, study.trace(), study.gpu, study.occupancy.blocks_per_sm) : std::nullopt;
}

}  // namespace warpcast
