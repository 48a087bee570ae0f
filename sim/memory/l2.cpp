#include "sim/memory/l2.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "sim/core/sectors.hpp"
#include "sim/rules/footprint.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t hot_sectors_tracked = 4096;
// Over this long the crossbar's load is averaged.
constexpr Tick crossbar_window = ticks(512);

unsigned way_count(unsigned ways) {
  return sector_count(ways & 15) + sector_count(ways >> 4 & 15) + sector_count(ways >> 8 & 15) +
         sector_count(ways >> 12);
}

}  // namespace

L2::L2(const GpuModel& gpu, const GpuModel& whole)
    : atomic_units_(whole.l2.slices),
      hot_sectors_(hot_sectors_tracked),
      dram_(gpu),
      partition_count_(gpu.l2.size == 0 ? 0 : gpu.l2.partitions),
      slices_a_side_(std::max(1U, gpu.l2.slices / gpu.l2.partitions)),
      homes_(slices_a_side_ * std::max(partition_count_, 1U)),
      atomic_homes_(whole.l2.slices),
      interleave_shift_(static_cast<unsigned>(std::bit_width(gpu.l2.interleave / line_bytes)) - 1),
      latency_(ticks(gpu.l2.latency)),
      latency_spread_(ticks(std::min(gpu.l2.latency_spread, gpu.l2.latency))),
      sm_spread_(ticks(std::min(gpu.l2.sm_spread, gpu.l2.latency / 2))),
      far_latency_(ticks(gpu.l2.far_latency)),
      dram_latency_(ticks(gpu.dram.latency)),
      atomic_interval_(ticks(whole.l2.atomic_interval * whole.sm.count / gpu.sm.count)),
      least_atomic_(ticks(whole.l2.least_atomic_interval * whole.sm.count / gpu.sm.count)),
      atomic_return_(ticks(whole.l2.atomic_return_interval * whole.sm.count / gpu.sm.count)),
      atomic_miss_(ticks(whole.l2.atomic_miss_interval * whole.sm.count / gpu.sm.count)),
      same_address_interval_(ticks(gpu.l2.same_address_interval)),
      completion_hold_(ticks(gpu.l2.completion_hold)),
      loaded_latency_(ticks(gpu.l2.loaded_latency)),
      machines_((whole.sm.count + gpu.sm.count / 2) / gpu.sm.count) {
  const L2Spec& l2 = gpu.l2;
  slices_.resize(std::size_t{slices_a_side_} * l2.partitions);
  for (std::uint32_t side = 0; side < partition_count_; ++side)
    partitions_[side] = TagArray(l2.size / line_bytes / l2.partitions, l2.ways, l2.victim_choices, arena_);
  dirty_ways_ = static_cast<unsigned>(std::lround(16 * l2.dirty_share * partitions_[0].ways()));
  partial_ways_ = static_cast<unsigned>(std::lround(16 * l2.partial_share * partitions_[0].ways()));

  const double slice_cycles_per_ns = static_cast<double>(slices_.size()) * gpu.sm.clock_mhz / 1000;
  const double lookup = slice_cycles_per_ns / l2.requests_per_ns;
  for (unsigned sectors = 1; sectors <= sectors_per_line; ++sectors) {
    const double moved = slice_cycles_per_ns * sector_bytes * sectors;
    reads_[sectors] = {ticks(lookup), ticks(moved / l2.bandwidth_gbs)};
    writes_[sectors] = {ticks(lookup * l2.write_cost), ticks(moved / l2.write_gbs)};
  }
  partial_write_ = ticks(slice_cycles_per_ns * sector_bytes / l2.write_gbs * l2.partial_write_cost);
  fabric_sector_ = ticks(slice_cycles_per_ns * sector_bytes / l2.fabric_gbs);

  const auto together = static_cast<unsigned>(gpu.dram.fetch / sector_bytes);
  for (unsigned missing = 0; missing < 16; ++missing)
    for (unsigned first = 0; first < sectors_per_line; first += together)
      if (const unsigned group = ((1U << together) - 1) << first; (missing & group) != 0)
        fetched_for_[missing] |= group;
}

L2::Reply L2::read(const Caller& caller, std::uint64_t line, unsigned sectors) {
  const Path path = path_to(caller, line);
  ++counts_.requests;
  counts_.sectors_read += sector_count(sectors);
  note_work(caller.now, reads_[sector_count(sectors)]);
  Tick queue = path.near->serve(caller.now, reads_[sector_count(sectors)]), eviction = 0;
  Line& near = obtain(caller.side, caller.now, line, path.salt, eviction).line();
  const unsigned missing = sectors & ~near.valid;
  counts_.sectors_hit += sector_count(sectors & ~missing);
  const Tick hit_time = caller.at + path.latency;
  if (missing == 0) return {std::max(hit_time + queue, near.ready()), queue};
  if (!path.far) return {fetch(near, caller.now, missing, hit_time, queue), queue};

  const unsigned asked = fetched_for_[missing] & ~near.valid;
  near.valid |= asked;
  queue = std::max(queue, cross(path, caller.now, sector_count(asked), reads_[sector_count(asked)]));
  Line& home = obtain(path.home_side, caller.now, line, path.salt, eviction).line();
  const Tick done =
      (missing & ~home.valid) == 0
          ? std::max(hit_time + far_latency_ + queue, home.ready() + far_latency_ / 2)
          : fetch(home, caller.now, missing & ~home.valid, hit_time + far_latency_ / 2, queue) + far_latency_ / 2;
  near.arrives(done);
  return {done, queue};
}

L2::Reply L2::write(const Caller& caller, const Write& write) {
  const auto [line, sectors, words, sent, merged, crowded] = write;
  const Path path = path_to(caller, line);
  Tick queue = 0;
  if (sent != 0) {
    Work work = writes_[sent];
    if (merged) work.tags = 0;
    const bool partial = !merged && (sectors & ~whole_sectors(words)) != 0;
    if (partial) work.data += partial_write_;
    counts_.requests += merged ? 0 : 1;
    counts_.sectors_written += sent;
    note_work(caller.now, work);
    queue = path.near->serve(caller.now, work);
    if (path.far) queue = std::max(queue, cross(path, caller.now, sent, work));
    // Part of a sector is read, changed and written back. The next such write to it waits, and so does all behind it.
    if (const std::uint64_t place = line << 4 | sectors;
        partial && std::exchange(path.home->last_written, place) == place)
      queue = std::max(queue, path.home->tags.queue(caller.now, same_address_interval_ * (crowded ? machines_ : 1)));
  }
  const TagArray::Place home = obtain(path.home_side, caller.now, line, path.salt, queue);
  queue = std::max(queue, soil(path.home_side, home, caller.now, sectors, words));
  if (path.far) obtain(caller.side, caller.now, line, path.salt, queue).line().valid |= sectors & home.line().valid;
  return {caller.at + path.latency + (path.far ? far_latency_ : 0) + queue, queue};
}

L2::Reply L2::update(const Caller& caller, std::uint64_t line, unsigned sectors, const Update& update) {
  const Path path = path_to(caller, line);
  const unsigned count = sector_count(sectors);
  ++counts_.requests;
  counts_.sectors_updated += count;
  Tick queue = path.near->serve(caller.now, writes_[count]);
  if (path.far) queue = std::max(queue, cross(path, caller.now, count, writes_[count]));
  const TagArray::Place home = obtain(path.home_side, caller.now, line, path.salt, queue);
  const Tick hit_time = caller.at + path.latency + (path.far ? far_latency_ : 0);
  const unsigned missing = sectors & ~home.line().valid;
  queue = std::max(queue, serialise(caller.now, update, missing != 0));
  const Tick done = missing == 0 ? std::max(hit_time + queue, home.line().ready())
                                 : fetch(home.line(), caller.now, missing, hit_time, queue);
  return {done, std::max(queue, soil(path.home_side, home, caller.now, sectors, 0))};
}

L2::Reply L2::bypass(const Caller& caller, std::uint64_t line, unsigned sectors, bool write) {
  const unsigned count = sector_count(sectors);
  if (write) {
    const Tick queue = dram_.write(caller.now, line, count, 0, dram_.note_written(caller.now, line)).queue;
    return {caller.at + latency_ + queue, queue};
  }
  const Dram::Delay delay = dram_.read(caller.now, line, count);
  return {caller.at + latency_ + dram_latency_ + delay.queue + delay.service, delay.queue};
}

void L2::upload(Tick now, std::uint64_t line) {
  const Path path = path_to({}, line);
  Tick queue = 0;
  obtain(path.home_side, now, line, path.salt, queue).line().valid = 15;
}

Tick L2::busiest_port() const {
  Tick most = 0;
  for (const Slice& slice : slices_) most = std::max({most, slice.tags.busy(), slice.data.busy(), slice.fabric.busy()});
  return most;
}

Tick L2::busiest_atomic_unit() const {
  Tick most = hottest_sector_;
  for (const AtomicUnit& unit : atomic_units_) most = std::max(most, unit.port.busy());
  return most;
}

[[gnu::always_inline]] inline void L2::note_work(Tick now, Work work) {
  work_ += std::max(work.tags, work.data);
  if (now - window_start_ < crossbar_window) return;
  const Tick available = (now - window_start_) * static_cast<Tick>(slices_.size());
  crossbar_wait_ = loaded_latency_ * std::min(work_, available) / available;
  window_start_ = now;
  work_ = 0;
}

[[gnu::always_inline]] inline L2::Path L2::path_to(const Caller& caller, std::uint64_t line) {
  const std::uint32_t home = home_of(line);
  const std::uint32_t home_side = home >= slices_a_side_ ? 1 : 0;
  const std::uint32_t near = home + (caller.side - home_side) * slices_a_side_;
  const Tick distance = (near * 0x9E3779B9U + caller.sm * 0x6A09E667U) >> 24;
  const Tick remoteness = (caller.sm * 0x9E3779B9U + 0x80000000U) >> 24;
  return {&slices_[near],
          &slices_[home],
          home_side,
          page_salt(line),
          latency_ + crossbar_wait_ + (latency_spread_ * (distance - 128) + sm_spread_ * (remoteness - 128)) / 256,
          home_side != caller.side};
}

// A slice of the GPU has all the atomic units, each as much slower as there are slices. A line that only its own SMs
// update takes turns among that many of them.
Tick L2::serialise(Tick now, const Update& update, bool misses) {
  const auto units = static_cast<std::uint32_t>(atomic_units_.size());
  const std::uint64_t turn = update.crowded ? 0 : counts_.requests % static_cast<std::uint64_t>(machines_);
  AtomicUnit& unit = atomic_units_[(atomic_homes_(update.line >> interleave_shift_) + turn) % units];
  const Tick least = std::exchange(unit.line, update.line) == update.line ? 0 : least_atomic_;
  const Tick work = (atomic_interval_ + (update.returns ? atomic_return_ : 0)) * sector_count(update.sectors);
  Tick queue = unit.port.queue(now, std::max(least, work) + (misses ? atomic_miss_ : 0));
  for (unsigned rest = update.floating ? update.sectors : 0; rest != 0; rest &= rest - 1) {
    const std::uint64_t sector = update.line * sectors_per_line + static_cast<unsigned>(std::countr_zero(rest));
    HotSector& hot = hot_sectors_[deal(sector, hot_sectors_tracked)];
    if (hot.sector != sector && hot.port.free_at() > now + latency_) continue;
    if (hot.sector != sector) hot = {sector, {}};
    queue = std::max(queue, hot.port.queue(now, same_address_interval_ * (update.crowded ? machines_ : 1)));
    hottest_sector_ = std::max(hottest_sector_, hot.port.busy());
  }
  return queue;
}

[[gnu::always_inline]] inline Tick L2::cross(const Path& path, Tick now, unsigned count, Work work) {
  counts_.fabric_sectors += count;
  return std::max(path.home->fabric.queue(now, fabric_sector_ * count), path.home->serve(now, work));
}

// Finds the line or makes room for it. `queue` is raised to the backlog that a write-back meets.
[[gnu::always_inline]] inline TagArray::Place L2::obtain(std::uint32_t side, Tick now, std::uint64_t line,
                                                         std::uint32_t salt, Tick& queue) {
  TagArray& tags = partitions_[side];
  TagArray::Place place = tags.find(line, salt);
  if (place.found()) {
    TagArray::touch(place);
    return place;
  }
  tags.choose_victim(place);
  if ((place.set->dirty >> place.way & 1) != 0) queue = std::max(queue, clean(*place.set, place.lines, place.way, now));
  TagArray::install(place, line);
  return place;
}

[[gnu::always_inline]] inline Tick L2::fetch(Line& line, Tick now, unsigned missing, Tick hit_time, Tick& queue) {
  const unsigned fetched = fetched_for_[missing] & ~line.valid;
  const Dram::Delay delay = dram_.read(now, line.number(), sector_count(fetched));
  queue = std::max(queue, delay.queue);
  const Tick done = hit_time + dram_latency_ + queue + delay.service;
  line.valid |= fetched;
  line.arrives(done);
  return done;
}

// Marks sectors dirty, and keeps the set within its share of dirty and of partly written lines.
[[gnu::always_inline]] inline Tick L2::soil(std::uint32_t side, const TagArray::Place& place, Tick now,
                                            unsigned sectors, std::uint32_t words) {
  TagArray::Set& set = *place.set;
  Line& line = place.line();
  const auto bit = static_cast<std::uint16_t>(1U << place.way);
  const bool fresh = line.dirty == 0;
  if (fresh) line.row_turn = std::min(dram_.note_written(now, line.number()), 15U);
  line.words |= words;
  line.dirty |= sectors;
  line.valid |= whole_sectors(line.words);
  set.dirty |= bit;
  set.partial = static_cast<std::uint16_t>((line.dirty & ~line.valid) != 0 ? set.partial | bit : set.partial & ~bit);
  if (!fresh) return 0;

  const unsigned dither = place.index & 15;
  Tick queue = 0;
  if (set.partial != 0 && way_count(set.partial) > (partial_ways_ + dither) / 16)
    queue = clean(set, place.lines, partitions_[side].oldest_of(set, set.partial), now);
  if (way_count(set.dirty) > (dirty_ways_ + dither) / 16)
    queue = std::max(queue, clean(set, place.lines, partitions_[side].oldest_of(set, set.dirty), now));
  return queue;
}

// Error correction covers whole sectors, so the rest of a partly written one must be read first. That holds
// up the line's slice too.
Tick L2::clean(TagArray::Set& set, Line* lines, int way, Tick now) {
  Line& line = lines[way];
  const unsigned partial = sector_count(line.dirty & ~line.valid);
  const Dram::Delay delay = dram_.write(now, line.number(), sector_count(line.dirty), partial, line.row_turn);
  if (partial != 0)
    slices_[home_of(line.number())].data.reserve(now, delay.service * completion_hold_ / ticks_per_cycle);
  line.valid |= line.dirty;
  line.dirty = 0;
  set.dirty &= static_cast<std::uint16_t>(~(1U << way));
  set.partial &= static_cast<std::uint16_t>(~(1U << way));
  return delay.queue;
}

}  // namespace warpcast
