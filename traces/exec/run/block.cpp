#include "traces/exec/run/block.hpp"

#include <algorithm>

#include "traces/exec/ops/memory.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Status = Warp::Status;

bool full(const WarpTrace& trace) { return trace.segments.size() + trace.accesses.size() >= chunk_events; }

// Memory that no live access needs is left out.
std::size_t shared_bytes_of(const Instance& instance) {
  const bool needed = (instance.code.moves_data_in & (origin::of(origin::shared) | origin::of(origin::mbarrier))) != 0;
  return needed ? instance.state.area_bytes[static_cast<int>(Area::shared)] : 0;
}

std::size_t local_bytes_of(const Instance& instance) {
  if ((instance.code.moves_data_in & origin::of(origin::local)) == 0) return 0;
  return std::size_t{instance.state.area_bytes[static_cast<int>(Area::local)]} * instance.warps * warp_size;
}

// An access may be checked for fewer bytes than it reads.
std::size_t padded_bytes(std::size_t bytes) { return bytes == 0 ? 0 : bytes + widest_access; }

}  // namespace

void start_cluster(ClusterState& cluster, const Instance& instance, std::uint64_t first_block, bool isolated) {
  const LaunchInfo& info = *instance.state.info;
  cluster.blocks.resize(info.cluster_size());
  cluster.isolated = isolated;
  cluster.own_writes.clear();
  cluster.phase = cluster.arrived_warps = 0;
  cluster.unfinished_warps = instance.warps * info.cluster_size();
  for (Word rank = 0; rank < cluster.blocks.size(); ++rank) {
    BlockState& block = cluster.blocks[rank];
    block.number = first_block + rank;
    block.index = block.number < info.grid.x && cluster.blocks.size() == 1
                      ? std::array<Word, 3>{static_cast<Word>(block.number)}
                      : info.block_index(block.number);
    block.rank = rank;
    block.cluster = &cluster;
    block.shared.assign(padded_bytes(shared_bytes_of(instance)), std::byte{});
    block.shared_written.assign(instance.state.audit != nullptr ? block.shared.size() : 0, false);
    if (block.writers.count != 0) block.writers = {};
    if (!block.mbarriers.empty()) block.mbarriers.clear();
  }
}

void Block::allocate() {
  const Code& code = instance_->code;
  const LaunchState& launch = instance_->state;
  const std::size_t registers =
      code.bank_bytes[block_bank] + std::size_t{instance_->warps} * code.bank_bytes[warp_bank];
  const std::size_t local = local_bytes_of(*instance_);
  // Small blocks stay far below the limit however many are open, and are spared the accounting.
  if (const std::size_t bytes = registers + state_->shared.size() + local; bytes > 32 << 10) {
    launch.memory->charge(static_cast<std::int64_t>(bytes), "the registers, shared and local memory of its blocks");
    charged_ = static_cast<std::int64_t>(bytes);
  }
  storage_.reserve(registers);
  state_->local.assign(padded_bytes(local), std::byte{});
  if (launch.audit != nullptr) state_->local_written.assign(local, false);
}

void Block::start(const Instance& instance, std::shared_ptr<ClusterState> cluster, Word rank) {
  cluster_ = std::move(cluster);
  begin(instance, cluster_->blocks[rank]);
}

void Block::start_alone(const Instance& instance, std::uint64_t number, bool isolated) {
  start_cluster(alone_, instance, number, isolated);
  begin(instance, alone_.blocks[0]);
}

void Block::begin(const Instance& instance, BlockState& state) {
  instance_ = &instance;
  state_ = &state;
  allocate();
  const LaunchInfo& info = *instance.state.info;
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
    warp.gathering = warp.arrived = warp.stalled = warp.divergent_polls = warp.cluster_arrivals = warp.cluster_waits =
        0;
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
  cluster_.reset();
}

Turn Block::run(std::vector<WarpTrace>& traces, bool stalled) {
  Context context;
  instance_->prepare(context);
  context.block = state_;
  context.area_start[static_cast<int>(Area::shared)] = state_->rank << rank_shift;
  context.banks[block_bank] = storage_.data();
  if (std::exchange(fresh_, false))
    for (const MicroOp& op : instance_->code.hoisted[block_bank]) op.run(op, context);

  Turn turn;
  std::uint64_t executed = 0;
  for (bool moved = true; moved && !finished();) {
    moved = false;
    for (Warp& warp : warps_) {
      WarpTrace& trace = traces[warp.number];
      if (warp.status == Status::at_cluster_barrier && warp.cluster_waits <= state_->cluster->phase)
        warp.status = Status::ready;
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
  const auto kind = static_cast<BarrierKind>(warp.barrier->mode.variant);
  if (kind >= BarrierKind::cluster_arrive) return meet_cluster(warp);
  Barrier& barrier = barriers_[number];
  barriers_in_use_ |= 1U << number;
  ++barrier.arrived;
  barrier.expected = (threads + warp_size - 1) / warp_size;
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

// A warp that waits without having arrived holds up its whole cluster.
void Block::meet_cluster(Warp& warp) {
  warp.arrived = 0;
  ClusterState& cluster = *state_->cluster;
  if (static_cast<BarrierKind>(warp.barrier->mode.variant) == BarrierKind::cluster_wait) {
    if (++warp.cluster_waits > cluster.phase) warp.status = Status::at_cluster_barrier;
  } else if (warp.cluster_arrivals <= cluster.phase) {
    warp.cluster_arrivals = cluster.phase + 1;
    ++cluster.arrived_warps;
    complete_cluster_phase();
  }
}

void Block::complete_cluster_phase() {
  ClusterState& cluster = *state_->cluster;
  if (cluster.arrived_warps == 0 || cluster.arrived_warps < cluster.unfinished_warps) return;
  cluster.arrived_warps = 0;
  ++cluster.phase;
}

void Block::finish(Warp& warp, Context& context) {
  ClusterState& cluster = *state_->cluster;
  if (warp.cluster_arrivals > cluster.phase) --cluster.arrived_warps;
  --cluster.unfinished_warps;
  complete_cluster_phase();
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

}  // namespace warpcast::exec
