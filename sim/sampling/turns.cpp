#include "sim/sampling/turns.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "sim/core/hashing.hpp"

namespace warpcast {
namespace {

constexpr std::size_t fewest_turns = 6;
// A warp's first and last turns may differ from the rest where another's do not.
constexpr std::size_t most_odd_turns = 2;

}  // namespace

Turns::Turns(const HeldBlock& block, const Program& program) : block_(block), warps_(block.front().size()) {
  for (std::size_t warp = 0; warp < warps_.size(); ++warp) {
    list_events(warp, program);
    find_loops(warps_[warp]);
  }
  match_meeting_loops();
}

void Turns::list_events(std::size_t warp, const Program& program) {
  std::unordered_map<SegmentId, std::vector<Unit>> traced;
  Event sum;
  for (const std::vector<WarpTrace>& chunk : block_) {
    auto access = chunk[warp].accesses.begin();
    for (const SegmentId segment : chunk[warp].segments) {
      const auto [units, fresh] = traced.try_emplace(segment);
      for (std::size_t i = 0; fresh && i < program.segments.at(segment).instructions.size(); ++i)
        if (const Unit unit = program.segments[segment].instructions[i].unit;
            unit == Unit::memory || unit == Unit::barrier)
          units->second.push_back(unit);
      std::uint64_t& hash = warps_[warp].events.emplace_back(sum).hash = segment;
      for (const Unit unit : units->second) {
        sum.barriers += unit == Unit::barrier ? 1 : 0;
        for (bool more = true; more && access != chunk[warp].accesses.end(); ++access, ++sum.accesses) {
          hash = mixed(hash, std::uint64_t{access->active} << 8 | access->flags);
          sum.signals += (access->flags & Access::signals) != 0 ? 1 : 0;
          sum.waits += (access->flags & Access::waits) != 0 ? 1 : 0;
          more = unit == Unit::memory && (access->flags & Access::continued) != 0;
        }
      }
    }
  }
  warps_[warp].events.push_back(sum);
}

// An outer loop's head comes first, so inner loops are found only where it has too few turns.
void Turns::find_loops(Warp& warp) {
  const std::vector<Event>& events = warp.events;
  const std::size_t count = events.size() - 1;
  std::vector<std::size_t> periods(count);
  std::unordered_map<std::uint64_t, std::size_t> later;
  for (std::size_t at = count; at-- > 0;)
    if (const std::size_t next = std::exchange(later[events[at].hash], at); next != 0) periods[at] = next - at;
  std::unordered_map<std::size_t, std::size_t> tried_until;  // by period
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t period = periods[at];
    if (period == 0 || at < tried_until[period]) continue;
    std::size_t end = at;
    while (end + period < count && events[end].hash == events[end + period].hash) ++end;
    tried_until[period] = end;
    const std::size_t turns = (end - at) / period + 1;
    if (turns < fewest_turns) continue;
    const Event &from = events[at], &to = events[at + period];
    warp.loops.push_back(
        {at, period, turns, from.barriers != to.barriers || from.signals != to.signals || from.waits != to.waits});
    at += turns * period - 1;
  }
}

// Warps that meet must all leave out the same number of turns.
void Turns::match_meeting_loops() {
  std::vector<std::vector<Loop*>> matched;
  bool agree = true;
  for (Warp& warp : warps_) {
    std::vector<Loop*> own;
    for (Loop& loop : warp.loops)
      if (loop.meets) own.push_back(&loop);
    if (own.empty()) continue;
    agree = agree && (matched.empty() || matched[0].size() == own.size());
    matched.push_back(std::move(own));
  }
  for (std::size_t n = 0; agree && !matched.empty() && n < matched[0].size(); ++n) {
    const auto [fewest, most] = std::ranges::minmax(matched, {}, [n](const auto& own) { return own[n]->turns; });
    const std::size_t turns = fewest[n]->turns;
    agree = most[n]->turns <= turns + most_odd_turns;
    for (const std::vector<Loop*>& own : matched) own[n]->turns = turns;
  }
  if (agree) return;
  for (Warp& warp : warps_) std::erase_if(warp.loops, [](const Loop& loop) { return loop.meets; });
}

std::uint64_t Turns::longest() const {
  std::uint64_t most = 0;
  for (const Warp& warp : warps_)
    for (const Loop& loop : warp.loops) most = std::max<std::uint64_t>(most, loop.turns);
  return most;
}

HeldBlock Turns::shortened(std::uint64_t kept, std::uint64_t of) const {
  std::vector<std::vector<Cut>> cuts(warps_.size());
  for (std::size_t warp = 0; warp < warps_.size(); ++warp)
    for (const Loop& loop : warps_[warp].loops)
      cuts[warp].push_back({loop.first + (loop.turns * kept + of - 1) / of * loop.period,
                            loop.first + loop.turns * loop.period, loop.meets});
  HeldBlock result(block_.size(), std::vector<WarpTrace>(warps_.size()));
  for (std::size_t warp = 0; warp < warps_.size(); ++warp) copy_warp(warp, cuts, result);
  const auto is_empty = [](const std::vector<WarpTrace>& chunk) {
    return std::ranges::all_of(chunk, [](const WarpTrace& warp) { return warp.segments.empty(); });
  };
  result.erase(std::remove_if(result.begin(), result.end() - 1, is_empty), result.end() - 1);
  return result;
}

void Turns::copy_warp(std::size_t warp, const std::vector<std::vector<Cut>>& cuts, HeldBlock& into) const {
  const std::vector<Event>& events = warps_[warp].events;
  auto cut = cuts[warp].begin();
  std::size_t at = 0, meetings_passed = 0;
  for (std::size_t chunk = 0; chunk < block_.size(); ++chunk) {
    const WarpTrace& from = block_[chunk][warp];
    WarpTrace& to = into[chunk][warp];
    const Event& start = events[at];
    for (const SegmentId segment : from.segments) {
      for (; cut != cuts[warp].end() && at >= cut->end; ++cut) meetings_passed += cut->meets ? 1 : 0;
      const Event &before = events[at], &after = events[at + 1];
      if (const bool left_out = cut != cuts[warp].end() && at >= cut->first; ++at, left_out) continue;
      to.segments.push_back(segment);
      to.accesses.insert(to.accesses.end(), from.accesses.begin() + (before.accesses - start.accesses),
                         from.accesses.begin() + (after.accesses - start.accesses));
      for (std::uint32_t n = before.waits; n < after.waits; ++n) {
        const Wait& wait = from.waits.at(n - start.waits);
        to.waits.push_back(renumbered(wait, meetings_passed, cuts.at(wait.warp)));
      }
    }
    if (!to.accesses.empty()) to.words = from.words;
    to.finished = from.finished;
  }
}

// A wait that comes after a cut is for a signal as many turns earlier, unless that was made before the loop.
Wait Turns::renumbered(Wait wait, std::size_t cuts_passed, const std::vector<Cut>& writers_cuts) const {
  const std::vector<Event>& events = warps_[wait.warp].events;
  std::uint32_t left_out = 0;
  for (const Cut& cut : writers_cuts) {
    if (!cut.meets) continue;
    if (cuts_passed-- == 0 || wait.signal < events[cut.first].signals) break;
    left_out += events[cut.end].signals - events[cut.first].signals;
  }
  wait.signal -= std::min(left_out, wait.signal);
  return wait;
}

}  // namespace warpcast
