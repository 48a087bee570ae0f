#include "sim/sm/sm_memory.hpp"

#include "sim/core/checked.hpp"

namespace warpcast {
namespace {

// The tags of so few SMs stay in the host's cache.
constexpr std::uint32_t few_sms = 32;

// How many 16-byte pieces of a line hold one of these words.
std::uint8_t halves_of(std::uint32_t words) {
  words |= words >> 2;
  return static_cast<std::uint8_t>(std::popcount((words | words >> 1) & 0x11111111U));
}

}  // namespace

SmMemory::SmMemory(const GpuModel& gpu, Link& link, MemorySystem* behind, CacheObserver* observer)
    : l1_(gpu),
      textures_(gpu, l1_),
      constants_(gpu),
      around_{link, gpu.l1.stores_allocate, gpu.l1.local_write_back, observer},
      behind_(behind),
      local_shifts_(gpu.sm.count),
      l1_latency_(ticks(gpu.l1.latency)),
      store_queue_(ticks(gpu.l2.store_queue)) {}

void SmMemory::begin_launch(const Launch& launch) {
  l1_.begin_launch(launch.l1_bytes, launch.clock_stretch, launch.sms);
  textures_.begin_launch(launch.warp_slots);
  constants_.begin_launch();
  accounts_.clear();
  frame_lines_ = (std::uint64_t{launch.info.local_bytes} + 3) / 4;
  for (std::size_t i = 0; i < local_shifts_.size(); ++i)
    local_shifts_[i] = Shift(0, (i + 1) * launch.warp_slots * frame_lines_ * line_bytes);
  late_passes_ = 0;
  worth_foreseeing_ = behind_ != nullptr && launch.sms > few_sms;
  around_.sites = launch.sites;
  around_.local_shifts = local_shifts_;
  around_.looked_up = around_.hit = {};
  if (around_.observer != nullptr) around_.observer->on_launch(launch.info);
}

void SmMemory::open_accounts(const std::vector<SiteUse>& uses) {
  for (const SiteUse& use : uses) {
    const auto brought = brought_.find({use.site, use.array});
    accounts_.push_back(std::make_unique<Account>(
        Account{.use = use, .brought = brought != brought_.end() ? &brought->second : nullptr}));
  }
}

[[gnu::always_inline]] inline Caller SmMemory::caller_of(const Requester& who, const Gang* gang, WarpRequest request) {
  Caller caller{who.now, who.at, who.sm, request.l2 == 0, accounts_[request.use].get()};
  if (gang != nullptr)
    caller.followers =
        request.local ? around_.local_shifts.first(gang->followers) : gang->shifts_in(caller.account->use.array);
  return caller;
}

[[gnu::always_inline]] inline Answer SmMemory::first_stage(const Requester& who, WarpRequest request) {
  return request.texture_unit ? textures_.pass(who, request) : l1_.pass(who, request);
}

[[gnu::always_inline]] inline FirstLevelCache& SmMemory::cache_for(std::uint32_t sm, WarpRequest request) {
  const auto cache = static_cast<Route::Cache>(request.cache);
  return cache == Route::Cache::l1 ? l1_.cache(sm) : cache == Route::Cache::none ? no_cache_ : textures_.cache(sm);
}

[[gnu::flatten]] Answer SmMemory::load(const Requester& who, const Gang* gang, WarpRequest request,
                                       const Word*& lines) {
  Answer answer = first_stage(who, request);
  // A miss leaves for L2 once the request has been through the first stage's queue.
  const Tick miss_time = answer.done - l1_latency_ + (request.texture_unit ? textures_.miss_delay() : no_time);
  const Caller caller = caller_of(who, gang, request);
  const FirstLevelCache::Outcome outcome =
      cache_for(who.sm, request)
          .load(around_, caller, {request, frame_of(who.warp_slot, request), answer.done, miss_time}, lines);
  answer.done = outcome.done;
  if (request.texture_unit) textures_.keep_order(who, request, answer);
  if (outcome.late_lines == 0 || request.texture_unit) return answer;
  if (request.bypasses_banks()) {
    l1_.take_copied_lines(who, request.lines);
  } else {
    late_passes_ += l1_.pass_again(who, request, outcome) * caller.blocks();
  }
  answer.held = l1_.keep_pending(who, request, outcome.done);
  return answer;
}

[[gnu::flatten]] Answer SmMemory::store(const Requester& who, const Gang* gang, WarpRequest request, unsigned in_turn,
                                        const Word*& lines) {
  Answer answer = first_stage(who, request);
  const FirstLevelCache::Sent sent =
      cache_for(who.sm, request)
          .store(around_, caller_of(who, gang, request), request, frame_of(who.warp_slot, request), in_turn, lines);
  if (const Tick filled = sent.filled - l1_latency_; filled > answer.accepted) {
    l1_.hold_tags(who.sm, filled);
    answer.accepted = filled;
  }
  if (!request.texture_unit) l1_.read_out(who, sent.half_lines);
  return once_written(who, answer, sent.latest);
}

Answer SmMemory::atomic(const Requester& who, const Gang* gang, WarpRequest request, const Word*& lines) {
  const Answer answer = first_stage(who, request);
  const Caller caller = caller_of(who, gang, request);
  Reply latest;
  for (unsigned i = 0; i < request.lines; ++i, lines += (*lines & partly_written) != 0 ? 2 : 1) {
    const bool partial = (*lines & partly_written) != 0;
    const auto words = partial ? static_cast<std::uint32_t>(lines[1]) : sectors_of(*lines).words();
    const AtomicWork work{.floating = request.kind == WarpRequest::float_atomic,
                          .partial = partial,
                          .halves = request.doubles() ? halves_of(words) : std::uint8_t{0}};
    const Reply reply =
        around_.link.update(caller, {line_of(*lines) + frame_of(who.warp_slot, request), sectors_of(*lines), work});
    latest = {std::max(latest.done, reply.done), std::max(latest.queue, reply.queue)};
  }
  return once_written(who, answer, latest);
}

// A backlog that the store queue cannot take holds up the scheduler's queue.
inline Answer SmMemory::once_written(const Requester& who, Answer answer, Reply latest) const {
  const Tick held = who.now + latest.queue - store_queue_;
  return {std::max(answer.done, latest.done), answer.accepted,
          std::max({who.at, answer.accepted, held, around_.link.drained_at(who.sm)}), held};
}

[[gnu::always_inline]] inline void SmMemory::foresee(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request,
                                                     const Word* word, bool near) {
  const Account& account = *accounts_[request.use];
  FirstLevelCache& cache = l1_.cache(sm);
  const bool written = request.kind != WarpRequest::load, deep = 4 * account.l2.sectors() > account.lines;
  const std::uint64_t frame = frame_of(warp_slot, request);
  // The first line stands for a coalesced request's others.
  if (near && request.lines != 0 && deep) behind_->foresee_way_there(sm, line_of(*word) + frame, written);
  for (unsigned i = 0; i < request.lines; ++i, word += (*word & partly_written) != 0 ? 2 : 1) {
    if (cache.present()) cache.foresee(line_of(*word) + frame, written, near);
    if (deep) behind_->foresee_tags(sm, line_of(*word) + frame, written, near);
  }
}

bool SmMemory::foresee_sets(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request, const Word* lines) {
  if (request.kind < WarpRequest::load || request.waits || !worth_foreseeing_) return false;
  Account& account = *accounts_[request.use];
  account.lines += request.lines;
  if (2 * account.recalled > account.lines) return false;
  foresee(sm, warp_slot, request, lines, false);
  return true;
}

void SmMemory::foresee_ways(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request, const Word* lines) {
  foresee(sm, warp_slot, request, lines, true);
}

// They go straight between shared memory and the link, past L1's tags and its banks.
Answer SmMemory::copy(const Requester& who, const Gang* gang, WarpRequest request, const Word*& lines, Tick interval,
                      Tick latency) {
  Caller caller = caller_of(who, gang, request);
  Reply latest;
  for (unsigned i = 0; i < request.lines; ++i, caller.at += interval) {
    const Word word = *lines++;
    const Sectors sectors = sectors_of(word);
    Reply reply;
    if (request.kind == WarpRequest::load) {
      if constexpr (checked_build) around_.looked_up += sectors.bytes() * caller.blocks();
      caller.account->missed += sectors.bytes() * caller.blocks();
      reply.done = around_.link.fetch(caller, line_of(word), sectors);
    } else if (request.kind == WarpRequest::store) {
      const auto words = (word & partly_written) != 0 ? static_cast<std::uint32_t>(*lines++) : sectors.words();
      reply = around_.link.store(caller, line_of(word), sectors, words, unmerged);
    } else {
      reply = around_.link.update(caller, {line_of(word), sectors, {request.kind == WarpRequest::float_atomic}});
    }
    latest = {std::max(latest.done, reply.done), std::max(latest.queue, reply.queue)};
  }
  Answer answer = once_written(who, {.accepted = caller.at}, latest);
  // L2's latency is that of a load, which includes L1's.
  answer.done += latency - l1_latency_;
  return answer;
}

}  // namespace warpcast
