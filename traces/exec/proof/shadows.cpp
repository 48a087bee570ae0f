#include "traces/exec/proof/shadows.hpp"

#include <cstring>

namespace warpcast::exec {
namespace {

Wide lane_in(std::vector<Value>& bank, Slot slot, unsigned lane, const Context& context) {
  Value& value = bank[slot.offset() / sizeof(Value)];
  if (slot.width() == Width::predicate) return value.line.base >> lane & 1;
  if ((value.form & Value::lanes_only) == 0) return context.lane_of(value.line, lane);
  return slot.wide() ? value.lanes<Wide>()[lane] : value.lanes<Word>()[lane];
}

std::int64_t step_between(Wide from, Wide to, Slot slot) {
  return slot.wide() ? static_cast<std::int64_t>(to - from) : static_cast<std::int32_t>(to - from);
}

}  // namespace

WarpShadows::Register& WarpShadows::register_at(Slot slot) {
  Register& own = registers_[slot.offset()];
  if (own.carried == 0) own.slot = slot;
  return own;
}

const Shadow& WarpShadows::read(Slot slot, LaneMask lanes, const Context& context) {
  Register& own = register_at(slot);
  const LaneMask first_read = on_test() ? lanes & ~own.written & ~own.carried : 0;
  own.carried |= first_read;
  for_lanes(slot.width() == Width::predicate ? 0 : first_read, [&](unsigned lane) {
    const std::int64_t step =
        step_between(lane_in(earlier_, slot, lane, context), lane_in(latest_, slot, lane, context), slot);
    own.now.lanes[lane][turn_axis] = own.at_start.lanes[lane][turn_axis] = step;
    own.now.moves |= step != 0;
  });
  return own.now;
}

Shadow& WarpShadows::edit(Slot slot, LaneMask lanes) {
  Register& own = register_at(slot);
  own.written |= lanes;
  return own.now;
}

void WarpShadows::start_period(const Context& context, Word bank_bytes) {
  earlier_.swap(latest_);
  const auto* bank = reinterpret_cast<const Value*>(context.banks[warp_bank]);
  latest_.resize(bank_bytes / sizeof(Value));
  std::memcpy(latest_.data(), bank, bank_bytes);
  for (auto& [offset, own] : registers_) {
    for (Slopes& slopes : own.now.lanes) slopes[turn_axis] = 0;
    own.at_start = own.now;
    own.written = own.carried = 0;
  }
}

void WarpShadows::forget() {
  earlier_.clear();
  latest_.clear();
}

std::optional<Wide> WarpShadows::step_of(const Register& own, const Context& context, const Box& box) {
  const std::int64_t step = own.at_start.lanes[std::countr_zero(own.carried)][turn_axis];
  // A leap moves all lanes, and must not move one that the loop leaves alone.
  bool holds = step == 0 || (context.active & ~own.carried & ~own.written) == 0;
  for_lanes(own.carried, [&](unsigned lane) {
    const Slopes &before = own.at_start.lanes[lane], &after = own.now.lanes[lane];
    holds &= before[turn_axis] == step &&
             step_between(lane_in(latest_, own.slot, lane, context), context.read(own.slot, lane), own.slot) == step;
    for (unsigned axis = 0; axis < axis_count; ++axis) holds &= box.last[axis] == 0 || before[axis] == after[axis];
  });
  return holds ? std::optional(static_cast<Wide>(step)) : std::nullopt;
}

std::optional<std::vector<Stretch::Step>> WarpShadows::steps(const Context& context, const Box& box) {
  if (!on_test()) return std::nullopt;
  std::vector<Stretch::Step> steps;
  for (const auto& [offset, own] : registers_) {
    if (own.carried == 0) continue;
    const std::optional<Wide> step = step_of(own, context, box);
    if (!step) return std::nullopt;
    if (*step != 0) steps.push_back({own.slot, *step});
  }
  return steps;
}

}  // namespace warpcast::exec
