// The write-back L2. Each line has a home partition; the other one keeps a copy for the SMs on its side.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/memory/atomic_units.hpp"
#include "sim/memory/interfaces.hpp"
#include "sim/memory/slice_map.hpp"
#include "sim/memory/tag_array.hpp"

namespace warpcast {

class L2 final : public LastLevel {
 public:
  struct Counts {
    std::uint64_t requests = 0;
    Bytes read, hit, written, updated, fabric;
    Bytes missed;                                 // only in checked builds
    Bytes read_ahead;                             // of `read`, what hints asked for
    Bytes read_past, written_past, updated_past;  // on their way to DRAM, with no look-up
    Bytes fetched, dirtied, cleaned, completed;   // `completed` is read so that it can be written back whole
  };

  // With a sieve before it, it sees only one line in so many of each page.
  L2(const GpuModel& gpu, Backing& dram, unsigned one_in = 1);

  Reply read(const Caller& caller, std::uint32_t side, Read read) override;
  Reply write(const Caller& caller, std::uint32_t side, const Write& write) override;
  Reply update(const Caller& caller, std::uint32_t side, const Update& update) override;
  // Hints to the host, as TagArray::foresee does, for the SM's own partition and for the line's home.
  [[gnu::always_inline]] void foresee(std::uint32_t side, LineId line, bool written, bool near) {
    if (!present()) return;
    const std::uint32_t salt = page_salt(line);
    partitions_[side].foresee(line, salt, written, near);
    if (partition_count_ > 1) partitions_[home_of(line) >= slices_a_side_ ? 1 : 0].foresee(line, salt, written, near);
  }
  void upload(Tick now, LineId line);
  // Leaves an empty L2 as writing a much larger buffer would, at no cost.
  void fill_with_writes();

  [[nodiscard]] bool present() const { return partition_count_ != 0; }
  [[nodiscard]] std::uint64_t capacity_bytes() const {
    return partition_count_ * partitions_[0].capacity() * line_bytes;
  }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] Tick busiest_port() const;
  // About what share of the requests were for the one line that had the most.
  [[nodiscard]] double hottest_share() const;
  [[nodiscard]] Tick busiest_atomic_unit() const { return atomics_.busiest(); }

 private:
  static constexpr std::uint32_t heat_sets = 1024;

  // How long a request holds a slice's tags, and its way out or its way in.
  struct Work {
    Tick tags, data;
    bool inward = false;
  };

  struct Slice {
    Port tags, data, intake, fabric;
    std::uint64_t last_written = 0;  // the line and sectors of its latest write to part of a sector

    Tick serve(Tick now, Work work) {
      return std::max(tags.queue(now, work.tags), (work.inward ? intake : data).queue(now, work.data));
    }
  };

  // The way from one SM to one line.
  struct Path {
    Slice *near, *home;
    std::uint32_t link;  // between the partitions, where every link serves all slices
    std::uint32_t home_side, salt;
    Tick latency;  // of a hit in the near slice
    bool far;
  };

  // Physical pages lie anywhere.
  [[nodiscard]] std::uint32_t page_salt(LineId line) const { return scramble(number_of(line) >> page_shift_) >> 8; }

  [[nodiscard]] std::uint32_t home_of(LineId line) const { return homes_(line); }
  Path path_to(std::uint32_t sm, std::uint32_t side, LineId line);
  Reply read_past(const Caller& caller, LineId line, Sectors sectors);
  Reply write_past(const Caller& caller, LineId line, Sectors sectors);
  void note_work(Tick now, Work work);
  Tick cross(const Path& path, Tick now, Sectors sectors, Work work, unsigned requests = 0);
  TagArray::Place obtain(std::uint32_t side, Tick now, LineId line, std::uint32_t salt, Tick& queue);
  void choose_victim_by_hints(const TagArray& tags, TagArray::Place& place) const;
  void heed(const Caller& caller, const TagArray::Place& place, bool home);
  Reply read_hinted(const Caller& caller, std::uint32_t side, Read read);
  template <bool Hinted>
  Reply read_line(const Caller& caller, std::uint32_t side, Read read);
  void take_brought(const Caller& caller, const Path& path, Line& near, Sectors sectors);
  Tick fetch(const Caller& caller, Line& line, Sectors fetched, Tick hit_time, Tick& queue);
  void mark_partial(TagArray::Set& set, std::uint16_t way_bit, bool partial);
  Tick soil(const Caller& caller, std::uint32_t side, const TagArray::Place& place, Sectors sectors,
            std::uint32_t words);
  Tick clean(TagArray::Set& set, Line* lines, int way, Tick now);

  Backing& dram_;
  Arena arena_;
  std::array<TagArray, 2> partitions_;
  std::vector<Slice> slices_;
  AtomicUnits atomics_;
  Counts counts_;
  std::array<std::uint32_t, heat_sets> heat_{};  // requests, by a hash of their line
  std::uint32_t partition_count_, slices_a_side_;
  std::int64_t partial_lines_ = 0, most_partial_lines_ = 0;
  SliceMap homes_;
  unsigned page_shift_;
  std::array<Sectors, 16> fetched_for_{};   // by the mask of those that are missing
  std::array<Work, 5> reads_{}, writes_{};  // by the number of sectors
  Tick latency_, latency_spread_, sm_spread_, far_latency_, dram_latency_, fabric_sector_, partial_write_;
  Tick same_address_interval_;
  Tick completion_hold_;  // for each cycle that DRAM takes
  Tick loaded_latency_, crossbar_wait_, work_, window_start_;
  unsigned dirty_ways_ = 0;  // in sixteenths
  unsigned partial_ways_ = 0;
  unsigned kept_ways_ = 0;
  bool hinted_ = false;  // some line has been marked evict_first or evict_last
};

}  // namespace warpcast
