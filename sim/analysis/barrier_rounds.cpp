#include "sim/analysis/barrier_rounds.hpp"

#include <algorithm>

#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_held_touches = 1 << 19;  // about 75 MB

bool only_arrives_somewhere(const Program& program) {
  return std::ranges::any_of(program.segments, [](const Segment& segment) {
    return !segment.instructions.empty() && segment.instructions.back().arrive_only &&
           !segment.instructions.back().of_cluster;
  });
}

std::uint32_t first_thread(std::size_t warp, LaneMask lanes) {
  return static_cast<std::uint32_t>(warp) * warp_size + lowest_of(lanes);
}

}  // namespace

BarrierRounds::BarrierRounds(const LaunchInfo& launch, BarrierRules rules, SharedRaces& races, std::uint64_t block)
    : launch_(launch), rules_(rules), races_(races), block_(block), warps_(launch.warps_per_block()) {
  for (Warp& warp : warps_) {
    const std::uint64_t left = launch.block.count() - expected_.size() * warp_size;
    warp.alive = expected_.emplace_back(lane_run(0, static_cast<unsigned>(std::min<std::uint64_t>(left, warp_size))));
  }
}

void BarrierRounds::report(const SkippedBarrier& barrier) {
  if (!skipped_) skipped_ = barrier;
}

// While some lanes wait at a barrier, what the others do still comes before it.
void BarrierRounds::resume(Warp& warp, LaneMask lanes) {
  if (const std::optional<Arrival> arrival = warp.open.arrival; arrival && (lanes & arrival->lanes) != 0) {
    const auto number = static_cast<std::size_t>(&warp - warps_.data());
    if (const LaneMask absent = warp.alive & ~arrival->lanes; absent != 0) {
      warp.missed = {arrival->line, {}, block_, first_thread(number, arrival->lanes), first_thread(number, absent)};
      if (!warp.open.sites.empty()) warp.missed->before = warp.open.sites.back().first;
    }
    warp.alive &= arrival->lanes;
    warp.closed.push_back(std::exchange(warp.open, {}));
  }
  if (warp.missed && (lanes & ~warp.alive) != 0) report(*warp.missed);
}

void BarrierRounds::meet_barrier(Warp& warp, const Access& access, const Instruction& instruction, SegmentId segment) {
  resume(warp, access.active);
  const bool whole =
      !instruction.of_cluster && !instruction.arrive_only &&
      (access.stride == 0 || (static_cast<std::uint64_t>(access.stride) >= launch_.block.count() && !splits_barriers_));
  if (!whole) {
    warp.open.shared.release();
    if (!instruction.arrive_only) warp.open.shared.acquire();
  } else if (warp.open.arrival) {
    // The executor gives the lanes of the first group only.
    if (warp.open.arrival->segment == segment || !rules_.aligned)
      warp.open.arrival->lanes |= access.active != 0 ? access.active : warp.alive;
  } else if (access.active != 0) {
    warp.open.arrival = {segment, instruction.line, access.active};
  }
}

void BarrierRounds::meet_access(Warp& warp, const Access& access, const Instruction& instruction, const Site& site,
                                const std::uint32_t* words) {
  resume(warp, access.active);
  SharedUse& shared = warp.open.shared;
  const bool signals = (access.flags & Access::signals) != 0, waits = (access.flags & Access::waits) != 0;
  if (site.space == Space::shared && !signals && !waits && access.run == 0 && access.ranks == 0 &&
      instruction.queue == Queue::copies && access.form != Access::Form::texels) {
    shared.add(access, instruction, site.op, words);
    ++held_touches_;
  }
  if (signals || site.op == Op::atomic) shared.release();
  if (waits || (site.op == Op::atomic && !instruction.writes.empty())) shared.acquire();
  auto& sites = warp.open.sites;
  const auto known =
      std::find_if(sites.rbegin(), sites.rend(), [&](const auto& one) { return one.first == access.site; });
  (known != sites.rend() ? *known : sites.emplace_back(access.site, 0)).second |= access.active;
}

void BarrierRounds::follow_warp(const Program& program, Warp& warp, const WarpTrace& trace) {
  std::size_t at = 0;
  for (const SegmentId segment : trace.segments) {
    for (const Instruction& instruction : program.segments[segment].instructions) {
      if (instruction.unit == Unit::fence) {
        if (warp.open.arrival && warp.open.arrival->lanes == warp.alive) resume(warp, warp.alive);
        warp.open.shared.fenced = true;
      }
      if (instruction.unit == Unit::barrier && at < trace.accesses.size())
        meet_barrier(warp, trace.accesses[at++], instruction, segment);
      for (bool more = instruction.unit == Unit::memory; more && at < trace.accesses.size(); ++at) {
        const Access& access = trace.accesses[at];
        more = (access.flags & Access::continued) != 0;
        if (access.active != 0 && access.site < program.sites.size()) {
          meet_access(warp, access, instruction, program.sites[access.site], trace.words.data());
        } else if ((access.flags & Access::waits) != 0) {
          if (warp.open.arrival) resume(warp, warp.open.arrival->lanes);
          warp.open.shared.acquire();
        }
      }
    }
  }
  if (!trace.finished || std::exchange(warp.finished, true)) return;
  if (warp.open.arrival) resume(warp, warp.open.arrival->lanes);
  warp.closed.push_back(std::exchange(warp.open, {}));
}

// A thread that ends early counts as having arrived. One that goes on to what the others do after the barrier does not.
void BarrierRounds::check_arrivals(const std::vector<Stretch>& round) {
  for (const Stretch& stretch : round)
    for (const auto& site : stretch.sites)
      if (const auto found = reached_without_.find(site.first); found != reached_without_.end()) report(found->second);
  const auto first = std::ranges::find_if(round, [](const Stretch& stretch) { return stretch.arrival.has_value(); });
  if (first == round.end()) return;
  const Arrival model = first->arrival.value_or(Arrival{});
  SkippedBarrier barrier{model.line, {}, block_, first_thread(first - round.begin(), model.lanes)};
  if (!first->sites.empty()) barrier.before = first->sites.back().first;
  std::set<SiteId> of_waiting;
  std::map<SiteId, SkippedBarrier> of_absent;
  for (std::size_t warp = 0; warp < round.size(); ++warp) {
    const Arrival own = round[warp].arrival.value_or(Arrival{model.segment, model.line});
    const bool elsewhere = own.segment != model.segment && (own.line == no_line || own.line != model.line);
    const LaneMask absent = std::exchange(expected_[warp], expected_[warp] & own.lanes) & ~own.lanes;
    given_up_ = given_up_ || (elsewhere && !rules_.operands_known);
    if (elsewhere && rules_.aligned)
      report({barrier.line, barrier.before, block_, barrier.waiting, first_thread(warp, own.lanes), true});
    if (absent != 0) barrier.absent = first_thread(warp, absent);
    if (absent != 0 && rules_.all_come) report(barrier);
    for (const auto& [site, lanes] : round[warp].sites) {
      if ((lanes & own.lanes) != 0) of_waiting.insert(site);
      if ((lanes & absent) != 0) of_absent.try_emplace(site, barrier);
    }
  }
  for (const auto& entry : of_absent)
    if (!of_waiting.contains(entry.first) && !given_up_) reached_without_.insert(entry);
}

void BarrierRounds::end_round() {
  std::vector<Stretch> round(warps_.size());
  for (std::size_t n = 0; n < warps_.size(); ++n) {
    if (warps_[n].closed.empty()) continue;
    round[n] = std::move(warps_[n].closed.front());
    warps_[n].closed.pop_front();
  }
  check_arrivals(round);
  std::vector<SharedUse> uses;
  for (Stretch& stretch : round) {
    held_touches_ -= stretch.shared.touches.size();
    uses.push_back(std::move(stretch.shared));
  }
  if (!given_up_) races_.check(block_, uses);
}

void BarrierRounds::follow(const Program& program, const std::vector<WarpTrace>& warps) {
  given_up_ = given_up_ || held_touches_ > most_held_touches;
  if (given_up_) return;
  if (!splits_barriers_) splits_barriers_ = only_arrives_somewhere(program);
  for (std::size_t n = 0; n < warps_.size(); ++n) follow_warp(program, warps_[n], warps[n]);
  const auto has_closed = [](const Warp& warp) { return !warp.closed.empty(); };
  while (!given_up_ && std::ranges::any_of(warps_, has_closed) &&
         std::ranges::all_of(warps_, [&](const Warp& warp) { return has_closed(warp) || warp.finished; }))
    end_round();
}

}  // namespace warpcast
