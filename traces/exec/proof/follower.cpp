#include "traces/exec/proof/follower.hpp"

#include <algorithm>

#include "traces/exec/ops/memory.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"
#include "traces/exec/ops/warp_ops.hpp"
#include "traces/exec/run/block.hpp"

namespace warpcast::exec {
namespace {

// A loop that nothing ends within so many periods is left to the watch for endless ones.
constexpr std::uint64_t endless = std::uint64_t{1} << 40;
constexpr std::uint64_t fewest_periods = 8, most_failures = 24;
constexpr std::size_t most_stretches = 16;
constexpr std::int64_t cost_of_moving_lanes = 8, cost_of_a_period = 64;
// Every GPU splits a warp's access by sectors and lines of these sizes, or of smaller ones.
constexpr Address sector_size = 32, line_size = 128;

const Shadow still;

bool is_locate(const MicroOp& op) {
  return op.inputs != 0 && op.run == locate_code(op.area, op.in[0].width(), Isa::portable).run;
}

bool reads_block_index(const MicroOp& op) {
  const auto which = static_cast<Special>(op.mode.variant);
  return op.run == read_special && (which == Special::block || which == Special::cluster);
}

// Whether the same lanes share sectors and lines after any number of steps.
bool splits_alike(LaneMask lanes, const LaneAddresses& addresses, Address step) {
  bool alike = true;
  for (Address shift = step % line_size; shift != 0 && alike; shift = (shift + step) % line_size) {
    for_lanes(lanes, [&](unsigned first) {
      for_lanes(lanes & static_cast<LaneMask>(low_bits(first)), [&](unsigned second) {
        const Address before = addresses[first] ^ addresses[second];
        const Address after = (addresses[first] + shift) ^ (addresses[second] + shift);
        alike &= (before < sector_size) == (after < sector_size) && (before < line_size) == (after < line_size);
      });
    });
  }
  return alike;
}

}  // namespace

Follower::Follower(const Instance& whole, const Counting& counting, Isa isa)
    : counting_(counting), code_(watched(whole.code)), instance_(*code_, whole.state, whole.pool, isa) {}

Followed Follower::follow(std::uint64_t block, const Box& box, std::int64_t& budget) {
  found_ = {box, std::vector<std::vector<Stretch>>(instance_.warps)};
  budget_ = &budget;
  warps_.assign(instance_.warps, {});
  shared_shadows_.clear();
  Block own;
  const std::unique_ptr<Block, void (*)(Block*)> running(&own, [](Block* ended) { ended->stop(); });
  own.start_alone(instance_, block, /*isolated=*/true);
  for (std::vector<WarpTrace> chunk(instance_.warps); !own.finished();) {
    for (WarpTrace& trace : chunk) trace.clear();
    if (!own.run(chunk, /*stalled=*/false).progressed || (budget -= cost_of_a_period) < 0) throw Unproved{};
  }
  return std::move(found_);
}

MicroOp Follower::watching(const MicroOp* op, void (Follower::*look)(const Watch&, Context&)) {
  return op_for(watches_.emplace_back(Watch{this, op, look, op != nullptr ? slope_rule_of(*op) : SlopeRule{}}),
                run_watch);
}

void Follower::add_watched(const MicroOp& op, std::vector<MicroOp>& ops) {
  const bool computes = op.run == apply_function || slope_rule_of(op).kind != SlopeRule::Kind::opaque;
  ops.push_back(watching(&op, op.run == set_guard     ? &Follower::on_guard
                              : op.run == check_index ? &Follower::on_index_check
                              : is_locate(op)         ? &Follower::on_access
                              : reads_block_index(op) ? &Follower::on_block_index
                              : computes              ? &Follower::on_arithmetic
                                                      : &Follower::on_other));
  ops.push_back(op);
}

std::unique_ptr<Code> Follower::watched(const Code& code) {
  std::unique_ptr<Code> copy = refilled(code, [&](std::uint32_t n, std::vector<MicroOp>& ops) {
    const CodeBlock& block = code.blocks[n];
    if (counting_.heads[n]) ops.push_back(watching(nullptr, &Follower::on_loop_head));
    for (const MicroOp& op : std::span(block.first, block.end)) add_watched(op, ops);
    if (block.ending != Ending::jump)
      ops.push_back(watching(block.end, block.ending == Ending::barrier ? &Follower::on_barrier : &Follower::on_other));
  });
  for (CodeBlock& block : copy->blocks)
    if (block.ending == Ending::barrier) block.ending = Ending::jump;
  copy->hoisted[block_bank].clear();
  for (const MicroOp& op : code.hoisted[block_bank]) add_watched(op, copy->hoisted[block_bank]);
  return copy;
}

// Each warp has turns of its own, and all have the same blocks.
void Follower::run_watch(const MicroOp& op, Context& context) {
  const auto& watch = owner_of<const Watch>(op);
  Follower& self = *watch.follower;
  if (--*self.budget_ < 0) throw Unproved{};
  std::uint64_t outside = 0;
  std::uint64_t& own = context.warp != nullptr ? self.warps_[context.warp->number].last_period : outside;
  self.found_.box.last[turn_axis] = own;
  (self.*watch.look)(watch, context);
  own = self.found_.box.last[turn_axis];
}

const Shadow& Follower::read(Slot slot, LaneMask lanes, const Context& context) {
  if (slot.bank() < block_bank) return still;
  if (slot.bank() == warp_bank) return warps_[context.warp->number].shadows.read(slot, lanes, context);
  return shared_shadows_[{slot.bank(), slot.offset()}];
}

void Follower::write(Slot slot, const Shadow& result, const Context& context) {
  if (slot.is_sink()) return;
  const LaneMask lanes = ~context.keep[slot.bank()];
  Shadow& shadow = slot.bank() == warp_bank ? warps_[context.warp->number].shadows.edit(slot, lanes)
                                            : shared_shadows_[{slot.bank(), slot.offset()}];
  if (!shadow.moves && !result.moves) return;
  shadow.moves = result.moves || lanes != all_lanes;
  for_lanes(lanes, [&](unsigned lane) {
    shadow.lanes[lane] = result.lanes[lane];
    for (std::int64_t& slope : shadow.lanes[lane]) slope = slot.wide() ? slope : static_cast<std::int32_t>(slope);
  });
}

Affine Follower::affine(Slot slot, const Shadow& shadow, unsigned lane, const Context& context) const {
  Affine value{context.read(slot, lane), shadow.lanes[lane]};
  for (unsigned axis = 0; axis < axis_count; ++axis)
    if (found_.box.last[axis] == 0) value.slopes[axis] = 0;
  return value;
}

LaneMask Follower::passing(const MicroOp& op, const Context& context) {
  if (op.guarded) read(op.guard, context.active, context);
  return context.passing(op);
}

void Follower::pin_inputs(const MicroOp& op, unsigned first, LaneMask lanes, const Context& context) {
  for (unsigned n = first; n < op.inputs; ++n) {
    const Shadow& shadow = read(op.input(n), lanes, context);
    for_lanes(shadow.moves ? lanes : 0, [&](unsigned lane) { found_.box.pin(shadow.lanes[lane]); });
  }
}

void Follower::on_arithmetic(const Watch& watch, Context& context) {
  const MicroOp& op = *watch.op;
  std::array<const Shadow*, 4> shadows{};
  bool moves = false;
  for (unsigned n = 0; n < op.inputs; ++n) moves |= (shadows.at(n) = &read(op.input(n), context.mask, context))->moves;
  if (!moves) return write(op.out, still, context);
  *budget_ -= cost_of_moving_lanes;
  Shadow result;
  for_lanes(context.mask, [&](unsigned lane) {
    AffineInputs in;
    for (unsigned n = 0; n < op.inputs; ++n) in[n] = affine(op.input(n), *shadows[n], lane, context);
    result.lanes[lane] = slopes_after(watch.rule, in, found_.box);
    result.moves |= result.lanes[lane] != Slopes{};
  });
  write(op.out, result, context);
}

void Follower::on_block_index(const Watch& watch, Context& context) {
  Shadow result{.moves = true};
  for (Slopes& slopes : result.lanes) slopes.at(watch.op->immediate) = 1;
  write(watch.op->out, result, context);
}

void Follower::on_guard(const Watch& watch, Context& context) { passing(*watch.op, context); }

// It may read any lane, as a shuffle does.
void Follower::on_other(const Watch& watch, Context& context) {
  const MicroOp& op = *watch.op;
  passing(op, context);
  pin_inputs(op, 0, context.active | context.parked, context);
  for (unsigned n = 0; n < op.outputs; ++n) write(op.output(n), still, context);
}

// Lanes that come to a barrier apart would go on in another order without it.
void Follower::on_barrier(const Watch& watch, Context& context) {
  if (context.parked != 0) throw Unproved{};
  on_other(watch, context);
}

void Follower::on_index_check(const Watch& watch, Context& context) {
  const MicroOp& op = *watch.op;
  const LaneMask lanes = passing(op, context);
  pin_inputs(op, 1, lanes, context);
  const Shadow& shadow = read(op.in[0], lanes, context);
  for_lanes(shadow.moves ? lanes : 0, [&](unsigned lane) {
    const Affine address = affine(op.in[0], shadow, lane, context);
    const Wide into =
        (address.base + op.immediate - context.read(op.in[1], lane)) & low_bits(op.in[0].wide() ? 64 : 32);
    found_.box.keep_within(into, address.slopes, 0, context.read(op.in[2], lane));
  });
}

void Follower::on_access(const Watch& watch, Context& context) {
  const MicroOp& op = *watch.op;
  const LaneMask lanes = passing(op, context) & op.lanes;
  if (lanes == 0) return;
  if (op.moves_data && op.writes) throw Unproved{};
  const Address first = context.read(op.in[0], std::countr_zero(lanes)) + op.immediate;
  const bool global = op.in[0].wide() && (op.area == Area::global || op.area == Area::generic);
  const Allocation* array = global ? context.launch->memory->find(first) : nullptr;
  if (array == nullptr || op.moves_data) pin_inputs(op, 0, lanes, context);
  if (array == nullptr) return;
  const Shadow& shadow = read(op.in[0], lanes, context);
  *budget_ -= cost_of_moving_lanes;
  LaneAddresses addresses{};
  for_lanes(lanes, [&](unsigned lane) {
    const Affine address = affine(op.in[0], shadow, lane, context);
    const Wide into = (addresses[lane] = address.base + op.immediate) - array->address;
    if (into >= array->bytes) found_.box.pin(address.slopes);
    found_.box.keep_within(into, address.slopes, 0, Huge{array->bytes} - op.bytes);
  });
  keep_alike(op, shadow, lanes, addresses);
  const Touch touch{array, affine(op.in[0], shadow, std::countr_zero(lanes), context).slopes};
  ++found_.touches[touch];
  if (Warp& warp = warps_[context.warp->number]; warp.shadows.on_test()) warp.touches.push_back(touch);
}

// The lanes must move together. A period moves them by whole lines, so that each finds as much in the caches.
void Follower::keep_alike(const MicroOp& op, const Shadow& shadow, LaneMask lanes, const LaneAddresses& addresses) {
  for (unsigned axis = 0; axis < axis_count; ++axis) {
    if (found_.box.last[axis] == 0) continue;
    const std::int64_t slope = shadow.lanes[std::countr_zero(lanes)][axis];
    const auto step = static_cast<Address>(slope);
    bool alike = step % (axis == turn_axis ? line_size : std::max<Address>(op.bytes, 1)) == 0;
    for_lanes(lanes, [&](unsigned lane) { alike &= shadow.lanes[lane][axis] == slope; });
    if (!alike) found_.box.last[axis] = 0;
    if (alike && found_.splits_alike) found_.splits_alike = splits_alike(lanes, addresses, step);
  }
}

void Follower::on_loop_head(const Watch& watch, Context& context) {
  Warp& warp = warps_[context.warp->number];
  if (warp.head != nullptr && warp.turn - warp.period_start < counting_.period) {
    ++warp.turn;
    return;
  }
  const bool whole = context.parked == 0, again = whole && warp.head == &watch && warp.lanes == context.active;
  if (!again || leap_if_proved(warp, context)) warp.shadows.forget();
  if (++warp.failures > most_failures) throw Unproved{};
  *budget_ -= cost_of_a_period;
  warp.head = &watch;
  warp.lanes = whole ? context.active : 0;
  warp.period_start = warp.turn++;
  warp.touches.clear();
  warp.shadows.start_period(context, code_->bank_bytes[warp_bank]);
  found_.box.last[turn_axis] = warp.shadows.on_test() ? endless : 0;
}

// The last period of the box is run, which gives their values to the registers that no period reads first.
bool Follower::leap_if_proved(Warp& warp, Context& context) {
  const std::uint64_t periods = found_.box.last[turn_axis];
  if (periods < fewest_periods) return false;
  std::optional<std::vector<Stretch::Step>> steps = warp.shadows.steps(context, found_.box);
  if (!steps) return false;
  std::vector<Stretch>& stretches = found_.stretches[context.warp->number];
  if (periods == endless || stretches.size() == most_stretches) throw Unproved{};
  leap(stretches.emplace_back(Stretch{warp.period_start, periods, std::move(*steps)}), periods - 1, context);
  for (const Touch& touch : warp.touches) found_.touches[touch] += static_cast<double>(periods - 1);
  for (const Touch& touch : warp.touches) ++(touch.slopes[turn_axis] != 0 ? found_.advancing : found_.revisiting);
  warp.turn += (periods - 1) * counting_.period;
  warp.failures = 0;
  return true;
}

}  // namespace warpcast::exec
