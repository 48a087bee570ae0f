#include "traces/exec/run/loop_watch.hpp"

#include <algorithm>

#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

// A loop that does not count may still hold long ones that do, so it is given this many turns however long they are.
constexpr std::uint64_t fewest_idle_turns = 256;

// Floats are ordered as their magnitudes' bits are.
Huge rank_of(Wide raw, Type type) {
  if (!is_float(type)) return integer_of(raw, type);
  const Huge magnitude = raw & low_bits(bits_of(type) - 1);
  return (raw >> (bits_of(type) - 1) & 1) != 0 ? -magnitude : magnitude;
}

Wide distance(Wide a, Wide b, const Mode& mode) {
  const Huge difference = rank_of(a, mode.type) - rank_of(b, mode.type);
  const auto straight = static_cast<Wide>(difference < 0 ? -difference : difference);
  // A counter that is tested for equality may wrap round on its way.
  return mode.variant == same ? std::min(straight, (0 - straight) & low_bits(bits_of(mode.type))) : straight;
}

}  // namespace

LoopWatch::LoopWatch(const kernel::Outline& outline, const Limits& limits)
    : outer_(outline.outer_loops), patience_(limits.warp_instructions / 8), loops_(outer_.size() + 1) {}

void LoopWatch::observe(const MicroOp& test, const Context& context) {
  if (context.mask == 0) return;
  Loop& loop = loops_[test.site];
  auto known = std::ranges::find(loop.tests, &test, &Test::op);
  if (known == loop.tests.end()) {
    known = loop.tests.insert(known, {.op = &test, .closest = {}});
    known->closest.fill(~Wide{0});
  }
  const unsigned lane = std::countr_zero(context.mask);
  const Wide now = distance(context.read(test.in[0], lane), context.read(test.in[1], lane), test.mode);
  if (now >= known->closest[lane]) return;
  known->closest[lane] = now;
  loop.progress_turn = loop.turns;
  loop.progress_instructions = context.warp->instructions;
}

bool LoopWatch::turn(std::uint32_t loop, std::uint64_t instructions) {
  Loop& own = loop == none ? loops_.back() : loops_[loop];
  const std::uint64_t outer_turn =
      loop == none ? 0 : (outer_[loop] == none ? loops_.back() : loops_[outer_[loop]]).turns;
  if (std::exchange(own.entered, outer_turn) != outer_turn) {
    own.tests.clear();
    own.progress_turn = own.turns;
    own.progress_instructions = instructions;
  }
  return ++own.turns - own.progress_turn < fewest_idle_turns || instructions <= own.progress_instructions + patience_;
}

}  // namespace warpcast::exec
