#include "sim/sm/memory_system.hpp"

#include "sim/core/sectors.hpp"
#include "sim/rules/footprint.hpp"

namespace warpcast {
namespace {

constexpr unsigned constant_ways = 4;

}  // namespace

MemorySystem::MemorySystem(const GpuModel& gpu, const GpuModel& whole, CacheObserver* observer, Folding* folding)
    : gpu_(gpu),
      observer_(observer),
      folding_(folding),
      l2_(gpu, whole),
      sms_(gpu.sm.count),
      textures_((gpu.sm.count + gpu.texture.sms_per_cache - 1) / gpu.texture.sms_per_cache),
      groups_(std::min(gpu.sm.groups, gpu.sm.count)),
      shared_atomic_(ticks(gpu.shared.atomic_interval)),
      shuffle_(ticks(gpu.shared.shuffle_interval)),
      constant_(ticks(gpu.constant.interval)),
      queue_depth_(ticks(gpu.l1.queue_depth)),
      l1_latency_(ticks(gpu.l1.latency)),
      request_(ticks(gpu.l1.request_interval)),
      miss_(ticks(gpu.l1.miss_interval)),
      fill_sector_(ticks(sector_bytes / gpu.l1.fill_bytes_per_cycle / gpu.l1.sms_per_fill_port)),
      store_sector_(ticks(sector_bytes / gpu.l1.store_bytes_per_cycle)),
      merge_window_(ticks(gpu.l1.store_merge_window)),
      crowding_(ticks(gpu.l1.store_crowding)),
      store_queue_(ticks(gpu.l2.store_queue)),
      quad_(ticks(gpu.texture.quad_interval)),
      texture_latency_(ticks(gpu.texture.latency)),
      array_latency_(ticks(gpu.texture.array_latency)),
      retry_(ticks(gpu.shared.retry_latency)),
      miss_latency_(ticks(gpu.l2.latency + gpu.l2.far_latency / 2 + gpu.dram.latency)),
      store_latency_(ticks(gpu.l1.store_latency)),
      texture_miss_(ticks(gpu.texture.miss_latency)) {
  for (std::uint32_t i = 0; i < sms_.size(); ++i) {
    sms_[i].group = i % static_cast<std::uint32_t>(groups_.size());
    sms_[i].side = sms_[i].group % gpu.l2.partitions;
    sms_[i].fill_port = i / gpu.l1.sms_per_fill_port * gpu.l1.sms_per_fill_port;
    sms_[i].texture_cluster = i / gpu.texture.sms_per_cache;
    sms_[i].constants = TagArray(gpu.constant.size / gpu.constant.line, constant_ways, constant_ways, arena_);
  }
  if (gpu.texture.size != 0)
    for (TextureCluster& cluster : textures_)
      cluster.cache = TagArray(gpu.texture.size / line_bytes, gpu.texture.ways, gpu.texture.ways, arena_);
  if (gpu.l2.merged_reads > 1)
    for (Group& group : groups_) group.open_reads.resize(open_reads_a_group);
}

void MemorySystem::begin_launch(const LaunchInfo& launch, std::uint64_t l1_bytes, double clock_stretch,
                                const std::vector<Site>* sites) {
  wavefront_ = ticks(gpu_.shared.wavefront_interval * clock_stretch);
  shared_latency_ = ticks(gpu_.shared.latency * clock_stretch);
  const auto passes = [&](double count) { return ticks(count * gpu_.shared.wavefront_interval * clock_stretch); };
  miss_passes_ = passes(gpu_.l1.miss_passes);
  store_line_passes_ = passes(gpu_.l1.store_line_passes);
  barrier_passes_ = passes(gpu_.shared.barrier_passes);
  if (gpu_.l1.pooled) l1_bytes -= std::min(l1_bytes / 2, gpu_.l1.reserved);
  if (l1_bytes != l1_bytes_) l1_arena_.release();
  for (Sm& sm : sms_) {
    if (l1_bytes != l1_bytes_) {
      sm.l1 = TagArray(l1_bytes / line_bytes, gpu_.l1.ways, gpu_.l1.victim_choices, l1_arena_);
    } else {
      sm.l1.clear();
    }
    sm.constants.clear();
    sm.recent = RecentHits(sm.l1.capacity());
  }
  for (TextureCluster& cluster : textures_) cluster.cache.clear();
  l1_bytes_ = l1_bytes;
  frame_lines_ = (std::uint64_t{launch.local_bytes} + 3) / 4;
  site_names_ = sites;
  sites_.clear();
  if (observer_ != nullptr) observer_->on_launch(launch);
}

MemorySystem::Answer MemorySystem::constant(const Requester& who, Request request, const Word*& lines) {
  Sm& sm = sms_[who.sm];
  const ConstantSpec& spec = gpu_.constant;
  const Tick time = constant_ * static_cast<Tick>(request.data_passes);
  Tick passed = std::max(sm.constant.reserve(who.now, time), who.at + time), done = 0;
  const Tick latency = ticks(spec.latency) - constant_;
  for (unsigned i = 0; i < request.lines; ++i) {
    const std::uint64_t line = line_of(*lines++);
    TagArray::Place place = sm.constants.find(line);
    if (place.found()) {
      TagArray::touch(place);
    } else {
      sm.constants.choose_victim(place);
      TagArray::install(place, line);
      place.line().arrives(passed + latency + ticks(spec.miss_latency));
    }
    // A line that is still on its way is a miss too.
    if (place.line().ready() > who.at + latency)
      passed = std::max(passed, sm.constant.reserve(who.now, ticks(spec.miss_interval)));
    done = std::max(done, place.line().ready());
  }
  return {std::max(done, passed + latency), std::max(who.at, passed - queue_depth_)};
}

MemorySystem::Answer MemorySystem::load(const Requester& who, Request request, const Word*& lines) {
  Sm& sm = sms_[who.sm];
  Answer answer = first_stage(who, request, sm);
  // A miss leaves for L2 once the request has been through the first stage's queue.
  Requester missing_at = who;
  missing_at.at = answer.done - l1_latency_ + (request.texture_unit ? texture_miss_ : 0);
  std::uint32_t id = who.sm;
  TagArray* cache = cache_for(request, sm, id);
  const std::uint64_t first = first_line(who.warp_slot, request);
  const auto keep = static_cast<Route::Keep>(request.keep);
  const Word* const end = lines + request.lines;
  const bool memorable = request.lines >= RecentHits::least_lines && cache == &sm.l1 && observer_ == nullptr;
  const std::uint64_t signature = memorable ? RecentHits::signature(first, lines, end) : 0;
  if (memorable && sm.recent.recall(signature)) {
    sites_[request.site].recalled += request.lines;
    lines = end;
    return answer;
  }
  const Tick hit_time = answer.done;
  const std::uint64_t filled_before = sectors_filled_;
  unsigned late_lines = 0;
  for (; lines != end; ++lines) {
    const std::uint64_t line = first + line_of(*lines);
    const unsigned sectors = sectors_of(*lines);
    TagArray::Place place;
    std::uint64_t name = line;
    if (cache != nullptr) place = look_up(who, request, *cache, name);
    const unsigned missing = place.found() ? sectors & ~place.line().valid : sectors;
    if (observer_ != nullptr && cache != nullptr) observe(request, *cache, id, line, sectors, missing);
    if (place.found()) {
      TagArray::touch(place);
      if (keep == Route::Keep::normal) TagArray::spare(place);
      if (missing != sectors) answer.done = std::max(answer.done, place.line().ready());
    }
    if (missing != 0 || place.line().ready() > hit_time) ++late_lines;
    if (missing == 0) continue;
    const Tick filled = fetch(missing_at, request, sm, line, name, missing);
    answer.done = std::max(answer.done, filled);
    if (cache == nullptr || keep == Route::Keep::never) continue;
    if (!place.found()) make_room(who, request, *cache, id, place, name);
    place.line().valid |= missing;
    place.line().arrives(filled);
  }
  if (memorable && answer.done == hit_time) sm.recent.remember(signature);
  if (late_lines != 0 && !request.texture_unit)
    pass_again(who, request, sm, late_lines, sectors_filled_ != filled_before);
  return answer;
}

MemorySystem::Answer MemorySystem::store(const Requester& who, Request request, const Word*& lines) {
  Sm& sm = sms_[who.sm];
  Answer answer = first_stage(who, request, sm);
  const std::uint64_t first = first_line(who.warp_slot, request);
  const unsigned reach = merging_reach(who, request, sm);
  unsigned half_lines = 0;
  Tick queue = 0;
  for (unsigned i = 0; i < request.lines; ++i) {
    const Word word = *lines++;
    const std::uint64_t line = first + line_of(word);
    const unsigned sectors = sectors_of(word);
    const auto words = (word & partly_written) != 0 ? static_cast<std::uint32_t>(*lines++) : words_of(sectors);
    if (keep_store(who, request, sm, line, sectors, words)) continue;
    half_lines += std::min(sector_count(sectors), 2U);
    const L2::Reply reply = send_store(who, request, sm, line, sectors, words, reach);
    answer.done = std::max(answer.done, reply.done);
    queue = std::max(queue, reply.queue);
  }
  if (!request.texture_unit) sm.data.reserve(who.now, store_line_passes_ * half_lines / 2);
  answer.accepted = std::max(answer.accepted, who.now + queue - store_queue_);
  answer.sent = std::max(answer.accepted, sm.stores.free_at()) + store_latency_;
  return answer;
}

MemorySystem::Answer MemorySystem::atomic(const Requester& who, Request request, const Word*& lines, bool returns) {
  Sm& sm = sms_[who.sm];
  Answer answer = first_stage(who, request, sm);
  const std::uint64_t first = first_line(who.warp_slot, request), dram_before = dram_sectors();
  Tick queue = 0;
  for (unsigned i = 0; i < request.lines; ++i, ++lines) {
    const std::uint64_t line = first + line_of(*lines);
    const unsigned sectors = sectors_of(*lines);
    const Tick sending = sm.stores.queue(who.now, std::max(miss_, store_sector_ * sector_count(sectors)));
    const L2::Caller caller{who.now, who.at, who.sm, sm.side};
    const Folding::Use use = fold(who, line, sectors);
    const L2::Update update{line, sectors, request.kind == Request::float_atomic, use.shared(), returns};
    if (!request.l2) l2_.bypass(caller, line, sectors, true);
    const L2::Reply reply = request.l2 ? l2_.update(caller, use.line(line), use.sectors(sectors), update)
                                       : l2_.bypass(caller, line, sectors, false);
    answer.done = std::max(answer.done, reply.done + std::max<Tick>(0, sending - reply.queue));
    queue = std::max({queue, sending, reply.queue});
    sites_[request.site].l2 += sector_count(sectors);
  }
  sites_[request.site].dram += dram_sectors() - dram_before;
  answer.accepted = std::max(answer.accepted, who.now + queue - store_queue_);
  answer.sent = std::max(answer.accepted, sm.stores.free_at()) + store_latency_;
  return answer;
}

Tick MemorySystem::transfer(Tick now, const Transfer& transfer) {
  const std::uint64_t lines = (transfer.bytes + line_bytes - 1) / line_bytes, to = transfer.to / line_bytes;
  // Only the end of a long transfer leaves a mark on L2; the rest runs at DRAM's speed.
  const std::uint64_t followed = std::min(lines, gpu_.l2.size / line_bytes), skipped = lines - followed;
  const bool cached = l2_.present() && gpu_.paths.global_in_l2;
  if (!transfer.from) {
    for (std::uint64_t i = skipped; cached && i < lines; ++i) l2_.upload(now, to + i);
    return now;
  }
  const double cycles_a_byte = gpu_.sm.clock_mhz / 1000 / gpu_.dram.bandwidth_gbs;
  now += ticks(2 * cycles_a_byte * static_cast<double>((cached ? skipped : lines) * line_bytes));
  Tick done = now;
  for (std::uint64_t i = skipped; cached && i < lines; ++i) {
    const auto sm = static_cast<std::uint32_t>(i / 32 % sms_.size());
    const L2::Caller caller{now, now, sm, sms_[sm].side};
    const L2::Reply read = l2_.read(caller, *transfer.from / line_bytes + i, 15);
    const L2::Reply written = l2_.write(caller, {to + i, 15, words_of(15), sectors_per_line});
    done = std::max({done, read.done, written.done});
    now += std::max<Tick>(0, std::max(read.queue, written.queue) - store_queue_);
  }
  return done;
}

UnitTimes MemorySystem::unit_times() const {
  UnitTimes most;
  for (const Sm& sm : sms_) {
    most.data = std::max(most.data, sm.data.busy());
    most.shared = std::max(most.shared, sm.shared_time);
    most.tags = std::max({most.tags, sm.tags.busy(), sm.misses.busy(), sm.fills.busy(), sm.stores.busy()});
    most.constant = std::max(most.constant, sm.constant.busy());
  }
  for (const TextureCluster& cluster : textures_) most.texture = std::max(most.texture, cluster.unit.busy());
  return most;
}

// The tag look-ups and data passes. `done` is when a request that hits throughout would be answered.
[[gnu::always_inline]] inline MemorySystem::Answer MemorySystem::first_stage(const Requester& who, Request request,
                                                                             Sm& sm) {
  if (request.texture_unit) {
    const Tick time = quad_ * static_cast<Tick>(request.data_passes);
    Tick passed = std::max(textures_[sm.texture_cluster].unit.reserve(who.now, time), who.at + time);
    // In one cache with global data, fetches take turns at its tags, but have their own way out of the banks.
    if (gpu_.l1.pooled && gpu_.texture.size == 0) passed = std::max(passed, sm.tags.reserve(who.now, time));
    return {passed - quad_ + texture_latency_ + (request.array ? array_latency_ : 0),
            std::max(who.at, passed - queue_depth_)};
  }
  const Tick tags = std::max(request_, ticks_per_cycle * static_cast<Tick>(request.tag_passes));
  const Tick data = wavefront_ * static_cast<Tick>(request.data_passes);
  const Tick passed =
      std::max({sm.tags.reserve(who.now, tags), sm.data.reserve(who.now, data), who.at + std::max(tags, data)});
  return {passed - ticks_per_cycle + l1_latency_, std::max(who.at, passed - queue_depth_)};
}

// Lines that hit share passes through the data banks. Those that come late go through with their own tag pass alone.
[[gnu::always_inline]] inline void MemorySystem::pass_again(const Requester& who, Request request, Sm& sm,
                                                            unsigned late_lines, bool missed) {
  const auto lines = static_cast<unsigned>(request.lines);
  const unsigned shared_passes = lines - std::min(lines, static_cast<unsigned>(request.data_passes));
  const unsigned extra = std::min({late_lines, static_cast<unsigned>(request.tag_passes) - 1, shared_passes});
  sm.data.reserve(who.now, (missed ? miss_passes_ : 0) + wavefront_ * extra);
  other_passes_ += extra;
}

[[gnu::always_inline]] inline TagArray* MemorySystem::cache_for(Request request, Sm& sm, std::uint32_t& id) {
  const auto cache = static_cast<Route::Cache>(request.cache);
  if (cache == Route::Cache::l1) return l1_bytes_ == 0 ? nullptr : &sm.l1;
  if (cache == Route::Cache::none || gpu_.texture.size == 0) return nullptr;
  id = static_cast<std::uint32_t>(sms_.size()) + sm.texture_cluster;
  return &textures_[sm.texture_cluster].cache;
}

// `name` is the line, and becomes what the cache knows it by.
[[gnu::always_inline]] inline TagArray::Place MemorySystem::look_up(const Requester& who, Request request,
                                                                    TagArray& cache, std::uint64_t& name) {
  TagArray::Place place = cache.find(name);
  if (place.found() || folding_ == nullptr || request.local) return place;
  const std::uint64_t alias = folding_->alias(name, who.block);
  place = cache.find(alias);
  if (place.found() || !folding_->widely_used(name, who.block)) {
    name = alias;
  } else {
    place = cache.find(name);
  }
  return place;
}

void MemorySystem::evict(const Requester& who, Request request, std::uint32_t id, Line victim, std::uint64_t line) {
  if (observer_ != nullptr) observer_->on_eviction(id, victim.number() * line_bytes, line * line_bytes);
  if (victim.dirty != 0) send_store(who, request, sms_[who.sm], victim.number(), victim.dirty, words_of(victim.dirty));
}

[[gnu::always_inline]] inline void MemorySystem::make_room(const Requester& who, Request request, TagArray& cache,
                                                           std::uint32_t id, TagArray::Place& place,
                                                           std::uint64_t line) {
  cache.choose_victim(place);
  sms_[who.sm].recent.count_install();
  if ((observer_ != nullptr || place.set->dirty != 0) && TagArray::occupied(place)) {
    evict(who, request, id, place.line(), line);
    place.set->dirty &= static_cast<std::uint16_t>(~(1U << place.way));
  }
  TagArray::install(place, line);
  if (static_cast<Route::Keep>(request.keep) == Route::Keep::evict_first) TagArray::doom(place);
}

[[gnu::always_inline]] inline Tick MemorySystem::fetch(const Requester& who, Request request, Sm& sm,
                                                       std::uint64_t line, std::uint64_t name, unsigned sectors) {
  const unsigned count = sector_count(sectors);
  SiteTraffic& site = sites_[request.site];
  site.missed += count;
  site.l2 += count;
  sectors_filled_ += count;
  // Time spent in the first stage's queue has let the later queues drain.
  const Tick waited = who.at - who.now;
  const Tick queue =
      std::max(sm.misses.queue(who.now, miss_), sms_[sm.fill_port].fills.queue(who.now, fill_sector_ * count));
  Group& group = groups_[sm.group];
  OpenRead* open = group.open_reads.empty() ? nullptr : &group.open_reads[deal(name, open_reads_a_group)];
  if (open != nullptr && open->line == name && open->done > who.at + l1_latency_ && (sectors & ~open->sectors) == 0 &&
      open->riders < gpu_.l2.merged_reads) {
    ++open->riders;
    return std::max(open->done, who.at + queue + ticks(gpu_.l2.latency));
  }
  const Folding::Use use = fold(who, line, sectors);
  const std::uint64_t dram_before = dram_sectors();
  const L2::Caller caller{who.now, who.at, who.sm, sm.side};
  const L2::Reply reply =
      request.l2 ? l2_.read(caller, use.line(line), use.sectors(sectors)) : l2_.bypass(caller, line, sectors, false);
  site.dram += dram_sectors() - dram_before;
  const Tick done = std::max(use.ready(), reply.done + std::max<Tick>(0, queue - reply.queue - waited));
  if (open != nullptr) *open = {name, done, sectors, 1};
  return done;
}

// Updates L1. Returns whether the store ends there for now.
[[gnu::always_inline]] inline bool MemorySystem::keep_store(const Requester& who, Request request, Sm& sm,
                                                            std::uint64_t line, unsigned sectors, std::uint32_t words) {
  std::uint32_t id = who.sm;
  TagArray* cache = cache_for(request, sm, id);
  if (cache == nullptr) return false;
  std::uint64_t name = line;
  TagArray::Place place = look_up(who, request, *cache, name);
  const bool stays = request.local && gpu_.l1.local_write_back;
  if (!stays && !gpu_.l1.stores_allocate) {
    if (place.found()) TagArray::drop(place);
    if (place.found()) sm.recent.forget();
    return false;
  }
  if (place.found()) {
    TagArray::touch(place);
  } else if (static_cast<Route::Keep>(request.keep) == Route::Keep::never) {
    return false;
  } else {
    make_room(who, request, *cache, id, place, name);
  }
  place.line().words |= words;
  place.line().valid |= stays ? sectors : whole_sectors(place.line().words);
  if (stays) {
    place.line().dirty |= sectors;
    place.set->dirty |= static_cast<std::uint16_t>(1U << place.way);
  }
  return stays;
}

// How many of the latest lines a store may still join. Once stores queue up, those of a varying number of warps
// alternate, on average one from each scheduler, and each warp has its share of the buffer.
[[gnu::always_inline]] inline unsigned MemorySystem::merging_reach(const Requester& who, Request request,
                                                                   const Sm& sm) {
  unsigned reach = request.l2 ? gpu_.l1.merged_store_lines : 0;
  const unsigned schedulers = gpu_.sm.schedulers;
  if (sm.stores.free_at() > who.at + crowding_)
    reach /= (schedulers + 1) / 2 + scale_to(++stores_made_ * 0x9E3779B9U, schedulers + 1);
  return request.lines <= reach ? reach : 0;
}

L2::Reply MemorySystem::send_store(const Requester& who, Request request, Sm& sm, std::uint64_t line, unsigned sectors,
                                   std::uint32_t words, unsigned reach) {
  const L2::Caller caller{who.now, who.at, who.sm, sm.side};
  const Folding::Use use = fold(who, line, sectors);
  PendingStore* joined = nullptr;
  for (unsigned age = 1; age <= reach && joined == nullptr; ++age) {
    PendingStore& pending = sm.pending[(sm.next_store - age) % sm.pending.size()];
    if (pending.line == line && pending.leaves >= who.at) joined = &pending;
  }
  const unsigned count = sector_count(joined != nullptr ? sectors & ~joined->sectors : sectors);
  sites_[request.site].l2 += count;
  // A byte mask travels as one more sector.
  const Tick time = joined != nullptr ? store_sector_ * count
                                      : std::max(miss_, store_sector_ * (count + (words != words_of(sectors) ? 1 : 0)));
  const Tick sending = sm.stores.queue(who.now, time);
  const L2::Write write{use.line(line), use.sectors(sectors), use.words(words), count, joined != nullptr, use.shared()};
  L2::Reply reply = request.l2 ? l2_.write(caller, write) : l2_.bypass(caller, line, sectors, true);
  if (joined != nullptr) {
    joined->sectors |= sectors;
    joined->leaves = std::max(joined->leaves, who.at + merge_window_);
    return {joined->done, count != 0 ? std::max(reply.queue, sending) : 0};
  }
  reply.done += std::max<Tick>(0, sending - reply.queue);
  reply.queue = std::max(reply.queue, sending);
  sm.pending[sm.next_store++ % sm.pending.size()] = {line, std::max(who.at, who.now + sending) + merge_window_,
                                                     reply.done, sectors};
  return reply;
}

void MemorySystem::observe(Request request, const TagArray& cache, std::uint32_t id, std::uint64_t line,
                           unsigned sectors, unsigned missing) {
  for (unsigned sector = 0; sector < sectors_per_line; ++sector)
    if ((sectors >> sector & 1) != 0)
      observer_->on_lookup({id, cache.capacity() * line_bytes, line_bytes, &(*site_names_)[request.site],
                            line * line_bytes + std::uint64_t{sector} * sector_bytes, (missing >> sector & 1) == 0});
}

}  // namespace warpcast
