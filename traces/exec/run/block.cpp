#include "traces/exec/run/block.hpp"

#include <algorithm>

#include "traces/exec/ops/memory.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Status = Warp::Status;

bool full(const WarpTrace& trace) { return trace.segments.size() + trace.accesses.size() >= chunk_events; }

}  // namespace

void Block::allocate() {
  const Code& code = instance_->code;
  const LaunchState& launch = instance_->state;
  const std::size_t registers =
      code.bank_bytes[block_bank] + std::size_t{instance_->warps} * code.bank_bytes[warp_bank];
  const auto needed = [&](unsigned bit, Area area) {
    return (code.moves_data_in & origin::of(bit)) != 0 ? std::size_t{launch.area_bytes[static_cast<int>(area)]} : 0;
  };
  const std::size_t shared = needed(origin::shared, Area::shared),
                    local = needed(origin::local, Area::local) * instance_->warps * warp_size;
  // Small blocks stay far below the limit however many are open, and are spared the accounting.
  if (const std::size_t bytes = registers + shared + local; bytes > 32 << 10) {
    launch.memory->charge(static_cast<std::int64_t>(bytes), "the registers, shared and local memory of its blocks");
    charged_ = static_cast<std::int64_t>(bytes);
  }
  storage_.reserve(registers);
  // An access may be checked for fewer bytes than it reads.
  const auto padded = [](std::size_t bytes) { return bytes == 0 ? 0 : bytes + widest_access; };
  state_.shared.assign(padded(shared), std::byte{});
  state_.local.assign(padded(local), std::byte{});
  if (launch.audit == nullptr) return;
  state_.shared_written.assign(shared, false);
  state_.local_written.assign(local, false);
}

void Block::start(const Instance& instance, std::uint64_t number) {
  instance_ = &instance;
  allocate();
  const LaunchInfo& info = *instance.state.info;
  const std::uint64_t row = number < info.grid.x ? 0 : number / info.grid.x,
                      layer = row < info.grid.y ? 0 : row / info.grid.y;
  state_.number = number;
  state_.index = {static_cast<Word>(number - row * info.grid.x), static_cast<Word>(row - layer * info.grid.y),
                  static_cast<Word>(layer)};
  if (state_.writers.count != 0) state_.writers = {};
  if (!state_.mbarriers.empty()) state_.mbarriers.clear();
  for_lanes(std::exchange(barriers_in_use_, 0), [&](unsigned n) { barriers_[n] = {}; });
  unfinished_ = instance.warps;
  longest_warp_ = 0;
  fresh_ = true;
  warps_.resize(instance.warps);
  const std::uint64_t threads = info.block.count();
  for (unsigned n = 0; n < instance.warps; ++n) {
    Warp& warp = warps_[n];
    static_cast<WarpState&>(warp) = {n};
    warp.status = Status::ready;
    warp.gathering = warp.arrived = warp.stalled = warp.divergent_polls = 0;
    warp.last_poll = none;
    warp.meetings.clear();
    warp.watch.reset();
    warp.paths.start(static_cast<LaneMask>(low_bits(threads - n * warp_size)));
    for (const Slot slot : instance.code.read_before_written)
      *reinterpret_cast<Value*>(registers_of(n) + slot.offset()) = {};
  }
}

void Block::stop() {
  if (charged_ != 0) instance_->state.memory->charge(-std::exchange(charged_, 0), "");
}

Turn Block::run(std::vector<WarpTrace>& traces, bool stalled) {
  Context context;
  instance_->prepare(context);
  context.block = &state_;
  context.banks[block_bank] = storage_.data();
  if (std::exchange(fresh_, false))
    for (const MicroOp& op : instance_->code.hoisted[block_bank]) op.run(op, context);

  Turn turn;
  std::uint64_t executed = 0;
  for (bool moved = true; moved && !finished();) {
    moved = false;
    for (Warp& warp : warps_) {
      WarpTrace& trace = traces[warp.number];
      if (warp.status != Status::ready || full(trace)) continue;
      context.warp = &warp;
      context.trace = &trace;
      ++context.era;
      context.banks[thread_bank] = instance_->thread_bank_of(warp.number);
      context.banks[warp_bank] = registers_of(warp.number);
      const std::uint64_t before = warp.instructions;
      moved |= run_warp(*this, warp, context, stalled);
      executed += warp.instructions - before;
    }
    turn.progressed |= moved;
  }
  for (Warp& warp : warps_) {
    WarpTrace& trace = traces[warp.number];
    trace.finished = warp.status == Status::finished;
    turn.chunk_ready |= full(trace);
    longest_warp_ = std::max(longest_warp_, warp.instructions);
    if (warp.status == Status::resting) warp.status = Status::ready;
  }
  turn.chunk_ready |= finished();
  count_instructions(executed);
  return turn;
}

void Block::count_instructions(std::uint64_t executed) {
  LaunchState& launch = instance_->state;
  if (launch.instructions.fetch_add(executed, std::memory_order_relaxed) + executed <=
      launch.limits.launch_instructions)
    return;
  throw InputError(
      launch.place,
      text_of("kernel '{}' executes more than {} warp instructions", launch.name, launch.limits.launch_instructions),
      "use a smaller grid, look for an endless loop, or raise --max-instructions");
}

void Block::arrive(Warp& warp, unsigned number, unsigned threads, Context& context) {
  Barrier& barrier = barriers_[number];
  barriers_in_use_ |= 1U << number;
  ++barrier.arrived;
  barrier.expected = (threads + warp_size - 1) / warp_size;
  const auto kind = static_cast<BarrierKind>(warp.barrier->mode.variant);
  if (kind >= BarrierKind::count) {
    barrier.ayes += std::popcount(warp.ayes);
    barrier.voters += std::popcount(warp.arrived);
  }
  if (kind == BarrierKind::arrive) {
    warp.arrived = 0;
  } else {
    barrier.waiting |= 1U << warp.number;
    warp.status = Status::at_barrier;
  }
  release_if_complete(barrier, context);
}

void Block::finish(Warp& warp, Context& context) {
  warp.status = Status::finished;
  --unfinished_;
  for_lanes(barriers_in_use_, [&](unsigned n) { release_if_complete(barriers_[n], context); });
}

void Block::release_if_complete(Barrier& barrier, Context& context) {
  // Warps that have exited count as arrived, once all others have.
  const bool all_wait = barrier.expected <= warps_.size() &&
                        static_cast<unsigned>(std::popcount(barrier.waiting)) == unfinished_ &&
                        unfinished_ < warps_.size();
  if (barrier.arrived == 0 || (barrier.arrived < (barrier.expected == 0 ? unfinished_ : barrier.expected) && !all_wait))
    return;
  std::byte* const running = context.banks[warp_bank];
  for_lanes(barrier.waiting, [&](unsigned n) {
    Warp& warp = warps_[n];
    if (warp.barrier->outputs != 0) {
      const auto kind = static_cast<BarrierKind>(warp.barrier->mode.variant);
      context.banks[warp_bank] = registers_of(n);
      context.keep[warp_bank] = warp.paths.alive() & ~warp.arrived;
      context.write_uniform(warp.barrier->out, kind == BarrierKind::count ? barrier.ayes
                                               : kind == BarrierKind::all ? barrier.ayes == barrier.voters
                                                                          : barrier.ayes != 0);
    }
    warp.arrived = 0;
    warp.status = Status::ready;
  });
  context.banks[warp_bank] = running;
  barrier = {};
}

void Block::report_deadlock() const {
  const LaunchState& launch = instance_->state;
  const auto who = [&](const Warp& warp) {
    return text_of("warp {} of block ({},{},{})", warp.number, state_.index[0], state_.index[1], state_.index[2]);
  };
  for (const Warp& warp : warps_) {
    if (warp.status == Status::at_barrier || warp.status == Status::finished || warp.last_poll == none) continue;
    throw InputError(
        launch.outline->place_of(warp.last_poll),
        text_of("deadlock (inter-block-wait): {} spins in an endless loop on a value that no thread that can run will "
                "write",
                who(warp)),
        "check who should write it and its first contents; a block may only wait for blocks that are resident with it");
  }
  for (const Warp& warp : warps_) {
    if (warp.status != Status::at_barrier) continue;
    throw InputError(launch.outline->place_of(warp.barrier->statement),
                     text_of("deadlock: {} waits at a barrier that the other warps never reach", who(warp)),
                     "check the barrier's number and thread count, and that every warp it counts comes to it");
  }
  throw InputError(launch.place, text_of("deadlock: no warp of block {} can go on", state_.number),
                   "look for an endless loop");
}

}  // namespace warpcast::exec
