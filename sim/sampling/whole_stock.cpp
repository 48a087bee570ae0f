#include "sim/sampling/whole_stock.hpp"

#include <cmath>

#include "sim/sampling/extent.hpp"
#include "sim/sampling/trust.hpp"

namespace warpcast {
namespace {

// So many lines are moved from a kind's first block to its others in a few hundredths of a second.
constexpr double lines_to_take = 4e6, lines_to_keep = 150e3, most_lines_kept = 12e6;
// Less of L2 than this would not hold what the resident warps are in the middle of.
constexpr double least_share_of_l2 = 1.0 / 64, least_l2_bytes = 256 << 10;
constexpr std::uint64_t fewest_waves_taken = 4, most_blocks_taken = 1 << 19, most_blocks_in_stock = 1 << 23;
constexpr double l2_fills_taken = 3, most_other_blocks = 0.125, most_refetched = 1.05, wide_spread = 0.2;

// A proved launch is taken at two middling sizes. Where the loops go through their data, L2 shrinks with them, so that
// one wave pushes out as much of what the last one read.
class MiddlingSizes {
 public:
  MiddlingSizes(Study& study, const Proof& proof, const BlockNeeds& block)
      : study_(study),
        block_(block),
        alike_(longest_run(proof, study.trace().info())),
        scales_(proof.advances && !stays_in_l2(static_cast<double>(proof.array_bytes), study.gpu)),
        turns_(choose_turns()),
        waves_(choose_waves()) {}

  [[nodiscard]] const Extent& turns() const { return turns_; }
  [[nodiscard]] const Extent& waves() const { return waves_; }
  [[nodiscard]] BlockRange left_out(std::uint64_t waves) const {
    return {alike_.end - (waves_.full - waves) * study_.wave(), alike_.end};
  }
  // For the longer turns.
  [[nodiscard]] double l2_share() const {
    const double share =
        static_cast<double>(turns_.longer + spans_always_run) / static_cast<double>(turns_.full + spans_always_run);
    return scales_ ? std::max(least_share(), share) : 1;
  }

 private:
  [[nodiscard]] double l2_bytes() const { return static_cast<double>(study_.gpu.l2.size); }
  [[nodiscard]] double least_share() const { return std::clamp(least_l2_bytes / l2_bytes(), least_share_of_l2, 1.0); }

  // With fewer, a wave would find more in L2 than it does. That cannot happen once each block fills L2 by itself.
  [[nodiscard]] std::uint64_t fewest_turns() const {
    if (!scales_ || study_.grid() <= study_.wave()) return 1;
    const double filling = 2 * l2_bytes() / sector_bytes / (block_.a_turn[Need::sectors] + 1);
    return static_cast<std::uint64_t>(least_share() * std::min(static_cast<double>(block_.turns), filling)) + 1;
  }

  [[nodiscard]] Extent choose_turns() const {
    const auto grid = static_cast<double>(study_.grid());
    const double blocks = std::min(grid, static_cast<double>(fewest_waves_taken * study_.wave()));
    if (!block_.proved) return {block_.turns};
    std::uint64_t turns = fewest_turns();
    const auto is_quick = [&](std::uint64_t kept) {
      const Needs needs = block_.with(kept);
      return blocks * needs[Need::lines] + 100 * needs[Need::requests] < lines_to_take;
    };
    while (turns < block_.turns && is_quick(turns)) turns += turns / 4 + 1;
    // Scaling needs only the counts of the shorter.
    return 2 * turns >= block_.turns ? Extent{block_.turns} : Extent{block_.turns, scales_ ? 0 : turns / 2, turns};
  }

  // They fill L2 several times, and reach the blocks that use the first ones' data again.
  [[nodiscard]] Extent choose_waves() const {
    const Dim3 grid = study_.trace().info().grid;
    const std::uint64_t wave = study_.wave(), full = (alike_.end - alike_.first) / wave;
    if (has_phases(*study_.proof()) ||
        static_cast<double>(study_.grid() - full * wave) >
            most_other_blocks * static_cast<double>(study_.grid()) + static_cast<double>(wave))
      return {full};
    const double l2_sectors = l2_share() * l2_bytes() / sector_bytes;
    const std::uint64_t layer = grid.z > 1 ? std::uint64_t{grid.x} * grid.y : grid.y > 1 ? grid.x : 0;
    const auto filling =
        static_cast<std::uint64_t>(l2_fills_taken * l2_sectors / (block_.with(turns_.longer)[Need::sectors] + 1));
    const std::uint64_t waves =
        std::max(fewest_waves_taken, std::min(most_blocks_taken, std::max(layer, filling)) / wave + 1);
    return 3 * waves >= full ? Extent{full} : Extent{full, waves, 2 * waves};
  }

  Study& study_;
  const BlockNeeds& block_;
  const BlockRange alike_;
  const bool scales_;
  const Extent turns_, waves_;
};

struct Part {
  Stock stock;
  DramForecast dram;
  double out_of_step = 0;  // see WholeStock
};

Part take_part(Study& study, AbridgedTrace trace, const Needs& block, double l2_share, CacheState cache) {
  const std::uint64_t blocks = trace.info().grid.count();
  const GpuModel gpu = with_l2_share(study.gpu, l2_share);
  const double lines = block[Need::lines] * static_cast<double>(blocks);
  const Sieve sieve = sieve_for(lines, lines_to_keep, gpu);
  if (blocks > most_blocks_in_stock || lines > most_lines_kept * sieve.one_in()) throw NotShortened{};
  const std::optional<Census> census = study.census_of(trace);
  Part part{
      take_stock({trace, census ? &*census : nullptr, gpu, study.occupancy, sieve, study.options, trace.opener()})};
  part.dram = LineOrder(part.stock, gpu, study.occupancy).forecast(gpu, cache);
  const DramTraffic apart = LineOrder(part.stock, gpu, study.occupancy, wide_spread).forecast(gpu, cache).traffic;
  part.out_of_step = (apart.sum() + 1) / (part.dram.traffic.sum() + 1);
  return part;
}

// Each site misses as often as it did with shorter loops and a smaller L2. What is written outside the loops comes
// all at once there, and would not fit.
DramForecast scaled_up(const Part& part, const StockCounts& whole, const Study& study, CacheState cache) {
  DramForecast result{.reads = part.dram.reads};
  for (const auto& [site, traffic] : part.dram.sites) {
    const double moved = part.stock.counts.sites.at(site)[Count::bytes_moved];
    if (moved > 0) result.sites[site].add(traffic, whole.sites.at(site)[Count::bytes_moved] / moved);
  }
  const DramTraffic own = part.dram.of_sites(), scaled = result.of_sites();
  const double growth = std::max(1.0, scaled.writes / std::max(own.writes, 1.0));
  if (growth > most_refetched) {
    result.traffic = {scaled.reads + growth * (part.dram.traffic.reads - own.reads), growth * part.dram.traffic.writes};
    return result;
  }
  const DramForecast roomy = LineOrder(part.stock, study.gpu, study.occupancy).forecast(study.gpu, cache);
  // Later waves push it out all the same.
  const double pushed_out =
      study.grid() > study.wave() ? roomy.of_sites().writes - (own.writes - part.dram.traffic.writes) : 0;
  result.traffic = {scaled.reads + roomy.traffic.reads - roomy.of_sites().reads,
                    std::max(roomy.traffic.writes, pushed_out)};
  return result;
}

// With so many waves, and all the turns.
WholeStock take_waves(Study& study, const BlockNeeds& block, const MiddlingSizes& sizes, std::uint64_t waves,
                      CacheState cache) {
  WholeStock whole;
  std::vector<Part> parts;
  for (const auto& [turns, weight] : sizes.turns().weights()) {
    const Opener opener = turns == block.turns ? study.whole_blocks() : study.with_spans(turns);
    const Part& part = parts.emplace_back(
        take_part(study, {study.trace(), opener, {sizes.left_out(waves)}}, block.with(turns), sizes.l2_share(), cache));
    whole.counts.add(part.stock.counts, weight);
    whole.dram.add(part.dram, weight);
  }
  if (sizes.l2_share() < 1) whole.dram = scaled_up(parts[0], whole.counts, study, cache);
  whole.by_block = std::move(parts[0].stock.by_block);
  whole.out_of_step = parts[0].out_of_step;
  return whole;
}

}  // namespace

WholeStock take_whole_stock(Study& study, const BlockNeeds& block, CacheState cache) {
  const Proof* proof = study.proof();
  if (proof == nullptr) {
    Part all = take_part(study, {study.trace(), study.whole_blocks(), {}}, block.with(block.turns), 1, cache);
    return {std::move(all.stock.counts), std::move(all.dram), std::move(all.stock.by_block), all.out_of_step};
  }
  const MiddlingSizes sizes(study, *proof, block);
  WholeStock whole;
  for (const auto& [waves, weight] : sizes.waves().weights()) {
    WholeStock part = take_waves(study, block, sizes, waves, cache);
    whole.counts.add(part.counts, weight);
    whole.dram.add(part.dram, weight);
    if (!whole.by_block.empty()) continue;
    whole.by_block = std::move(part.by_block);
    whole.out_of_step = part.out_of_step;
  }
  // A smaller L2 may have lost data that each turn uses again.
  const double arrays = static_cast<double>(proof->array_bytes) / sector_bytes;
  if (proof->revisits && sizes.l2_share() < 1 &&
      std::max(whole.dram.traffic.reads, whole.dram.traffic.writes) > most_refetched * arrays)
    throw NotShortened{};
  if (stays_in_l2(static_cast<double>(proof->array_bytes), study.gpu) && study.gpu.paths.global_in_l2)
    whole.dram.traffic.reads = std::min(whole.dram.traffic.reads, arrays);
  return whole;
}

}  // namespace warpcast
