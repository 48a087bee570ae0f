#include "sim/run/short_launch.hpp"

#include <cmath>
#include <limits>
#include <set>
#include <thread>

#include "sim/core/weighing.hpp"
#include "sim/run/machine.hpp"
#include "sim/sampling/gpu_part.hpp"
#include "sim/sampling/reconcile.hpp"
#include "sim/sampling/trust.hpp"
#include "sim/schedule/clock.hpp"
#include "traces/support/error.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

constexpr double more_effort = 3, most_slowing = 1.1;
// A launch that the host times whole within this long is not left to a part that may be a tenth off, as one may to
// which other SMs bring this share of its reads.
constexpr double affordable_seconds = 3, much_shared = 0.07;
// A slice is crowded with this many times the work, if that may keep it busy for this much of the launch.
constexpr double most_crowding = 1.15, most_crowded_load = 0.7;

// Tensor work is a smaller part of a short version, which must still run at the whole launch's clock.
GpuModel at_clock_of(KernelTrace& trace, GpuModel gpu) {
  gpu.sm.tensor_clock_share = 1 / clock_stretch(trace, gpu);
  gpu.power.tensor_onset = std::numeric_limits<double>::epsilon();
  return gpu;
}

class Versions {
 public:
  Versions(Study& study, Shortener& shortener, const ShortPlan& plan, CacheState cache)
      : study_(study), shortener_(shortener), plan_(plan), cache_(cache), timed_(plan.versions.size()) {}

  // Empty if one of them cannot run, or they ran different code.
  std::optional<Totals> time() try {
    shortener_.prepare(timed_blocks());
    AbridgedTrace longest = trace_of(plan_.versions[0]);
    const GpuModel gpu = at_clock_of(plan_.in_order ? longest : study_.trace(), study_.gpu);
    parallel_for(timed_.size(), study_.trace().concurrent() ? study_.threads() : 1,
                 [&](std::size_t n) { time_version(n, gpu); });
    for (const Totals& own : timed_) {
      if (own.sites.size() != timed_[0].sites.size() || own.lines.size() != timed_[0].lines.size()) return std::nullopt;
    }
    even_out_ends();
    Totals totals = extrapolated();
    totals.flows[Flow::tensor_at_peak] *= gpu.sm.tensor_clock_share / study_.gpu.sm.tensor_clock_share;
    totals.sampled = true;
    totals.launch = study_.trace().info();
    return totals;
  } catch (const InputError&) {
    // Blocks wait for turns or for other blocks that were left out.
    return std::nullopt;
  } catch (const NotShortened&) {
    return std::nullopt;
  }

  // A start only adds to a version's time. So a launch that comes out slower for its work was taken from versions that
  // were still changing, as when only the longer one overflows L2. While DRAM has little to do, it is the blocks'
  // falling out of step, which the launch does too.
  [[nodiscard]] bool keep_pace(const Totals& whole) const {
    const auto pace = [](const Totals& own) {
      return (own.busy[Busy::elapsed] - own.busy[Busy::overhead]) / own.flows[Flow::machine_instructions];
    };
    return loads_dram_lightly(whole) || pace(whole) <= most_slowing * pace(timed_[0]);
  }

  // Whether a slice of the whole GPU might hold the launch up, as one of a part does not.
  [[nodiscard]] bool hide_a_crowded_slice() const { return crowded_; }

 private:
  [[nodiscard]] Totals weighed(const std::vector<double>& weights) const {
    std::vector<Weighed> parts;
    for (const double weight : weights) parts.push_back({&timed_[parts.size()], weight});
    return blend(parts);
  }

  // How far the last SM ends behind the others is mostly chance, which the difference would multiply.
  void even_out_ends() {
    constexpr double most_unevenness = 0.02;
    const Extent& blocks = plan_.sizes.blocks;
    if (!blocks.shortened() || std::abs(plan_.reach_of_ends / blocks.reach() - 1) > most_unevenness) return;
    const Amounts<Busy>& longer = timed_[0].busy;
    Amounts<Busy>& shorter = timed_[1].busy;
    shorter[Busy::elapsed] = shorter[Busy::until_mean_idle] + longer[Busy::elapsed] - longer[Busy::until_mean_idle];
  }

  // An SM's time goes by whole waves, and not as the counts do.
  [[nodiscard]] Totals extrapolated() const {
    Totals totals = weighed(plan_.weights());
    const auto running = [](const Totals& own) { return own.busy[Busy::elapsed] - own.busy[Busy::overhead]; };
    const double reach = plan_.reach_of_ends, growth = running(weighed(plan_.weights(reach, 0))) / running(timed_[0]);
    const Totals by_time = weighed(plan_.weights(reach, growth));
    const Amounts<Busy> by_counts = std::exchange(totals.busy, by_time.busy);
    for (const Busy unit : {Busy::dram, Busy::l2, Busy::atomic}) totals.busy[unit] = by_counts[unit];
    totals.busy[Busy::elapsed] = std::max(totals.busy[Busy::elapsed], totals.busy[Busy::l2]);
    return totals;
  }

  AbridgedTrace trace_of(const ShortVersion& version) {
    return {study_.trace(), shortener_.keeping(version.turns), version.blocks};
  }

  std::vector<std::uint64_t> timed_blocks() {
    std::set<std::uint64_t> blocks;
    for (const ShortVersion& version : plan_.versions) {
      const AbridgedTrace trace = trace_of(version);
      for (std::uint64_t place = 0; place < trace.info().grid.count(); ++place) blocks.insert(trace.original(place));
    }
    return {blocks.begin(), blocks.end()};
  }

  void time_version(std::size_t n, const GpuModel& clocked) {
    const ShortVersion& version = plan_.versions[n];
    const GpuModel gpu = with_l2_share(plan_.gpu_for(version, clocked), plan_.l2_share);
    AbridgedTrace trace = trace_of(version);
    const BlockPlan blocks({0, trace.info().grid.count()}, gpu.sm.count);
    SimulationOptions options{.threads = std::max(1U, study_.threads() / static_cast<unsigned>(timed_.size()))};
    if (std::this_thread::get_id() == caller_ && study_.options.progress)
      options.progress = [this](double /*part*/) { study_.options.progress(1); };
    Machine machine(gpu, {}, nullptr, {version.share, plan_.brought});
    if (cache_ == CacheState::dirty) machine.fill_l2_with_writes();
    if (cache_ == CacheState::warm) machine.launch(trace, study_.occupancy, blocks, options);
    Totals& totals = timed_[n] = machine.launch(trace, study_.occupancy, blocks, options);
    for (SiteTotals& site : totals.sites) site.example_block = trace.original(site.example_block);
    scale_up(totals, 1 / version.share);
    if (n != 0) return;
    // A line that all blocks ask for has one home, however many slices there are.
    const double busiest = cycles_of(machine.memory().l2().busiest_port());
    const double in_whole = busiest * (1 + machine.memory().l2().hottest_share() * (clocked.l2.slices - gpu.l2.slices));
    crowded_ = in_whole > std::max(most_crowding * busiest, most_crowded_load * cycles_of(machine.now()));
  }

  Study& study_;
  Shortener& shortener_;
  const ShortPlan& plan_;
  const CacheState cache_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::vector<Totals> timed_;
  bool crowded_ = false;
};

// A stream's first waves keep in step, and so run faster than the rest. Gangs serve it where its blocks are alike and
// L2 holds none of its data, unless they take seconds.
bool suits_gangs_better(Study& study, const WholeStock& whole, CacheState cache) {
  constexpr double most_seconds = 4;
  return dram_cycles(whole.dram.traffic.sum(), study.gpu) >= least_cycles(whole.counts.needs, study.gpu) &&
         cache != CacheState::warm && study.proof() != nullptr && HostTime(whole.counts.needs).whole() < most_seconds;
}

// The longer a launch, the more its versions' chance is multiplied. A proof leaves time to make them longer.
double usual_effort(Study& study, const WholeStock& whole) {
  constexpr double long_seconds = 8;
  return study.proof() != nullptr && HostTime(whole.counts.needs).whole() > long_seconds ? 2 : 1;
}

enum class Setback : std::uint8_t { too_small, too_short, hopeless, only_whole };

std::variant<ShortOutcome, Setback> try_sizes(Study& study, const BlockNeeds& block, const ShortSizes& sizes,
                                              const std::shared_ptr<const WholeStock>& stock, CacheState cache) {
  const WholeStock& whole = *stock;
  Shortener shortener(study, sizes.turns, block.proved);
  std::optional<ShortPlan> plan = plan_short_versions(study, shortener, sizes, stock, cache);
  if (!plan) return Setback::too_short;
  Versions versions(study, shortener, *plan, cache);
  std::optional<Totals> totals = versions.time();
  if (totals && spills_to_dram(*totals, whole) && std::exchange(plan->l2_share, 1) != 1) totals = versions.time();
  if (!totals || totals->sites.size() != whole.counts.sites.size()) return Setback::hopeless;
  if (versions.hide_a_crowded_slice() || hangs_on_neighbours(*totals, whole, plan->brought)) return Setback::too_small;
  if (plan->brought_share > much_shared && hangs_on_other_sms(*totals, plan->brought_share) &&
      HostTime(whole.counts.needs).whole() < affordable_seconds)
    return Setback::only_whole;
  if (hangs_on_drift(*totals, whole)) return Setback::only_whole;
  if (!versions.keep_pace(*totals)) return Setback::too_short;
  const double timed = totals->busy[Busy::elapsed];
  if (!reconcile(*totals, whole, *study.trace().program(), study.gpu)) return Setback::too_short;
  plan->time_correction = totals->busy[Busy::elapsed] / timed;
  return ShortOutcome{std::move(*totals), std::move(*plan)};
}

// The same on half of the GPU, where that tells more and is quick.
ShortOutcome improved(Study& study, const BlockNeeds& block, ShortOutcome outcome, CacheState cache) {
  constexpr double most_seconds = 0.8;
  if (!hangs_on_other_sms(outcome.totals, outcome.plan.brought_share)) return outcome;
  ShortSizes sizes = outcome.plan.sizes;
  const std::uint32_t sms = sms_of_part(study.gpu.sm.count / 2 - 1, study.gpu);
  sizes.seconds *= static_cast<double>(sms) / std::exchange(sizes.sms, sms);
  if (sizes.seconds > most_seconds || sms <= outcome.plan.sizes.sms) return outcome;
  std::variant<ShortOutcome, Setback> larger = try_sizes(study, block, sizes, outcome.plan.whole, cache);
  auto* done = std::get_if<ShortOutcome>(&larger);
  return std::move(done != nullptr ? *done : outcome);
}

}  // namespace

std::variant<ShortOutcome, Otherwise> time_short_versions(Study& study, const BlockNeeds& block, CacheState cache) {
  InOrder* const in_order = study.in_order();
  std::optional<ShortSizes> sizes = choose_sizes(study, block, 1, nullptr);
  if (!sizes) return Otherwise::any_way;
  if (in_order != nullptr) in_order->keep_first(sizes->blocks.longer);
  const auto whole = std::make_shared<const WholeStock>(take_whole_stock(study, block, cache));
  const bool keeps_all = in_order == nullptr && hangs_on_partial_sectors(*whole);
  const double usual = usual_effort(study, *whole);
  double effort = keeps_all ? HUGE_VAL : usual;
  for (sizes = choose_sizes(study, block, effort, whole.get()); sizes;) {
    if (sizes->sms == study.gpu.sm.count && suits_gangs_better(study, *whole, cache)) break;
    std::variant<ShortOutcome, Setback> outcome = try_sizes(study, block, *sizes, whole, cache);
    if (auto* done = std::get_if<ShortOutcome>(&outcome)) return improved(study, block, std::move(*done), cache);
    const Setback setback = std::get<Setback>(outcome);
    if (setback == Setback::only_whole) return Otherwise::whole;
    if (setback == Setback::hopeless || in_order != nullptr || keeps_all) break;
    const ShortSizes tried = *sizes;
    if (setback == Setback::too_short && effort < more_effort) {
      sizes = choose_sizes_on(study, block, effort = more_effort, tried.sms);
      if (sizes && sizes->versions() != tried.versions()) continue;
    }
    if (tried.sms == study.gpu.sm.count) break;
    effort = usual;
    sizes = choose_sizes_on(study, block, effort,
                            setback == Setback::too_small ? study.gpu.sm.count : sms_of_part(3 * tried.sms, study.gpu));
  }
  return Otherwise::any_way;
}

std::optional<Totals> follow_plan(Study& study, ShortPlan plan, CacheState cache) {
  if (plan.grid != study.trace().info().grid || plan.blocks_per_sm != study.occupancy.blocks_per_sm) {
    if (plan.in_order) return std::nullopt;
    plan = refitted(std::move(plan), study);
  }
  if (plan.proved_turns && !study.prove_turns()) return std::nullopt;
  Shortener shortener(study, plan.sizes.turns, plan.proved_turns);
  std::optional<Totals> totals = Versions(study, shortener, plan, cache).time();
  if (totals) totals->busy[Busy::elapsed] *= plan.time_correction;
  return totals;
}

}  // namespace warpcast
