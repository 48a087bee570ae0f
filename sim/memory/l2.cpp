#include "sim/memory/l2.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "sim/core/checked.hpp"

namespace warpcast {
namespace {

constexpr unsigned page_bytes = 2 << 20, lines_brought_together = 4;
// Over this long the crossbar's load is averaged.
constexpr Tick crossbar_window = ticks(512);

unsigned way_count(std::uint16_t ways) { return static_cast<unsigned>(std::popcount(ways)); }

}  // namespace

L2::L2(const GpuModel& gpu, Backing& dram, unsigned one_in)
    : dram_(dram),
      atomics_(gpu.l2),
      partition_count_(gpu.l2.size == 0 ? 0 : gpu.l2.partitions),
      slices_a_side_(std::max(1U, gpu.l2.slices / gpu.l2.partitions)),
      homes_(gpu.l2, slices_a_side_ * std::max(partition_count_, 1U)),
      page_shift_(static_cast<unsigned>(std::countr_zero(page_bytes / line_bytes / one_in))),
      latency_(ticks(gpu.l2.latency)),
      latency_spread_(ticks(std::min(gpu.l2.latency_spread, gpu.l2.latency))),
      sm_spread_(ticks(std::min(gpu.l2.sm_spread, gpu.l2.latency / 2))),
      far_latency_(ticks(gpu.l2.far_latency)),
      dram_latency_(ticks(gpu.dram.latency)),
      same_address_interval_(ticks(gpu.l2.same_address_interval)),
      completion_hold_(ticks(gpu.l2.completion_hold)),
      loaded_latency_(ticks(gpu.l2.loaded_latency)) {
  const L2Spec& l2 = gpu.l2;
  slices_.resize(std::size_t{slices_a_side_} * l2.partitions);
  for (std::uint32_t side = 0; side < partition_count_; ++side)
    partitions_[side] = TagArray(l2.size / line_bytes / l2.partitions, l2.ways, l2.victim_choices, arena_);
  dirty_ways_ = static_cast<unsigned>(std::lround(16 * l2.dirty_share * partitions_[0].ways()));
  partial_ways_ = static_cast<unsigned>(l2.partial_share * partitions_[0].ways());
  most_partial_lines_ = std::llround(l2.partial_share * static_cast<double>(l2.size) / line_bytes);
  kept_ways_ = static_cast<unsigned>(std::lround(l2.kept_share * partitions_[0].ways()));

  const double slice_cycles_per_ns = static_cast<double>(slices_.size()) * gpu.sm.clock_mhz / 1000;
  const double lookup = slice_cycles_per_ns / l2.requests_per_ns;
  for (unsigned sectors = 1; sectors <= sectors_per_line; ++sectors) {
    const double moved = slice_cycles_per_ns * sector_bytes * sectors;
    reads_[sectors] = {ticks(lookup), ticks(moved / l2.bandwidth_gbs)};
    writes_[sectors] = {ticks(lookup * l2.write_cost), ticks(moved / l2.write_gbs), /*inward=*/true};
  }
  partial_write_ = ticks(slice_cycles_per_ns * sector_bytes / l2.write_gbs * l2.partial_write_cost);
  fabric_sector_ = ticks(slice_cycles_per_ns * sector_bytes / l2.fabric_gbs);

  const auto together = static_cast<unsigned>(gpu.dram.fetch / sector_bytes);
  for (unsigned missing = 0; missing < 16; ++missing)
    for (unsigned first = 0; first < sectors_per_line; first += together)
      if (const unsigned group = ((1U << together) - 1) << first; (missing & group) != 0)
        fetched_for_[missing] |= Sectors(group);
}

Reply L2::read(const Caller& caller, std::uint32_t side, Read read) {
  if (caller.past_l2) {
    counts_.read_past += read.sectors.bytes();
    return read_past(caller, read.line, read.sectors);
  }
  const SiteUse& use = caller.account->use;
  if (hinted_ || use.l2_fetch_bytes != 0 || use.retention != Retention::normal) return read_hinted(caller, side, read);
  return read_line<false>(caller, side, read);
}

[[gnu::noinline]] Reply L2::read_hinted(const Caller& caller, std::uint32_t side, Read read) {
  const Reply reply = read_line<true>(caller, side, read);
  // Only a request for the start of a line asks for its neighbour.
  if (caller.account->use.l2_fetch_bytes > line_bytes && (read.sectors & Sectors(1)).any()) {
    counts_.read_ahead += Sectors(1).bytes();
    read_line<true>(caller, side, {LineId{number_of(read.line) ^ 1}, Sectors(1)});
  }
  return reply;
}

template <bool Hinted>
[[gnu::flatten]] inline Reply L2::read_line(const Caller& caller, std::uint32_t side, Read read) {
  const auto [line, sectors, merged] = read;
  const Path path = path_to(caller.sm, side, line);
  counts_.requests += merged ? 0 : 1;
  counts_.read += sectors.bytes();
  const Work work{merged ? no_time : reads_[sectors.count()].tags, reads_[sectors.count()].data};
  note_work(caller.now, work);
  Tick queue = path.near->serve(caller.now, work), eviction;
  const TagArray::Place near_place = obtain(side, caller.now, line, path.salt, eviction);
  if constexpr (Hinted) heed(caller, near_place, !path.far);
  Line& near = near_place.line();
  if (caller.account->brought != nullptr && sectors.without(near.valid).any())
    take_brought(caller, path, near, sectors);
  const Sectors missing = sectors.without(near.valid);
  counts_.hit += (sectors & near.valid).bytes();
  const Tick hit_time = caller.at + path.latency;
  if (!missing.any()) return {std::max(hit_time + queue, near.ready()), queue};
  if constexpr (checked_build) counts_.missed += missing.bytes();
  const auto fetched_for = [&](Sectors absent, const Line& into) {
    const unsigned bytes = Hinted ? caller.account->use.l2_fetch_bytes : 0;
    const Sectors wanted = bytes >= line_bytes ? whole_line : bytes != 0 ? absent.in_pairs() : absent;
    return fetched_for_[wanted.mask()].without(into.valid);
  };
  const Sectors asked = fetched_for(missing, near);
  if (!path.far) return {fetch(caller, near, asked, hit_time, queue), queue};

  near.valid |= asked;
  caller.account->crossed += asked.bytes();
  // The sectors leave their home by the fabric, and so not by its port to the SMs. The request crosses it too.
  queue = std::max(queue, cross(path, caller.now, asked, {work.tags, no_time}, merged ? 0 : 1));
  const TagArray::Place home_place = obtain(path.home_side, caller.now, line, path.salt, eviction);
  if constexpr (Hinted) heed(caller, home_place, true);
  Line& home = home_place.line();
  const Sectors absent = missing.without(home.valid);
  const Tick done = absent.any() ? fetch(caller, home, fetched_for(absent, home), hit_time + far_latency_ / 2, queue) +
                                       far_latency_ / 2
                                 : std::max(hit_time + far_latency_ + queue, home.ready() + far_latency_ / 2);
  near.arrives(done);
  return {done, queue};
}

// By chance, but alike for a DRAM row at one time.
inline void L2::take_brought(const Caller& caller, const Path& path, Line& near, Sectors sectors) {
  const Brought::Phase brought = caller.account->brought->after(caller.account->l2.sectors());
  const auto moment = static_cast<std::uint64_t>(caller.now / crossbar_window);
  const float draw =
      static_cast<float>(scramble(number_of(near.id()) / lines_brought_together + (moment << 40))) * 0x1p-32F;
  if (draw >= std::max(brought.home, path.far ? brought.near : 0)) return;
  Tick eviction;
  Line& home = path.far ? obtain(path.home_side, caller.now, near.id(), path.salt, eviction).line() : near;
  const Sectors fetched = fetched_for_[sectors.mask()];
  if (draw < brought.home && fetched.without(home.valid).any()) {
    home.valid |= fetched;
    if (draw >= brought.arrived) home.arrives(caller.at + path.latency + dram_latency_);
  }
  if (!path.far || draw >= brought.near) return;
  near.valid |= fetched & home.valid;
  near.arrives(home.ready() + far_latency_);
}

[[gnu::flatten]] Reply L2::write(const Caller& caller, std::uint32_t side, const Write& write) {
  const auto [line, words, sectors, sent, merged, completes] = write;
  if (caller.past_l2) {
    counts_.written_past += sectors.bytes();
    return write_past(caller, line, sectors);
  }
  const Path path = path_to(caller.sm, side, line);
  Tick queue;
  if (completes) {
    const Work spared{no_time, no_time - partial_write_, /*inward=*/true};
    path.near->serve(caller.now, spared);
    if (path.far) path.home->serve(caller.now, spared);
  }
  if (sent.any()) {
    Work work = writes_[sent.count()];
    if (merged) work.tags = no_time;
    const bool partial = !merged && sectors.without(Sectors::filled_by(words)).any();
    if (partial) work.data += partial_write_;
    counts_.requests += merged ? 0 : 1;
    counts_.written += sent.bytes();
    note_work(caller.now, work);
    queue = path.near->serve(caller.now, work);
    if (path.far) queue = std::max(queue, cross(path, caller.now, sent, work));
    // Part of a sector is read, changed and written back. The next such write to it waits, and so does all behind it.
    if (const std::uint64_t place = number_of(line) << 4 | sectors.mask();
        partial && std::exchange(path.home->last_written, place) == place)
      queue = std::max(queue, path.home->tags.queue(caller.now, same_address_interval_));
  }
  const TagArray::Place home = obtain(path.home_side, caller.now, line, path.salt, queue);
  queue = std::max(queue, soil(caller, path.home_side, home, sectors, words));
  // The near side makes room for a copy only of whole sectors.
  if (path.far && ((sectors & Sectors::filled_by(words)).any() || partitions_[side].find(line, path.salt).found())) {
    const TagArray::Place near = obtain(side, caller.now, line, path.salt, queue);
    heed(caller, near, false);
    near.line().valid |= sectors & home.line().valid;
  }
  return {caller.at + path.latency + (path.far ? far_latency_ : no_time) + queue, queue};
}

Reply L2::update(const Caller& caller, std::uint32_t side, const Update& update) {
  const auto [line, sectors, work] = update;
  if (caller.past_l2) {
    counts_.updated_past += sectors.bytes();
    write_past(caller, line, sectors);
    return read_past(caller, line, sectors);
  }
  const Path path = path_to(caller.sm, side, line);
  ++counts_.requests;
  counts_.updated += sectors.bytes();
  Tick queue = path.near->serve(caller.now, writes_[sectors.count()]);
  if (path.far) queue = std::max(queue, cross(path, caller.now, sectors, writes_[sectors.count()]));
  const TagArray::Place home = obtain(path.home_side, caller.now, line, path.salt, queue);
  const Tick hit_time = caller.at + path.latency + (path.far ? far_latency_ : no_time);
  const Sectors missing = sectors.without(home.line().valid);
  queue = std::max(queue, atomics_.serialise(caller.now, update, missing.any()));
  const Tick done = missing.any() ? fetch(caller, home.line(), fetched_for_[missing.mask()].without(home.line().valid),
                                          hit_time, queue)
                                  : std::max(hit_time + queue, home.line().ready());
  return {done, std::max(queue, soil(caller, path.home_side, home, sectors, 0))};
}

// Other addresses will push these lines out, in no order of their DRAM rows, so each opens its row alone.
void L2::fill_with_writes() {
  constexpr std::uint64_t first = std::uint64_t{1} << 42;  // beyond any address
  const auto forget = [&](const TagArray::Place& place, int way) {
    place.lines[way].dirty = {};
    place.set->dirty &= static_cast<std::uint16_t>(~(1U << way));
  };
  std::uint64_t dirty_lines = 0;
  for (std::uint64_t n = 0; n < capacity_bytes() / line_bytes * 5 / 4; ++n) {
    const LineId line{first + n};
    TagArray& tags = partitions_[home_of(line) >= slices_a_side_ ? 1 : 0];
    TagArray::Place place = tags.find(line, page_salt(line));
    dirty_lines -= way_count(place.set->dirty);
    tags.choose_victim(place);
    TagArray::install(place, line);
    place.line().valid = place.line().dirty = whole_line;
    place.set->dirty |= static_cast<std::uint16_t>(1U << place.way);
    if (way_count(place.set->dirty) > (dirty_ways_ + (place.index & 15)) / 16)
      forget(place, tags.oldest_of(*place.set, place.set->dirty));
    dirty_lines += way_count(place.set->dirty);
  }
  counts_.dirtied += Bytes::of_sectors(dirty_lines * sectors_per_line);
}

void L2::upload(Tick now, LineId line) {
  const Path path = path_to(0, 0, line);
  Tick queue;
  obtain(path.home_side, now, line, path.salt, queue).line().valid = whole_line;
}

Tick L2::busiest_port() const {
  Tick most;
  for (const Slice& slice : slices_)
    most = std::max({most, slice.tags.busy(), slice.data.busy(), slice.intake.busy(), slice.fabric.busy()});
  return most;
}

double L2::hottest_share() const {
  const double all = std::accumulate(heat_.begin(), heat_.end(), 1.0);
  return std::ranges::max(heat_) / all - 1.0 / heat_sets;
}

Reply L2::read_past(const Caller& caller, LineId line, Sectors sectors) {
  caller.account->fetched += sectors.bytes();
  counts_.fetched += sectors.bytes();
  const Backing::Delay delay = dram_.read(caller.now, line, sectors.bytes());
  return {caller.at + latency_ + dram_latency_ + delay.queue + delay.service, delay.queue};
}

Reply L2::write_past(const Caller& caller, LineId line, Sectors sectors) {
  caller.account->dirtied += sectors.bytes();
  counts_.dirtied += sectors.bytes();
  counts_.cleaned += sectors.bytes();
  const Tick queue = dram_.write(caller.now, line, sectors.bytes(), {}, dram_.note_written(caller.now, line)).queue;
  return {caller.at + latency_ + queue, queue};
}

[[gnu::always_inline]] inline void L2::note_work(Tick now, Work work) {
  work_ += std::max(work.tags, work.data);
  if (now - window_start_ < crossbar_window) return;
  const Tick available = (now - window_start_) * slices_.size();
  crossbar_wait_ = loaded_latency_ * std::min(work_, available).steps() / available.steps();
  window_start_ = now;
  work_ = no_time;
}

[[gnu::always_inline]] inline L2::Path L2::path_to(std::uint32_t sm, std::uint32_t side, LineId line) {
  ++heat_[scale_to(static_cast<std::uint32_t>(number_of(line)) * 0x9E3779B9U, heat_sets)];
  const std::uint32_t home = home_of(line);
  const std::uint32_t home_side = home >= slices_a_side_ ? 1 : 0;
  const std::uint32_t near = home + (side - home_side) * slices_a_side_;
  const auto distance = static_cast<int>((near * 0x9E3779B9U + sm * 0x6A09E667U) >> 24);
  const auto remoteness = static_cast<int>((sm * 0x9E3779B9U + 0x80000000U) >> 24);
  return {&slices_[near],
          &slices_[home],
          home + sm + static_cast<std::uint32_t>(number_of(line) >> 6),
          home_side,
          page_salt(line),
          latency_ + crossbar_wait_ + (latency_spread_ * (distance - 128) + sm_spread_ * (remoteness - 128)) / 256,
          home_side != side};
}

[[gnu::always_inline]] inline Tick L2::cross(const Path& path, Tick now, Sectors sectors, Work work,
                                             unsigned requests) {
  counts_.fabric += sectors.bytes();
  return std::max(slices_[path.link % static_cast<std::uint32_t>(slices_.size())].fabric.queue(
                      now, fabric_sector_ * (sectors.count() + requests)),
                  path.home->serve(now, work));
}

// Finds the line or makes room for it. `queue` is raised to the backlog that a write-back meets.
[[gnu::always_inline]] inline TagArray::Place L2::obtain(std::uint32_t side, Tick now, LineId line, std::uint32_t salt,
                                                         Tick& queue) {
  TagArray& tags = partitions_[side];
  TagArray::Place place = tags.find(line, salt);
  if (place.found()) {
    TagArray::touch(place);
    return place;
  }
  tags.choose_victim(place);
  if (hinted_) choose_victim_by_hints(tags, place);
  if ((place.set->dirty >> place.way & 1) != 0) queue = std::max(queue, clean(*place.set, place.lines, place.way, now));
  TagArray::install(place, line);
  return place;
}

[[gnu::always_inline]] inline Tick L2::fetch(const Caller& caller, Line& line, Sectors fetched, Tick hit_time,
                                             Tick& queue) {
  caller.account->fetched += fetched.bytes();
  counts_.fetched += fetched.bytes();
  const Backing::Delay delay = dram_.read(caller.now, line.id(), fetched.bytes());
  queue = std::max(queue, delay.queue);
  const Tick done = hit_time + dram_latency_ + queue + delay.service;
  line.valid |= fetched;
  line.arrives(done);
  return done;
}

// A cold L2 is not empty but full of other data, so a line marked evict_first goes even before an empty way is used.
// Those marked evict_last are passed over while the set has no more than its share of them.
[[gnu::noinline]] void L2::choose_victim_by_hints(const TagArray& tags, TagArray::Place& place) const {
  if (const unsigned doomed = TagArray::doomed_lines(place); doomed != 0)
    place.way = tags.oldest_of(*place.set, doomed);
  if (place.set->doomed != 0 || !place.line().kept) return;
  unsigned kept = 0;
  for (unsigned way = 0; way < tags.ways(); ++way) kept |= unsigned{place.lines[way].kept} << way;
  const unsigned others = ((1U << tags.ways()) - 1) & ~kept;
  if (way_count(static_cast<std::uint16_t>(kept)) <= kept_ways_ && others != 0)
    place.way = tags.oldest_of(*place.set, others);
}

// The copy of a line on the other side is never kept.
[[gnu::always_inline]] inline void L2::heed(const Caller& caller, const TagArray::Place& place, bool home) {
  const Retention retention = caller.account->use.retention;
  if (retention == Retention::normal && !hinted_) return;
  hinted_ = true;
  if (retention == Retention::evict_first) {
    TagArray::doom(place);
  } else {
    TagArray::spare(place);
  }
  if (retention != Retention::normal) place.line().kept = home && retention == Retention::evict_last;
}

[[gnu::always_inline]] inline void L2::mark_partial(TagArray::Set& set, std::uint16_t way_bit, bool partial) {
  partial_lines_ += int{partial} - int{(set.partial & way_bit) != 0};
  set.partial = static_cast<std::uint16_t>(partial ? set.partial | way_bit : set.partial & ~way_bit);
}

// Marks sectors dirty. Keeps the set within its share of dirty lines, and L2 within its share of partly written ones.
[[gnu::always_inline]] inline Tick L2::soil(const Caller& caller, std::uint32_t side, const TagArray::Place& place,
                                            Sectors sectors, std::uint32_t words) {
  TagArray::Set& set = *place.set;
  Line& line = place.line();
  const auto bit = static_cast<std::uint16_t>(1U << place.way);
  heed(caller, place, true);
  const bool fresh = !line.dirty.any();
  const Sectors dirtied = sectors.without(line.dirty);
  if (fresh) line.row_turn = std::min(dram_.note_written(caller.now, line.id()), 15U);
  line.words |= words;
  line.dirty |= sectors;
  line.valid |= Sectors::filled_by(line.words);
  counts_.dirtied += dirtied.bytes();
  caller.account->dirtied += dirtied.bytes();
  caller.account->partly += dirtied.without(line.valid).bytes();
  set.dirty |= bit;
  mark_partial(set, bit, line.dirty.without(line.valid).any());
  if (!fresh) return no_time;

  const unsigned dither = place.index & 15;
  Tick queue;
  if (partial_lines_ > most_partial_lines_ && way_count(set.partial) > partial_ways_)
    queue = clean(set, place.lines, partitions_[side].oldest_of(set, set.partial), caller.now);
  if (way_count(set.dirty) > (dirty_ways_ + dither) / 16)
    queue = std::max(queue, clean(set, place.lines, partitions_[side].oldest_of(set, set.dirty), caller.now));
  return queue;
}

// Error correction covers whole sectors, so the rest of a partly written one must be read first. That holds
// up the line's slice too.
[[gnu::noinline]] Tick L2::clean(TagArray::Set& set, Line* lines, int way, Tick now) {
  Line& line = lines[way];
  const Sectors partial = line.dirty.without(line.valid);
  counts_.cleaned += line.dirty.bytes();
  counts_.completed += partial.bytes();
  const Backing::Delay delay = dram_.write(now, line.id(), line.dirty.bytes(), partial.bytes(), line.row_turn);
  if (partial.any()) slices_[home_of(line.id())].intake.reserve(now, for_each_cycle(delay.service, completion_hold_));
  line.valid |= partial;
  line.dirty = {};
  set.dirty &= static_cast<std::uint16_t>(~(1U << way));
  mark_partial(set, static_cast<std::uint16_t>(1U << way), false);
  return delay.queue;
}

}  // namespace warpcast
