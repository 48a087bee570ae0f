// The lives and long waits of one SM's warps, for as long as there is room.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/core/code_profile.hpp"
#include "sim/core/time.hpp"

namespace warpcast {

class WarpTimeline {
 public:
  // The first SM has the first schedulers.
  [[nodiscard]] bool draws(std::uint32_t scheduler) const { return scheduler < schedulers_; }

  void begin(std::uint32_t slot, std::uint32_t scheduler, Tick time) {
    schedulers_ = std::max(schedulers_, scheduler + 1);
    add({slot, Stall::selected, cycles_of(time), unended});
  }

  [[gnu::noinline]] void wait(std::uint32_t slot, Stall reason, Tick from, Tick to) {
    const bool drawn = reason == Stall::long_scoreboard || reason == Stall::barrier || reason == Stall::gmma;
    if (drawn && cycles_of(to - from) >= shortest_wait) add({slot, reason, cycles_of(from), cycles_of(to)});
  }

  void end(std::uint32_t slot, Tick time) {
    const auto life = std::find_if(spans_.rbegin(), spans_.rend(), [&](const WarpSpan& span) {
      return span.slot == slot && span.reason == Stall::selected;
    });
    if (life != spans_.rend()) life->to = cycles_of(time);
  }

  // From the first warp's start, and cut where room ran out.
  [[nodiscard]] std::vector<WarpSpan> spans() const {
    std::vector<WarpSpan> spans;
    const double start = spans_.empty() ? 0 : spans_.front().from;
    for (const WarpSpan& span : spans_)
      if (span.from < cut_)
        spans.push_back({span.slot, span.reason, span.from - start, std::min(span.to, cut_) - start});
    return spans;
  }

 private:
  static constexpr std::size_t most_spans = 2000;
  static constexpr double shortest_wait = 16, unended = 1e18;

  void add(const WarpSpan& span) {
    if (spans_.size() < most_spans) return spans_.push_back(span);
    cut_ = std::min(cut_, span.from);
    schedulers_ = 0;
  }

  std::uint32_t schedulers_ = 0;
  std::vector<WarpSpan> spans_;
  double cut_ = unended;
};

}  // namespace warpcast
