// Everything between a warp's request and its answer: each SM's pipes and caches, the crossbar, and L2 behind it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/options.hpp"
#include "sim/feed/stream.hpp"
#include "sim/memory/folding.hpp"
#include "sim/memory/l2.hpp"
#include "sim/sm/recent_hits.hpp"

namespace warpcast {

// The counts of a site that depend on timing, in sectors.
struct SiteTraffic {
  std::uint64_t missed = 0, l2 = 0, dram = 0;
  std::uint64_t lines = 0, recalled = 0;  // in lines, to tell which hints to the host pay
};

// For each kind of unit, how long the busiest one has worked.
struct UnitTimes {
  Tick data = 0, shared = 0, tags = 0, texture = 0, constant = 0;
};

class MemorySystem {
 public:
  struct Requester {
    Tick now = 0, at = 0;
    std::uint32_t sm = 0, warp_slot = 0;  // the slot counts over the whole GPU
    Folding::Visitor block{};
    bool first_wave = false;
  };

  struct Answer {
    Tick done = 0;      // the data is in registers, or the write is acknowledged
    Tick accepted = 0;  // the warp may go on
    Tick sent = 0;      // a write has left the SM
  };

  // `gpu` is `whole`, or a slice of it that has a `folding`.
  MemorySystem(const GpuModel& gpu, const GpuModel& whole, CacheObserver* observer, Folding* folding);

  // Empties the first-level caches. `sites` is for the observer.
  void begin_launch(const LaunchInfo& launch, std::uint64_t l1_bytes, double clock_stretch,
                    const std::vector<Site>* sites);
  void count_sites(std::uint32_t count) {
    if (count > sites_.size()) sites_.resize(count);
  }

  Answer shared(const Requester& who, Request request) {
    const Tick each = request.kind == Request::shared ? wavefront_ : shared_atomic_;
    Answer answer = through_banks(who, each * static_cast<Tick>(request.data_passes), each);
    if (request.tag_passes != 0)
      answer.accepted = answer.done = std::max(answer.done, who.at + retry_ * static_cast<Tick>(request.tag_passes));
    return answer;
  }
  Answer shuffle(const Requester& who, unsigned passes) {
    other_passes_ += passes;
    return through_banks(who, shuffle_ * passes, shuffle_);
  }
  // A warp's arrival stands in the same queue as its shared accesses. Returns when it is through.
  Tick arrive(std::uint32_t sm, Tick now) { return sms_[sm].data.reserve(now, barrier_passes_) - barrier_passes_; }
  // An access with no active lane still takes its turn in the pipe. Returns when the warp may go on.
  Tick idle(const Requester& who) { return through_banks(who, wavefront_, wavefront_).accepted; }
  // Returns when the constant cache gets to them.
  Tick read_parameters(std::uint32_t sm, Tick now, unsigned count) {
    return now + sms_[sm].constant.queue(now, constant_ * count);
  }
  // These consume the request's lines.
  Answer constant(const Requester& who, Request request, const Word*& lines);
  Answer load(const Requester& who, Request request, const Word*& lines);
  Answer store(const Requester& who, Request request, const Word*& lines);
  Answer atomic(const Requester& who, Request request, const Word*& lines, bool returns);
  // A whole GPU's tags fit no host cache. These let the host fetch a request's in two steps, some time before it is
  // made. The first returns false where that would not pay.
  bool hint_sets(std::uint32_t sm, std::uint32_t warp_slot, Request request, const Word* lines) {
    if (request.kind < Request::load || request.waits || sms_.size() <= 32) return false;
    SiteTraffic& site = sites_[request.site];
    site.lines += request.lines;
    if (2 * site.recalled > site.lines) return false;
    hint(sm, warp_slot, request, lines,
         [](TagArray& tags, std::uint64_t line, std::uint32_t salt) { tags.prefetch_set(line, salt); });
    return true;
  }
  void hint_ways(std::uint32_t sm, std::uint32_t warp_slot, Request request, const Word* lines) {
    const bool written = request.kind != Request::load;
    hint(sm, warp_slot, request, lines,
         [written](TagArray& tags, std::uint64_t line, std::uint32_t salt) { tags.prefetch_way(line, salt, written); });
    // The first line stands for a coalesced request's others.
    if (request.lines == 0) return;
    const std::uint64_t line = first_line(warp_slot, request) + line_of(*lines);
    const std::vector<OpenRead>& open = groups_[sms_[sm].group].open_reads;
    if (!written && !open.empty()) hint_host(&open[deal(line, open_reads_a_group)]);
    l2_.dram().hint(line, written);
  }
  void hint_sm(std::uint32_t sm) const { hint_host(&sms_[sm]); }
  // Returns when the last byte has arrived.
  Tick transfer(Tick now, const Transfer& transfer);

  [[nodiscard]] Tick banks_free_at(std::uint32_t sm) const { return sms_[sm].data.free_at(); }
  [[nodiscard]] const L2& l2() const { return l2_; }
  [[nodiscard]] const std::vector<SiteTraffic>& sites() const { return sites_; }
  [[nodiscard]] std::uint64_t sectors_filled() const { return sectors_filled_; }
  // Through the data banks, beyond those that the sites count.
  [[nodiscard]] std::uint64_t other_passes() const { return other_passes_; }
  [[nodiscard]] UnitTimes unit_times() const;

 private:
  static constexpr std::uint32_t open_reads_a_group = 1024;

  struct PendingStore {
    std::uint64_t line = 0;
    Tick leaves = 0, done = 0;
    unsigned sectors = 0;
  };

  // What most requests need comes first.
  struct alignas(64) Sm {
    Port data, tags;
    Tick shared_time = 0;
    std::uint32_t group = 0, side = 0, texture_cluster = 0, next_store = 0;
    std::uint32_t fill_port = 0;  // the SM whose `fills` this one uses
    Port misses, fills, stores, constant;
    TagArray l1;
    RecentHits recent;
    TagArray constants;
    std::array<PendingStore, 16> pending{};
  };

  struct TextureCluster {
    Port unit;
    TagArray cache;
  };

  // A read on its way to L2, which others from the same cluster can join.
  struct OpenRead {
    std::uint64_t line = 0;
    Tick done = 0;
    std::uint32_t sectors = 0, riders = 0;
  };

  struct Group {
    std::vector<OpenRead> open_reads;
  };

  Answer through_banks(const Requester& who, Tick time, Tick first_pass) {
    Sm& sm = sms_[who.sm];
    sm.shared_time += time;
    const Tick passed = std::max(sm.data.reserve(who.now, time), who.at + time);
    return {passed - first_pass + shared_latency_, std::max(who.at, passed - queue_depth_)};
  }

  // Local frames lie above every global address. They belong to a warp's place on its SM, so later blocks use the same
  // lines again.
  [[nodiscard]] std::uint64_t first_line(std::uint32_t warp_slot, Request request) const {
    return request.local ? (std::uint64_t{1} << 41) + warp_slot * frame_lines_ : 0;
  }

  template <class Hint>
  void hint(std::uint32_t sm, std::uint32_t warp_slot, Request request, const Word* word, Hint hint_of) {
    const SiteTraffic& site = sites_[request.site];
    const bool deep = 4 * site.l2 > site.lines && l2_.present();
    const std::uint64_t first = first_line(warp_slot, request);
    for (unsigned i = 0; i < request.lines; ++i, word += (*word & partly_written) != 0 ? 2 : 1) {
      if (l1_bytes_ != 0) hint_of(sms_[sm].l1, first + line_of(*word), 0);
      if (deep) l2_.hint(sms_[sm].side, first + line_of(*word), hint_of);
    }
  }

  Answer first_stage(const Requester& who, Request request, Sm& sm);
  void pass_again(const Requester& who, Request request, Sm& sm, unsigned late_lines, bool missed);
  TagArray* cache_for(Request request, Sm& sm, std::uint32_t& id);
  TagArray::Place look_up(const Requester& who, Request request, TagArray& cache, std::uint64_t& name);
  void make_room(const Requester& who, Request request, TagArray& cache, std::uint32_t id, TagArray::Place& place,
                 std::uint64_t line);
  void evict(const Requester& who, Request request, std::uint32_t id, Line victim, std::uint64_t line);
  Tick fetch(const Requester& who, Request request, Sm& sm, std::uint64_t line, std::uint64_t name, unsigned sectors);
  L2::Reply send_store(const Requester& who, Request request, Sm& sm, std::uint64_t line, unsigned sectors,
                       std::uint32_t words, unsigned reach = 0);
  unsigned merging_reach(const Requester& who, Request request, const Sm& sm);
  bool keep_store(const Requester& who, Request request, Sm& sm, std::uint64_t line, unsigned sectors,
                  std::uint32_t words);
  Folding::Use fold(const Requester& who, std::uint64_t line, unsigned sectors) {
    return folding_ == nullptr ? Folding::Use{}
                               : folding_->touch(line, sectors, who.block, who.first_wave ? who.at + miss_latency_ : 0);
  }
  void observe(Request request, const TagArray& cache, std::uint32_t id, std::uint64_t line, unsigned sectors,
               unsigned missing);
  [[nodiscard]] std::uint64_t dram_sectors() const { return l2_.dram().sectors_read(); }

  const GpuModel& gpu_;
  CacheObserver* observer_;
  Folding* folding_;
  Arena arena_, l1_arena_;
  L2 l2_;
  std::vector<Sm> sms_;
  std::vector<TextureCluster> textures_;
  std::vector<Group> groups_;
  std::vector<SiteTraffic> sites_;
  const std::vector<Site>* site_names_ = nullptr;
  std::uint32_t stores_made_ = 0;
  std::uint64_t l1_bytes_ = 0, frame_lines_ = 0, sectors_filled_ = 0, other_passes_ = 0;
  Tick wavefront_ = 0, shared_latency_ = 0, shared_atomic_, shuffle_, constant_, queue_depth_;
  Tick l1_latency_, request_, miss_, fill_sector_, store_sector_, merge_window_, crowding_, store_queue_;
  Tick quad_, texture_latency_, array_latency_, retry_, miss_latency_, store_latency_, texture_miss_;
  Tick miss_passes_ = 0, store_line_passes_ = 0, barrier_passes_ = 0;
};

}  // namespace warpcast
