#include "sim/sm/engine.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// So many requests, or lines of theirs, wait while the host fetches their tags.
constexpr std::size_t most_hinted = 16, most_hinted_lines = 64;
// The host is asked for a scheduler's state, then its warp's, then the request, each so many events earlier.
constexpr std::size_t lead = 5;
constexpr std::size_t events_between_reports = 1 << 12;

}  // namespace

Engine::Engine(const Setting& setting)
    : gpu_(setting.gpu),
      trace_(setting.trace),
      plan_(setting.plan),
      feeder_(setting.feeder),
      memory_(setting.memory),
      wheel_(setting.wheel),
      sm_count_(plan_.sms()),
      warps_per_block_(trace_.info().warps_per_block()),
      cluster_size_(trace_.info().cluster_size()),
      barrier_latency_(ticks(gpu_.issue.barrier_latency)),
      warp_interval_(ticks(gpu_.launch.warp_interval)),
      write_latency_(ticks(gpu_.l2.latency + gpu_.l2.far_latency)),
      miss_latency_(ticks(gpu_.l2.latency + gpu_.dram.latency)),
      store_latency_(ticks(gpu_.l1.store_latency)),
      // No new block can reach a scheduler sooner.
      run_ahead_(std::clamp(ticks(gpu_.launch.block_latency) - slack, slack, WarpOrder::reach)),
      jump_latency_(ticks(gpu_.issue.jump_latency)),
      jump_loss_(ticks(gpu_.issue.branch_loss)),
      operand_interval_(ticks(gpu_.issue.memory_port_interval)),
      extra_pass_(ticks(std::max(0.0, gpu_.shared.warp_pass_interval - gpu_.shared.wavefront_interval))),
      // A part's dispatcher is slower, but its blocks wait no longer for one another than the whole's do.
      dispatch_lead_(stretched(block_interval(), 4 * (1 - setting.share))),
      blocks_(std::min(cluster_size_ == 1 ? plan_.size() : ~std::uint64_t{0},
                       std::uint64_t{setting.blocks_per_sm} * sm_count_)),
      warps_(blocks_.size() * warps_per_block_, &arena_),
      chunks_(warps_.size()),
      warp_starters_(sm_count_),
      barrier_counters_(sm_count_),
      fences_(sm_count_),
      fetch_caches_(gpu_, sm_count_, std::min<std::uint64_t>(gpu_.sm.count, trace_.info().grid.count()), setting.cold) {
  if (cluster_size_ != 1) async().places = {gpu_, setting.blocks_per_sm, cluster_size_};
  const std::uint32_t schedulers = gpu_.sm.schedulers;
  schedulers_.reserve(std::size_t{sm_count_} * schedulers);
  for (std::uint32_t i = 0; i < sm_count_ * schedulers; ++i)
    schedulers_.push_back({.order = WarpOrder(&arena_), .sm = i / schedulers});
  for (std::uint32_t slot = 0; slot < warps_.size(); ++slot) {
    Warp& warp = warps_[slot];
    warp.block = slot / warps_per_block_;
    warp.index = static_cast<std::uint8_t>(slot % warps_per_block_);
    const std::uint32_t sm = blocks_[warp.block].sm = warp.block % sm_count_;
    const std::uint32_t on_sm = warp.block / sm_count_ * warps_per_block_ + warp.index;
    // Each block starts one scheduler further on, so that the first warps of all do not share one.
    const std::uint32_t turned = (on_sm - on_sm % schedulers) / warps_per_block_;
    warp.scheduler = static_cast<std::uint16_t>(sm * schedulers + (on_sm + turned) % schedulers);
    WarpOrder& order = schedulers_[warp.scheduler].order;
    const bool first =
        order.size() == 0 || (gpu_.issue.greedy && warps_[order.slot(order.size() - 1)].block != warp.block);
    warp.place = static_cast<std::uint8_t>(order.add(slot, first));
  }
}

Tick Engine::run(Tick start, const Progress& progress) {
  wheel_.move_to(start - Wheel::bucket_width);
  end_ = start;
  // The first blocks' way to their SMs is part of the launch overhead.
  for (std::uint32_t slot = 0; slot < blocks_.size() && cluster_size_ == 1; ++slot) start_block(slot, start, no_time);
  if (cluster_size_ != 1) start_clusters(start, no_time);
  std::size_t events = 0;
  while (!wheel_.empty()) {
    const std::vector<std::uint32_t>& due = wheel_.advance();
    for (std::size_t i = 0; i < std::min(3 * lead, due.size()); ++i) hint_scheduler(due[i]);
    for (std::size_t i = 0; i < due.size(); ++i) {
      if (i + 3 * lead < due.size()) hint_scheduler(due[i + 3 * lead]);
      if (i + 2 * lead < due.size()) hint_warp(due[i + 2 * lead]);
      if (i + lead < due.size()) hint_request(due[i + lead]);
      if (due[i] >= block_event) {
        end_block(due[i] - block_event);
      } else if (schedulers_[due[i]].due == wheel_.now()) {
        run_scheduler(due[i]);
      }
      if (hinted_.size() >= most_hinted || hinted_lines_ >= most_hinted_lines) run_hinted();
    }
    while (!hinted_.empty()) run_hinted();
    if (events += due.size(); events >= events_between_reports) {
      events = 0;
      progress(ended_blocks_);
    }
  }
  if (ended_blocks_ != plan_.size()) report_deadlock();
  for (std::uint32_t sm = 0; async_ && sm < sm_count_; ++sm) async_->tensors.lend_banks(sm, end_);
  return end_;
}

inline void Engine::hint_scheduler(std::uint32_t event) const {
  if (event >= block_event) return;
  const Scheduler& scheduler = schedulers_[event];
  hint_host(&scheduler);
  hint_host(&scheduler.light_free);
  hint_host(&scheduler.gates[static_cast<int>(Pipe::load_store)]);
}

inline void Engine::hint_warp(std::uint32_t event) const {
  if (event >= block_event) return;
  const Scheduler& scheduler = schedulers_[event];
  const std::uint32_t slot = scheduler.order.slot(scheduler.next.place);
  hint_host(&warps_[slot]);
  hint_host(scoreboard_.data() + slot * scoreboard_width_);
  hint_host(scheduler.orders.data());
}

inline void Engine::hint_request(std::uint32_t event) const {
  if (event >= block_event) return;
  const Scheduler& scheduler = schedulers_[event];
  const Warp& warp = warps_[scheduler.order.slot(scheduler.next.place)];
  hint_host(warp.cursor);
  hint_host(warp.cursor + 7);
  memory_.l1().foresee(scheduler.sm);
}

void Engine::run_hinted() {
  running_.swap(hinted_);
  hinted_.clear();
  hinted_lines_ = 0;
  for (const std::uint32_t id : running_) {
    const Scheduler& scheduler = schedulers_[id];
    const std::uint32_t slot = scheduler.order.slot(scheduler.next.place);
    if (const Warp& warp = warps_[slot]; warp.hinted)
      memory_.foresee_ways(scheduler.sm, slot, std::bit_cast<WarpRequest>(*warp.cursor), warp.cursor + 1);
  }
  for (const std::uint32_t id : running_) run_scheduler(id);
}

Tick Engine::busiest_scheduler() const {
  Tick most;
  for (const Scheduler& scheduler : schedulers_) {
    std::array<Tick, pipe_count> work = scheduler.pipe_work;
    work[static_cast<int>(Pipe::tensor)] = scheduler.issuing;
    most = std::max(most, std::ranges::max(work));
  }
  return most;
}

Tick Engine::busiest_tensor_core() const {
  Tick most = async_ ? async_->tensors.busiest() : no_time;
  for (const Scheduler& scheduler : schedulers_)
    most = std::max(most, scheduler.pipe_work[static_cast<int>(Pipe::tensor)]);
  return most;
}

Tick Engine::block_interval() const {
  return ticks(gpu_.launch.block_interval_ns * gpu_.sm.clock_mhz / 1000 * 64) / 64;
}

void Engine::start_block(std::uint32_t slot, Tick time, Tick latency) {
  Chunk& chunk = feeder_.next_block();
  Block& block = blocks_[slot];
  block.ordinal = next_ordinal_++;
  block.number = chunk.block;
  block.gang = plan_.gang(block.ordinal);
  block.live_warps = warps_per_block_;
  for (Barrier& barrier : block.barriers) barrier.arrived = 0;
  const Tick interval = block_interval();
  // A gang takes as long to dispatch as its blocks would, and starts with the middle one.
  const std::uint32_t members = plan_.members(block.ordinal);
  block.end =
      std::max(time, dispatcher_.reserve(time, interval * members) - interval * (members / 2 + 1) - dispatch_lead_) +
      latency;
  for (std::uint32_t own = slot * warps_per_block_; own < (slot + 1) * warps_per_block_; ++own) take_chunk(own, chunk);
  for (std::uint32_t own = slot * warps_per_block_; own < (slot + 1) * warps_per_block_; ++own) {
    Warp& warp = warps_[own];
    Scheduler& scheduler = schedulers_[warp.scheduler];
    warp.weight = static_cast<std::uint8_t>(members);
    warp.time = warp_starters_[block.sm].reserve(block.end, warp_interval_) - warp_interval_;
    if (block.sm == 0) ledger_.timeline().begin(own, warp.scheduler, warp.time);
    warp.turn = next_segment(own);
    prepare(block.sm, own);
    scheduler.order.make_youngest(warp.place);
    scheduler.next = scheduler.order.choose(scheduler.clock);
    park(warp);
    wake(own);
  }
}

void Engine::end_block(std::uint32_t slot) {
  const Block& block = blocks_[slot];
  if (block.end > wheel_.now() + slack) {
    wheel_.post(block.end, block_event + slot);
    return;
  }
  end_ = std::max(end_, block.end);
  ++ended_blocks_;
  ended_members_ += plan_.members(block.ordinal);
  sum_of_ends_ += cycles_of(block.end) * plan_.members(block.ordinal);
  if (cluster_size_ != 1) {
    async_->places.release(slot);
    start_clusters(wheel_.now(), ticks(gpu_.launch.block_latency));
  } else if (next_ordinal_ != plan_.size()) {
    start_block(slot, wheel_.now(), ticks(gpu_.launch.block_latency));
  }
}

double Engine::mean_idle() const {
  std::vector<double> ends(std::min<std::size_t>(sm_count_, blocks_.size()));
  for (const Block& block : blocks_) ends[block.sm] = std::max(ends[block.sm], cycles_of(block.end));
  return std::reduce(ends.begin(), ends.end()) / static_cast<double>(ends.size());
}

void Engine::take_chunk(std::uint32_t slot, Chunk& chunk) {
  chunks_[slot] = &chunk;
  warps_[slot].cursor = chunk.words.data() + chunk.starts[warps_[slot].index];
  if (chunk.use_count > memory_.accounts().size())
    memory_.open_accounts(feeder_.uses().from(memory_.accounts().size()));
  if (ledger_.grow(chunk.sizes.instructions)) fetch_caches_.grow(chunk.sizes);
  if (chunk.sizes.slots <= scoreboard_width_) return;
  const std::size_t width = std::max<std::size_t>(chunk.sizes.slots, 2 * scoreboard_width_);
  std::pmr::vector<Tick> wider(warps_.size() * width, &arena_);
  for (std::size_t warp = 0; warp < warps_.size(); ++warp)
    std::copy_n(scoreboard_.data() + warp * scoreboard_width_, scoreboard_width_, wider.data() + warp * width);
  scoreboard_ = std::move(wider);
  scoreboard_width_ = width;
}

void Engine::end_warp(const Issue& issue) {
  Warp& warp = issue.warp;
  feeder_.leave(*chunks_[issue.slot]);
  warp.parked = true;
  if (ledger_.timeline().draws(warp.scheduler)) ledger_.timeline().end(issue.slot, warp.time);
  Block& block = blocks_[warp.block];
  block.end = std::max({block.end, warp.time, warp.released});
  // The launch overhead covers a last write's way to an idle L2.
  end_ = std::max(end_, warp.answered - write_latency_);
  if (block.cluster != nullptr) leave_cluster(warp);
  if (--block.live_warps == 0) {
    wheel_.post(block.end, block_event + warp.block);
    return;
  }
  for (Barrier& barrier : block.barriers) {
    barrier.latest = std::max(barrier.latest, warp.time);
    release_if_complete(block, barrier);
  }
}

void Engine::report_deadlock() const {
  const std::optional<Signals::Waiter> stuck = signals_.stuck_waiter();
  if (!stuck)
    throw InputError{{trace_.info().kernel},
                     "deadlock: warps wait at a barrier that the others never reach",
                     "make every warp that a barrier counts arrive at it"};
  // The sites may still be growing on another thread.
  static_cast<void>(feeder_.finish());
  const std::shared_ptr<const Program> program = trace_.program();
  const Site& waiting = program->sites[stuck->site];
  const std::string writer =
      stuck->wait.writer < program->sites.size() ? program->sites[stuck->wait.writer].source() : "?";
  throw InputError{
      {waiting.file, waiting.line},
      text_of("inter-block-wait deadlock: block {} spins on a value that block {} writes at {}, but {} holds "
              "only {} of these blocks at once, and none of them can end",
              stuck->block, stuck->wait.block, writer, gpu_.name, blocks_.size()),
      "launch no more blocks than fit, split the kernel at the wait, or let each block take its place "
      "from an atomic counter"};
}

}  // namespace warpcast
