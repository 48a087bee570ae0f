#include "sim/sampling/short_plan.hpp"

#include <cmath>
#include <queue>

#include "sim/sampling/gpu_part.hpp"
#include "sim/sampling/traffic_match.hpp"

namespace warpcast {
namespace {

// How far the versions' sum may be from the launch's: what L1 lets through is only roughly known.
constexpr double most_count_error = 0.02, most_line_error = 0.04, most_hot_error = 0.1;
// A block stands out with so many times the needs of any that is kept, unless it is over in a small part of the launch.
constexpr double standing_out = 1.25, small_part = 0.02;
// A warp that is alone takes about so many cycles for an instruction, and for a request.
constexpr double lone_instruction = 10, lone_request = 500;
constexpr double lines_kept_of_a_version = 20e3, costly_seconds = 1, much_brought = 0.08, clearly_less = 0.6;

// Says which blocks each version has.
class BlockChooser {
 public:
  BlockChooser(ShortPlan& plan, Study& study)
      : plan_(plan),
        study_(study),
        all_(std::span(plan.whole->by_block).first(std::min<std::size_t>(plan.whole->by_block.size(), study.grid()))),
        tail_(plan.in_order ? 0 : std::min(study.wave(), plan.sizes.blocks.shorter) / 8) {}

  // Returns whether those that are picked are a fair sample.
  bool choose() {
    plan_.grid = study_.trace().info().grid;
    plan_.blocks_per_sm = study_.occupancy.blocks_per_sm;
    plan_.reach_of_ends = plan_.sizes.blocks.shortened() ? reach_of_ends() : 1;
    plan_.versions.clear();
    const std::uint32_t width = plan_.grid.x != plan_.grid.count() ? plan_.grid.x : 0;
    bool fair = true;
    for (const auto& [count, turns] : plan_.sizes.versions()) {
      const std::uint64_t blocks = count;
      ShortVersion& version =
          plan_.versions.emplace_back(ShortVersion{{{blocks - tail_, study_.grid() - tail_}}, turns});
      if (plan_.sizes.sms == study_.gpu.sm.count) continue;
      PickedBlocks picked = pick_blocks({blocks, plan_.sizes.sms, plan_.blocks_per_sm, width, plan_.tall}, study_.gpu,
                                        [&](std::uint64_t place) -> const Needs& { return needs_at(place, blocks); });
      fair &= picked.unfairness <= most_count_error;
      version.share = static_cast<double>(picked.places.size()) / static_cast<double>(blocks);
      version.blocks.picked = std::move(picked.places);
    }
    return fair;
  }

  [[nodiscard]] bool lacks_an_outlier() const {
    const std::vector<std::uint64_t>& picked = plan_.versions[0].blocks.picked;
    const std::uint64_t blocks = plan_.sizes.blocks.longer, kept = picked.empty() ? blocks : picked.size();
    const double warps = study_.trace().info().warps_per_block();
    const double cycles = least_cycles(plan_.whole->counts.needs, study_.gpu);
    for (const Need need : {Need::instructions, Need::passes, Need::lines, Need::atomics}) {
      double least = HUGE_VAL, most = 0;
      for (std::uint64_t n = 0; n < kept; ++n) {
        const double own = needs_at(picked.empty() ? n : picked[n], blocks)[need];
        least = std::min(least, own);
        most = std::max(most, own);
      }
      for (const Needs& own : all_) {
        // Atomics that fall on fewer lines wait for each other.
        if (need == Need::atomics && standing_out * own[need] < least) return true;
        const double alone = (lone_instruction * own[Need::instructions] + lone_request * own[Need::requests]) / warps +
                             own[Need::passes];
        if (own[need] > standing_out * most && alone > small_part * cycles) return true;
      }
    }
    return false;
  }

 private:
  // In a version of so many blocks. Those that a proved launch's stock lacks are like its middle one.
  [[nodiscard]] const Needs& needs_at(std::uint64_t place, std::uint64_t blocks) const {
    if (place >= blocks - tail_) return all_[all_.size() - (blocks - place)];
    return all_[place < all_.size() - tail_ ? place : all_.size() / 2];
  }

  [[nodiscard]] double end_of(std::uint64_t blocks) const {
    std::priority_queue ends(std::greater<>{}, std::vector<double>(study_.wave()));
    double last = 0;
    for (std::uint64_t place = 0; place < blocks; ++place) {
      const double end = ends.top() + least_cycles(needs_at(place, blocks), study_.gpu);
      ends.pop();
      ends.push(end);
      last = std::max(last, end);
    }
    return last;
  }

  // Blocks that share an SM make up for each other.
  [[nodiscard]] double reach_of_ends() const {
    const Extent& blocks = plan_.sizes.blocks;
    if (all_.size() != blocks.full || study_.occupancy.blocks_per_sm > 2) return blocks.reach();
    const double shorter = end_of(blocks.shorter), longer = end_of(blocks.longer);
    return longer > shorter ? (end_of(blocks.full) - shorter) / (longer - shorter) : blocks.reach();
  }

  ShortPlan& plan_;
  Study& study_;
  const std::span<const Needs> all_;
  const std::uint64_t tail_;  // of the blocks that are kept, those from the end of the grid
};

std::vector<Stock> stocks_of(const ShortPlan& plan, Study& study, Shortener& shortener) {
  const auto &blocks = plan.sizes.blocks, &turns = plan.sizes.turns;
  const double share =
      plan.versions[0].share * static_cast<double>(blocks.longer) / static_cast<double>(blocks.full) *
      (turns.shortened() ? static_cast<double>(turns.longer + 2) / static_cast<double>(turns.full) : 1);
  const Sieve sieve = sieve_for(share * plan.whole->counts.needs[Need::lines], lines_kept_of_a_version,
                                with_l2_share(study.gpu, std::min(1.0 / 16, plan.versions[0].share / 2)));
  std::vector<Stock> stocks;
  for (const ShortVersion& version : plan.versions) {
    AbridgedTrace trace(study.trace(), shortener.keeping(version.turns), version.blocks);
    const std::optional<Census> census = study.census_of(trace);
    stocks.push_back(take_stock(
        {trace, census ? &*census : nullptr, study.gpu, study.occupancy, sieve, study.options, trace.opener()}));
  }
  return stocks;
}

StockCounts summed(const ShortPlan& plan, std::span<const Stock> stocks) {
  StockCounts sum;
  const std::vector<double> weights = plan.weights();
  for (std::size_t n = 0; n < stocks.size(); ++n) sum.add(stocks[n].counts, weights[n] / plan.versions[n].share);
  return sum;
}

// Loops of other lengths keep a rounded share of their turns, so it is the instructions that say how many are left.
void count_further_turns(ShortPlan& plan, std::span<const Stock> stocks) {
  const auto instructions_with = [&](double further) {
    plan.further_turns = further;
    return summed(plan, stocks).needs[Need::instructions];
  };
  const double none = instructions_with(0), each = instructions_with(1) - none;
  plan.further_turns = each > 0 ? (plan.whole->counts.needs[Need::instructions] - none) / each : 0;
}

bool adds_up(const ShortPlan& plan, std::span<const Stock> stocks, const GpuModel& gpu) {
  const StockCounts& whole = plan.whole->counts;
  const StockCounts sum = summed(plan, stocks);
  const auto ran = [](double runs) { return runs > 0; };
  for (const Stock& own : stocks)
    if (own.counts.sites.size() != whole.sites.size() ||
        !std::ranges::equal(own.counts.segment_runs, whole.segment_runs, {}, ran, ran))
      return false;
  for (const Need need :
       {Need::instructions, Need::requests, Need::passes, Need::lines, Need::sectors, Need::atomics}) {
    const double error = need == Need::lines || need == Need::sectors ? most_line_error : most_count_error;
    const double scale =
        std::max(whole.needs[need], need == Need::atomics ? 0 : small_part * whole.needs[Need::requests]);
    if (std::abs(sum.needs[need] - whole.needs[need]) > error * scale) return false;
  }
  const double hot = std::max(sum.hottest, whole.hottest);
  return plan.sizes.sms != gpu.sm.count || std::abs(sum.hottest - whole.hottest) <= most_hot_error * hot ||
         hot * gpu.l2.same_address_interval <= small_part * least_cycles(whole.needs, gpu);
}

std::optional<ShortPlan> completed(ShortPlan plan, Study& study, Shortener& shortener, CacheState cache) {
  BlockChooser chooser(plan, study);
  if (!chooser.choose() || chooser.lacks_an_outlier()) return std::nullopt;
  const std::vector<Stock> stocks = stocks_of(plan, study, shortener);
  if (plan.sizes.turns.shortened()) count_further_turns(plan, stocks);
  if (!adds_up(plan, stocks, study.gpu)) return std::nullopt;
  match_traffic(plan, stocks, study, cache);
  return plan;
}

}  // namespace

std::optional<ShortPlan> plan_short_versions(Study& study, Shortener& shortener, const ShortSizes& sizes,
                                             const std::shared_ptr<const WholeStock>& whole, CacheState cache) {
  ShortPlan plan{
      .sizes = sizes, .proved_turns = shortener.is_proved(), .in_order = study.in_order() != nullptr, .whole = whole};
  plan.costly = sizes.seconds + (study.proof() != nullptr ? 0 : stock_share * HostTime(whole->counts.needs).whole()) >
                costly_seconds;
  std::optional<ShortPlan> wide = completed(plan, study, shortener, cache);
  if (!wide || wide->brought_share < much_brought || wide->grid.y == 1 || study.grid() < 2 * study.wave()) return wide;
  // The blocks above and below may be those that share the data.
  plan.tall = true;
  std::optional<ShortPlan> tall = completed(plan, study, shortener, cache);
  return tall && tall->brought_share < clearly_less * wide->brought_share ? tall : wide;
}

ShortPlan refitted(ShortPlan plan, Study& study) {
  plan.sizes.blocks = blocks_like(plan.sizes.blocks, study);
  BlockChooser(plan, study).choose();
  return plan;
}

GpuModel ShortPlan::gpu_for(const ShortVersion& version, const GpuModel& gpu) const {
  return part_of(gpu, sizes.sms, version.share, std::min(1.0, version.share * readers));
}

// A difference of two differences would be mostly chance, so the turns are taken to grow as the first version does.
std::vector<double> ShortPlan::weights(double reach, double growth) const {
  std::vector<double> all = {reach};
  if (sizes.blocks.shortened()) all.push_back(1 - reach);
  if (!sizes.turns.shortened()) return all;
  all[0] += growth * further_turns;
  all.push_back(-growth * further_turns);
  return all;
}

}  // namespace warpcast
