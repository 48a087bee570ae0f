#include "sim/sm/engine.hpp"

#include <bit>
#include <utility>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// A warp may run this far ahead of the clock before it goes back into the queue.
constexpr Tick slack = Wheel::bucket_width * 2;
// So many requests, or lines of theirs, wait while the host fetches their tags.
constexpr std::size_t most_hinted = 16, most_hinted_lines = 64;
// The host is asked for a warp's state so many events before its turn.
constexpr std::size_t lead = 10;
constexpr std::size_t events_between_reports = 1 << 12;
constexpr std::uint32_t block_event = 1U << 31;
// Over this long a scheduler's load is averaged.
constexpr Tick scheduler_window = ticks(256);

double others_share(const Engine::Setting& setting) {
  const SmSpec& sm = setting.gpu.sm;
  const std::uint64_t blocks =
      std::min<std::uint64_t>(setting.blocks_per_sm, (setting.plan.size() - 1) / setting.plan.sms() + 1);
  return std::max(0.0, 1 - sm.schedulers / static_cast<double>(blocks * setting.trace.info().warps_per_block()));
}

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
      barrier_latency_(ticks(gpu_.issue.barrier_latency)),
      warp_interval_(ticks(gpu_.launch.warp_interval)),
      write_latency_(ticks(gpu_.l2.latency + gpu_.l2.far_latency)),
      contention_(ticks(gpu_.issue.contention)),
      others_share_(others_share(setting)),
      blocks_(std::min(plan_.size(), std::uint64_t{setting.blocks_per_sm} * sm_count_)),
      warps_(blocks_.size() * warps_per_block_, &arena_),
      schedulers_(std::size_t{sm_count_} * gpu_.sm.schedulers, &arena_),
      warp_starters_(sm_count_),
      barrier_counters_(sm_count_),
      blocks_had_(sm_count_) {
  for (std::uint32_t slot = 0; slot < warps_.size(); ++slot) {
    Warp& warp = warps_[slot];
    warp.block = slot / warps_per_block_;
    warp.index = static_cast<std::uint8_t>(slot % warps_per_block_);
    warp.sm = static_cast<std::uint16_t>(blocks_[warp.block].sm = warp.block % sm_count_);
    const std::uint32_t on_sm = warp.block / sm_count_ * warps_per_block_ + warp.index;
    warp.scheduler = static_cast<std::uint16_t>(warp.sm * gpu_.sm.schedulers + on_sm % gpu_.sm.schedulers);
  }
}

Tick Engine::run(Tick start, const Progress& progress) {
  wheel_.move_to(start - Wheel::bucket_width);
  end_ = start;
  // The first blocks' way to their SMs is part of the launch overhead.
  for (std::uint32_t slot = 0; slot < blocks_.size(); ++slot) start_block(slot, start, no_time);
  std::size_t events = 0;
  while (!wheel_.empty()) {
    const std::vector<std::uint32_t>& due = wheel_.advance();
    for (std::size_t i = 0; i < std::min(2 * lead, due.size()); ++i) hint_warp(due[i]);
    for (std::size_t i = 0; i < std::min(lead, due.size()); ++i) hint_stage(due[i]);
    for (std::size_t i = 0; i < due.size(); ++i) {
      if (i + 2 * lead < due.size()) hint_warp(due[i + 2 * lead]);
      if (i + lead < due.size()) hint_stage(due[i + lead]);
      if (due[i] < block_event) {
        run_warp(due[i]);
      } else {
        end_block(due[i] - block_event);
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
  return end_;
}

inline void Engine::hint_warp(std::uint32_t event) const {
  if (event < block_event) hint_host(&warps_[event]);
}

inline void Engine::hint_stage(std::uint32_t event) const {
  if (event >= block_event) return;
  const Warp& warp = warps_[event];
  hint_host(warp.cursor);
  hint_host(warp.cursor + 7);
  const std::uint32_t awaited = warp.stage != nullptr && warp.stage->reads != 0 ? warp.stage->slots[0].slot : 0;
  hint_host(scoreboard_.data() + event * scoreboard_width_ + awaited);
  hint_host(&schedulers_[warp.scheduler]);
  hint_host(&schedulers_[warp.scheduler].pipes[static_cast<int>(Pipe::fma)]);
  memory_.l1().foresee(warp.sm);
}

Tick Engine::busiest_scheduler() const {
  Tick most;
  for (const Scheduler& scheduler : schedulers_) {
    most = std::max(most, scheduler.issue.busy());
    for (const Port& pipe : scheduler.pipes) most = std::max(most, pipe.busy());
  }
  return most;
}

void Engine::start_block(std::uint32_t slot, Tick time, Tick latency) {
  Chunk& chunk = feeder_.next_block();
  take_chunk(chunk);
  Block& block = blocks_[slot];
  block.ordinal = next_ordinal_++;
  block.number = chunk.block;
  block.gang = plan_.gang(block.ordinal);
  block.live_warps = warps_per_block_;
  block.ended = false;
  ++blocks_had_[block.sm];
  for (Barrier& barrier : block.barriers) barrier.arrived = 0;
  const Tick interval = ticks(gpu_.launch.block_interval_ns * gpu_.sm.clock_mhz / 1000 * 64) / 64;
  // A gang takes as long to dispatch as its blocks would, and starts with the middle one.
  const std::uint32_t members = plan_.members(block.ordinal);
  block.start = block.end = dispatcher_.reserve(time, interval * members) - interval * (members / 2 + 1) + latency;
  for (std::uint32_t i = 0; i < warps_per_block_; ++i) {
    Warp& warp = warps_[slot * warps_per_block_ + i];
    warp.chunk = &chunk;
    warp.cursor = chunk.words.data() + chunk.starts[i];
    warp.time = warp_starters_[block.sm].reserve(block.end, warp_interval_) - warp_interval_;
    wheel_.post(warp.time, slot * warps_per_block_ + i);
  }
}

void Engine::end_block(std::uint32_t slot) {
  Block& block = blocks_[slot];
  if (block.end > wheel_.now() + slack) return wheel_.post(block.end, block_event + slot);
  if (!std::exchange(block.ended, true)) {
    end_ = std::max(end_, block.end);
    ++ended_blocks_;
    ended_members_ += plan_.members(block.ordinal);
    sum_of_ends_ += cycles_of(block.end) * plan_.members(block.ordinal);
  }
  if (next_ordinal_ == plan_.size()) return;
  if (const Tick vacant = block.end + stagger(block); vacant > wheel_.now() + slack)
    return wheel_.post(vacant, block_event + slot);
  start_block(slot, wheel_.now(), ticks(gpu_.launch.block_latency));
}

// Here an SM's blocks share it evenly and end together. Real schedulers favour the oldest, so places fall free one by
// one, and an SM that is only a little ahead does not take more than its share of the last blocks.
Tick Engine::stagger(const Block& block) const {
  const std::uint64_t share = (plan_.size() - 1) / sm_count_ + 1, places = (blocks_.size() - 1) / sm_count_ + 1;
  if (blocks_had_[block.sm] < share || plan_.size() - next_ordinal_ > blocks_.size()) return no_time;
  const std::uint64_t beyond = std::min(blocks_had_[block.sm] - share, places - 1);
  return (block.end - block.start) * (2 * beyond + 1) / (2 * places);
}

void Engine::take_chunk(const Chunk& chunk) {
  if (chunk.use_count > memory_.accounts().size())
    memory_.open_accounts(feeder_.uses().from(memory_.accounts().size()));
  if (chunk.slot_count <= scoreboard_width_) return;
  const std::size_t width = std::max<std::size_t>(chunk.slot_count, 2 * scoreboard_width_);
  std::pmr::vector<Tick> wider(warps_.size() * width, &arena_);
  for (std::size_t warp = 0; warp < warps_.size(); ++warp)
    std::copy_n(scoreboard_.data() + warp * scoreboard_width_, scoreboard_width_, wider.data() + warp * width);
  scoreboard_ = std::move(wider);
  scoreboard_width_ = width;
}

inline void Engine::run_warp(std::uint32_t slot) {
  Warp& warp = warps_[slot];
  const Tick now = wheel_.now(), horizon = now + slack;
  for (;;) {
    if (warp.stage == nullptr && !next_segment(warp)) return;
    const Stage& stage = *warp.stage;
    if (!warp.issued) {
      const Tick* ready = scoreboard_.data() + slot * scoreboard_width_;
      for (unsigned i = 0; i < stage.reads; ++i)
        warp.time = std::max(warp.time, ready[stage.slots[i].slot] - Tick{stage.slots[i].lead});
      if (warp.time > horizon) break;
      issue(warp, stage, now);
    }
    // Only what touches a shared unit must wait its turn.
    warp.issued = stage.action != Action::none && warp.time > horizon;
    if (warp.issued) break;
    if (Scheduler& scheduler = schedulers_[warp.scheduler];
        scheduler.favourite != nobody && scheduler.favourite != slot && stage.loads()) {
      warp.issued = true;
      scheduler.passed_over.emplace_back(blocks_[warp.block].ordinal, slot);
      return;
    }
    if (stage.action == Action::memory && !std::exchange(warp.hinted, stage.store_follows) &&
        memory_.foresee_sets(warp.sm, slot, std::bit_cast<WarpRequest>(*warp.cursor), warp.cursor + 1)) {
      warp.hinted = warp.issued = true;
      hinted_lines_ += std::bit_cast<WarpRequest>(*warp.cursor).lines;
      return hinted_.push_back(slot);
    }
    warp.stage = stage.last ? nullptr : &stage + 1;
    if (stage.action != Action::none && !act(slot, warp, stage)) return;
  }
  wheel_.post(warp.time, slot);
}

void Engine::run_hinted() {
  running_.swap(hinted_);
  hinted_.clear();
  hinted_lines_ = 0;
  for (const std::uint32_t slot : running_) {
    const Warp& warp = warps_[slot];
    memory_.foresee_ways(warp.sm, slot, std::bit_cast<WarpRequest>(*warp.cursor), warp.cursor + 1);
  }
  for (const std::uint32_t slot : running_) run_warp(slot);
}

// Returns false once the warp has ended.
inline bool Engine::next_segment(Warp& warp) {
  Word word = *warp.cursor++;
  while (word == chunk_ends) {
    Chunk& next = feeder_.after(*warp.chunk);
    feeder_.leave(*warp.chunk);
    take_chunk(next);
    warp.chunk = &next;
    warp.cursor = next.words.data() + next.starts[warp.index];
    word = *warp.cursor++;
  }
  if (word == warp_ends) {
    end_warp(warp);
    return false;
  }
  warp.stage = std::bit_cast<const Stage*>(word);
  return true;
}

void Engine::end_warp(Warp& warp) {
  feeder_.leave(*warp.chunk);
  Block& block = blocks_[warp.block];
  block.end = std::max({block.end, warp.time, warp.released});
  // The launch overhead covers a last write's way to an idle L2.
  end_ = std::max(end_, warp.answered - write_latency_);
  if (--block.live_warps == 0) return wheel_.post(block.end, block_event + warp.block);
  for (Barrier& barrier : block.barriers) release_if_complete(block, barrier);
}

// The stage ends when its own dependencies allow, or when the scheduler has got through its backlog and this work.
inline void Engine::issue(Warp& warp, const Stage& stage, Tick now) {
  Scheduler& scheduler = schedulers_[warp.scheduler];
  const Tick issued = scheduler.issue.reserve(now, Tick{stage.issue});
  Tick served = issued, started = issued - Tick{stage.issue};
  if (stage.alu != 0) {
    const Tick alu = scheduler.pipes[static_cast<int>(Pipe::alu)].reserve(now, Tick{stage.alu});
    served = std::max(served, alu);
    started = std::max(started, alu - Tick{stage.alu});
  }
  if (stage.other != 0) {
    const Tick other = scheduler.pipes[static_cast<int>(stage.other_pipe)].reserve(now, Tick{stage.other});
    served = std::max(served, other);
    started = std::max(started, other - Tick{stage.other});
  }
  if (now - scheduler.window_start >= scheduler_window) measure_load(scheduler, now);
  Tick delay = std::max(for_each_cycle(started - warp.time, contention_), scheduler.stall_wait * stage.stalls);
  if (stage.parameters != 0)
    delay = std::max(delay, memory_.constants().read_parameters(warp.sm, now, stage.parameters) - warp.time);
  warp.time += Tick{stage.alone};
  if (!stage.in_burst) warp.time = std::max(warp.time + delay, served);
}

// A warp that comes back from a stall queues behind those that came back before it.
void Engine::measure_load(Scheduler& scheduler, Tick now) const {
  constexpr double most_load = 0.8;  // past this the backlog itself holds warps up
  const Tick work = std::max(scheduler.issue.busy(), scheduler.pipes[static_cast<int>(Pipe::alu)].busy());
  const double load = std::min(
      most_load, others_share_ * cycles_of(work - scheduler.window_work) / cycles_of(now - scheduler.window_start));
  scheduler.stall_wait = ticks(gpu_.issue.stall_wait * load / (1 - load));
  scheduler.window_start = now;
  scheduler.window_work = work;
}

// Returns false if the warp must wait for another.
inline bool Engine::act(std::uint32_t slot, Warp& warp, const Stage& stage) {
  switch (stage.action) {
    case Action::memory: return access_memory(slot, warp, stage);
    case Action::barrier: return arrive(slot, warp, stage);
    case Action::shuffle: {
      const Answer answer = memory_.l1().shuffle({wheel_.now(), warp.time, warp.sm}, shuffle_passes(stage.amount));
      fill_slots(slot, stage, answer.done);
      warp.time = answer.accepted;
      break;
    }
    case Action::fence:
      // Beyond the block, a fence also makes a round trip to L2.
      warp.time = stage.amount == 0 ? std::max(warp.time, memory_.l1().banks_free_at(warp.sm)) + ticks(gpu_.l1.latency)
                                    : std::max(warp.time, warp.answered) + ticks(gpu_.l2.latency);
      break;
    case Action::sleep: warp.time += ticks(std::min(stage.amount, 1'000'000U) * gpu_.sm.clock_mhz / 1000); break;
    default: handle_copies(slot, warp, stage);
  }
  return true;
}

inline Answer Engine::make_request(const Requester& who, WarpRequest request, Warp& warp, const Stage& stage) {
  switch (request.kind) {
    case WarpRequest::none: return {no_time, memory_.l1().idle(who)};
    case WarpRequest::shared:
    case WarpRequest::shared_atomic: return memory_.l1().shared(who, request);
    case WarpRequest::constant: return memory_.constants().load(who, request, warp.cursor);
    default: break;
  }
  const Gang* gang = sm_count_ == gpu_.sm.count ? nullptr : blocks_[warp.block].gang;
  return request.kind == WarpRequest::load    ? memory_.load(who, gang, request, warp.cursor)
         : request.kind == WarpRequest::store ? memory_.store(who, gang, request, warp.cursor)
                                              : memory_.atomic(who, gang, request, warp.cursor, stage.writes != 0);
}

inline bool Engine::access_memory(std::uint32_t slot, Warp& warp, const Stage& stage) {
  auto request = std::bit_cast<WarpRequest>(*warp.cursor);
  Scheduler& scheduler = schedulers_[warp.scheduler];
  const Tick asked = warp.time;
  for (; request.waits; request = std::bit_cast<WarpRequest>(*(warp.cursor += 3))) {
    if (!may_proceed(slot, warp)) {
      if (scheduler.favourite == slot) end_turn(scheduler, asked);
      warp.stage = &stage;
      warp.issued = true;
      return false;
    }
    // A wait for several warps is led by a request with no lanes for each.
    if (request.kind != WarpRequest::none || !request.continued) break;
  }
  Tick done;
  do {
    request = std::bit_cast<WarpRequest>(*warp.cursor);
    warp.cursor += request.waits ? 3 : 1;
    const Answer answer = make_request({wheel_.now(), warp.time, warp.sm, slot}, request, warp, stage);
    if (request.signals) {
      // A write can be seen half way to its acknowledgement, and an arrival once the copies before it have landed.
      const Tick seen = std::max((warp.time + std::max(warp.time, answer.done)) / 2,
                                 stage.asynchronous ? copies_of(slot)[0] : no_time);
      signals_.signal(blocks_[warp.block].number, warp.index, seen,
                      [&](std::uint32_t waiter) { wheel_.post(seen, waiter); });
    }
    done = std::max(done, answer.done);
    // A block's place is free once its writes have left the SM.
    warp.released = std::max(warp.released, answer.sent != no_time && stage.writes == 0 ? answer.sent : answer.done);
    if (!stage.store_follows || request.kind != WarpRequest::store) warp.time = answer.accepted;
  } while (request.continued);
  // A greedy scheduler stays with one warp for as long as it can, so a run of loads meets its own lines in L1.
  if (stage.load_follows && warp.time > asked && request.kind == WarpRequest::load && gpu_.issue.greedy)
    scheduler.favourite = slot;
  if (!stage.load_follows && scheduler.favourite == slot) end_turn(scheduler, warp.time);
  warp.answered = std::max(warp.answered, done);
  if (stage.asynchronous) copies_of(slot)[0] = std::max(copies_of(slot)[0], done);
  if (done != no_time) fill_slots(slot, stage, done);
  return true;
}

// The oldest warp goes next.
void Engine::end_turn(Scheduler& scheduler, Tick time) {
  scheduler.favourite = nobody;
  std::ranges::sort(scheduler.passed_over);
  for (const auto& [ordinal, slot] : scheduler.passed_over)
    wheel_.post(warps_[slot].time = std::max(warps_[slot].time, time), slot);
  scheduler.passed_over.clear();
}

bool Engine::may_proceed(std::uint32_t slot, Warp& warp) {
  const Word writer = warp.cursor[1], signal = warp.cursor[2];
  const Wait wait{writer / most_sites, static_cast<std::uint8_t>(signal >> 32), static_cast<std::uint32_t>(signal),
                  static_cast<SiteId>(writer % most_sites)};
  const std::optional<Tick> written =
      signals_.await({slot, blocks_[warp.block].number, static_cast<SiteId>(signal >> 40), wait});
  if (!written) return false;
  warp.time = std::max(warp.time, *written);
  if (warp.time <= wheel_.now() + slack) return true;
  wheel_.post(warp.time, slot);
  return false;
}

inline void Engine::fill_slots(std::uint32_t slot, const Stage& stage, Tick time) {
  Tick* ready = scoreboard_.data() + slot * scoreboard_width_;
  for (unsigned i = 0; i < stage.writes; ++i) ready[stage.slots[stage.reads + i].slot] = time;
}

bool Engine::arrive(std::uint32_t slot, Warp& warp, const Stage& stage) {
  const Word word = *warp.cursor++;
  if (word == barrier_not_taken) return true;
  Block& block = blocks_[warp.block];
  if (block.barriers.size() <= (word & 15)) block.barriers.resize((word & 15) + 1);
  Barrier& barrier = block.barriers[word & 15];
  ++barrier.arrived;
  barrier.expected = static_cast<std::uint32_t>(((word >> 4) + warp_size - 1) / warp_size);
  const Tick interval = ticks(gpu_.issue.barrier_interval);
  barrier.counted = std::max(barrier_counters_[warp.sm].reserve(wheel_.now(), interval),
                             std::max(barrier.counted, warp.time) + interval);
  barrier.latest = std::max({barrier.latest, barrier.counted, memory_.l1().arrive(warp.sm, wheel_.now())});
  const bool waits = stage.amount == 0;
  if (waits) barrier.waiting.push_back(slot);
  release_if_complete(block, barrier);
  return !waits;
}

void Engine::release_if_complete(Block& block, Barrier& barrier) {
  const std::uint32_t expected = barrier.expected == 0 ? block.live_warps : barrier.expected;
  const bool all_wait = barrier.waiting.size() == block.live_warps;
  if (barrier.arrived == 0 || (barrier.arrived < expected && !all_wait)) return;
  const Tick release = std::max(barrier.latest, wheel_.now()) + barrier_latency_;
  for (const std::uint32_t slot : barrier.waiting) wheel_.post(warps_[slot].time = release, slot);
  barrier.waiting.clear();
  barrier.arrived = 0;
}

void Engine::handle_copies(std::uint32_t slot, Warp& warp, const Stage& stage) {
  CopyGroups& groups = copies_of(slot);
  // Groups end in order, so each entry covers the older ones.
  if (stage.action == Action::async_commit) {
    std::shift_right(groups.begin(), groups.end(), 1);
    groups[0] = groups[1];
  } else {
    warp.time = std::max(warp.time, groups[1 + std::min<std::size_t>(stage.amount, groups.size() - 2)]);
  }
}

Engine::CopyGroups& Engine::copies_of(std::uint32_t slot) {
  copies_.resize(warps_.size());
  return copies_[slot];
}

void Engine::report_deadlock() const {
  const std::optional<Signals::Waiter> stuck = signals_.stuck_waiter();
  if (!stuck)
    throw Deadlock{{trace_.info().kernel},
                   "deadlock: warps wait at a barrier that the others never reach",
                   "make every warp that a barrier counts arrive at it"};
  // The sites may still be growing on another thread.
  static_cast<void>(feeder_.finish());
  const std::shared_ptr<const Program> program = trace_.program();
  const Site& waiting = program->sites[stuck->site];
  const std::string writer =
      stuck->wait.writer < program->sites.size() ? program->sites[stuck->wait.writer].source() : "?";
  throw Deadlock{
      {waiting.file, waiting.line},
      text_of("inter-block-wait deadlock: block {} spins on a value that block {} writes at {}, but {} holds "
              "only {} of these blocks at once, and none of them can end",
              stuck->block, stuck->wait.block, writer, gpu_.name, blocks_.size()),
      "launch no more blocks than fit, split the kernel at the wait, or let each block take its place "
      "from an atomic counter"};
}

}  // namespace warpcast
