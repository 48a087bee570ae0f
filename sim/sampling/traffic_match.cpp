#include "sim/sampling/traffic_match.hpp"

#include <cmath>

namespace warpcast {
namespace {

constexpr double good_dram_match = 0.01, most_dirtied_growth = 1.25;
// Where DRAM is idle for most of the time, it is enough that about as many requests hit.
constexpr double light_share = 0.35, light_dram_match = 0.03;
constexpr int most_l2_halvings = 6, most_l2_doublings = 3;

Fates sum_of(const PhasedFates& phases) {
  Fates sum;
  for (const Fates& phase : phases) sum.add(phase);
  return sum;
}

// What the versions miss and the launch does not, other SMs have read first.
Brought::Phase brought_between(const Fates& own, const Fates& wanted) {
  const auto share = [&](Fate fate) {
    if (own[fate] <= 0 || wanted[Fate::asked] <= 0) return 0.0F;
    return static_cast<float>(
        std::clamp(1 - wanted[fate] / wanted[Fate::asked] * own[Fate::asked] / own[fate], 0.0, 1.0));
  };
  return {share(Fate::fetched), share(Fate::crossed), share(Fate::waited)};
}

// What a forecast of the versions becomes with what is brought.
struct Match {
  DramTraffic traffic;
  BroughtShares brought;
  double readers = 1, brought_share = 0;
};

class TrafficMatcher {
 public:
  TrafficMatcher(ShortPlan& plan, std::span<const Stock> stocks, const Study& study, CacheState cache)
      : plan_(plan), whole_(plan.whole->dram), gpu_(study.gpu), cache_(cache) {
    for (std::size_t n = 0; n < stocks.size(); ++n)
      orders_.emplace_back(stocks[n], plan.gpu_for(plan.versions[n], gpu_), study.occupancy);
  }

  // Of sizes of L2 that will do, it takes about the nearest to the versions' own.
  void match() {
    const Needs& needs = plan_.whole->counts.needs;
    const double could_move = least_cycles(needs, gpu_) / dram_cycles(1, gpu_), moved = whole_.traffic.sum();
    good_ = moved < light_share * could_move ? light_dram_match * needs[Need::sectors]
                                             : good_dram_match * std::max(moved, could_move);
    consider(1);
    for (int halvings = 1; halvings <= most_l2_halvings; ++halvings) consider(std::exp2(-halvings));
    for (int doublings = 1; doublings <= most_l2_doublings; ++doublings) consider(std::exp2(doublings));
    for (const double step : {std::exp2(0.5), std::exp2(0.25), std::exp2(0.125)}) {
      const double share = plan_.l2_share;
      consider(share * step);
      consider(share / step);
    }
    // Only some of a line's readers come at one time.
    plan_.readers = std::sqrt(readers_);
  }

 private:
  void consider(double l2_share) {
    if (least_error_ <= good_ || l2_share * plan_.versions[0].share > 1 || (l2_share < 1 && !plan_.sizes.shortened()))
      return;
    const std::optional<DramForecast> own = forecast_with(l2_share);
    if (!own) return;
    Match match = plan_.sizes.sms == gpu_.sm.count ? Match{own->traffic} : with_brought(*own);
    const double error = match.traffic.distance_to(whole_.traffic);
    if (error > least_error_ - good_ / 4) return;
    least_error_ = error;
    plan_.l2_share = l2_share;
    plan_.brought = std::move(match.brought);
    readers_ = match.readers;
    plan_.brought_share = match.brought_share;
  }

  // Empty for an L2 that is too small for the lines that are being written.
  std::optional<DramForecast> forecast_with(double l2_share) {
    const std::vector<double> weights = plan_.weights();
    const Extent& blocks = plan_.sizes.blocks;
    DramForecast sum;
    for (std::size_t n = 0; n < orders_.size(); ++n) {
      const ShortVersion& version = plan_.versions[n];
      const DramForecast own = orders_[n].forecast(with_l2_share(plan_.gpu_for(version, gpu_), l2_share), cache_);
      if (n == 0) {
        const double dirtied = own.of_sites().writes / version.share * static_cast<double>(blocks.full) /
                               static_cast<double>(blocks.longer);
        if (l2_share == 1) dirtied_ = dirtied;
        if (dirtied > most_dirtied_growth * std::max(dirtied_, whole_.traffic.writes)) return std::nullopt;
      }
      sum.add(own, weights[n] / version.share);
    }
    return sum;
  }

  [[nodiscard]] Match with_brought(const DramForecast& own) const {
    Match match{own.traffic};
    double asked = 0, alone = 0;
    for (const auto& [site, phases] : own.reads) {
      const auto wanted = whole_.reads.find(site);
      if (wanted == whole_.reads.end()) continue;
      const Fates all = sum_of(phases);
      const Brought::Phase usual = brought_between(all, sum_of(wanted->second));
      Brought& brought = match.brought[site];
      brought.groups = groups_for(usual.home);
      brought.sectors_a_phase =
          static_cast<std::uint64_t>(all[Fate::asked] * plan_.versions[0].share / Brought::phase_count) + 1;
      for (std::size_t n = 0; n < phases.size(); ++n) {
        // A shorter version's phases are not the launch's.
        brought.phases[n] = plan_.sizes.shortened() ? usual : brought_between(phases[n], wanted->second[n]);
        match.traffic.reads -= brought.phases[n].home * phases[n][Fate::fetched];
      }
      asked += all[Fate::asked];
      alone += all[Fate::asked] * (1 - usual.home);
    }
    const double all = asked + own.of_sites().writes + 1;
    match.readers = all / (all - asked + alone);
    match.brought_share = (own.traffic.reads - match.traffic.reads) / (asked + 1);
    return match;
  }

  // After the first wave, neighbours seldom meet in one group, as they all do in a part. But with each block that reads
  // a line there, the launch has the more, the more of it they bring.
  [[nodiscard]] std::uint32_t groups_for(double brought) const {
    // So few blocks an SM end together with their group's, and the next ones come in a row.
    if (plan_.blocks_per_sm <= 2) return 1;
    const double sms = plan_.sizes.sms, of_groups = std::max(sms / gpu_.sm.count, 1.0 / gpu_.sm.groups);
    const double first_wave = std::min(
        1.0, static_cast<double>(gpu_.sm.count * plan_.blocks_per_sm) / static_cast<double>(plan_.grid.count()));
    const double meeting = first_wave + (1 - first_wave) * std::min(1.0, of_groups / (1.001 - brought));
    return static_cast<std::uint32_t>(std::max(1L, std::lround(sms / (1 + meeting * sms))));
  }

  ShortPlan& plan_;
  const DramForecast& whole_;
  const GpuModel& gpu_;
  const CacheState cache_;
  std::vector<LineOrder> orders_;
  double good_ = 0, least_error_ = HUGE_VAL, readers_ = 1;
  double dirtied_ = 0;  // with the versions' own L2
};

}  // namespace

void match_traffic(ShortPlan& plan, std::span<const Stock> stocks, const Study& study, CacheState cache) {
  TrafficMatcher(plan, stocks, study, cache).match();
}

}  // namespace warpcast
