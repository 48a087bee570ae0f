// The write-back L2. Each line has a home partition; the other one keeps a copy for the SMs on its side.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/memory/dram.hpp"
#include "sim/memory/tag_array.hpp"

namespace warpcast {

struct L2Counts {
  std::uint64_t requests = 0, sectors_read = 0, sectors_hit = 0, sectors_written = 0, sectors_updated = 0;
  std::uint64_t fabric_sectors = 0;
};

class L2 {
 public:
  // Who asks, and when. `now` is the simulation's clock, which `at` may be a little ahead of.
  struct Caller {
    Tick now = 0, at = 0;
    std::uint32_t sm = 0, side = 0;
  };

  struct Reply {
    Tick done = 0;   // when the SM has the data or the acknowledgement
    Tick queue = 0;  // the part of that spent waiting, which holds up later stores
  };

  struct Write {
    std::uint64_t line = 0;
    unsigned sectors = 0;
    std::uint32_t words = 0;  // a bit for each 4 bytes
    unsigned sent = 0;        // how many sectors travel
    bool merged = false;      // with an earlier write, which had the others
    bool crowded = false;     // as for an Update
  };

  // What an atomic works on, which on a slice of the GPU may be kept in another line.
  struct Update {
    std::uint64_t line = 0;
    unsigned sectors = 0;
    bool floating = false;
    bool crowded = false;  // the rest of the GPU's SMs work on it too
    bool returns = false;
  };

  // `gpu` is `whole` or a slice of it.
  L2(const GpuModel& gpu, const GpuModel& whole);

  Reply read(const Caller& caller, std::uint64_t line, unsigned sectors);
  Reply write(const Caller& caller, const Write& write);
  Reply update(const Caller& caller, std::uint64_t line, unsigned sectors, const Update& update);
  // For a GPU whose L2, if any, does not take this kind of access.
  Reply bypass(const Caller& caller, std::uint64_t line, unsigned sectors, bool write);
  void upload(Tick now, std::uint64_t line);
  // Passes on a hint to the host, to the partitions that an SM on that side reaches the line through.
  template <class Hint>
  void hint(std::uint32_t side, std::uint64_t line, Hint hint_of) {
    const std::uint32_t salt = page_salt(line);
    hint_of(partitions_[side], line, salt);
    hint_of(partitions_[home_of(line) >= slices_a_side_ ? 1 : 0], line, salt);
  }

  [[nodiscard]] bool present() const { return partition_count_ != 0; }
  [[nodiscard]] const L2Counts& counts() const { return counts_; }
  [[nodiscard]] const Dram& dram() const { return dram_; }
  [[nodiscard]] Tick busiest_port() const;
  [[nodiscard]] Tick busiest_atomic_unit() const;

 private:
  // How long a request holds the two parts of a slice.
  struct Work {
    Tick tags = 0, data = 0;
  };

  struct Slice {
    Port tags, data, fabric;
    std::uint64_t last_written = 0;  // the line and sectors of its latest write to part of a sector

    Tick serve(Tick now, Work work) { return std::max(tags.queue(now, work.tags), data.queue(now, work.data)); }
  };

  // The way from one SM to one line.
  struct Path {
    Slice *near, *home;
    std::uint32_t home_side, salt;
    Tick latency;  // of a hit in the near slice
    bool far;
  };

  struct AtomicUnit {
    std::uint64_t line = 0;  // the last that it updated
    Port port;
  };

  // A sector that atomics keep busy.
  struct HotSector {
    std::uint64_t sector = 0;
    Port port;
  };

  // Physical pages of 2 MiB lie anywhere.
  static std::uint32_t page_salt(std::uint64_t line) { return scramble(line >> 14) >> 8; }

  [[nodiscard]] std::uint32_t home_of(std::uint64_t line) const { return homes_(line >> interleave_shift_); }
  Path path_to(const Caller& caller, std::uint64_t line);
  void note_work(Tick now, Work work);
  Tick serialise(Tick now, const Update& update, bool misses);
  Tick cross(const Path& path, Tick now, unsigned count, Work work);
  TagArray::Place obtain(std::uint32_t side, Tick now, std::uint64_t line, std::uint32_t salt, Tick& queue);
  Tick fetch(Line& line, Tick now, unsigned missing, Tick hit_time, Tick& queue);
  Tick soil(std::uint32_t side, const TagArray::Place& place, Tick now, unsigned sectors, std::uint32_t words);
  Tick clean(TagArray::Set& set, Line* lines, int way, Tick now);

  Arena arena_;
  std::array<TagArray, 2> partitions_;
  std::vector<Slice> slices_;
  std::vector<AtomicUnit> atomic_units_;
  std::vector<HotSector> hot_sectors_;
  Dram dram_;
  L2Counts counts_;
  std::uint32_t partition_count_, slices_a_side_;
  RoundDealer homes_, atomic_homes_;
  unsigned interleave_shift_;
  std::array<std::uint8_t, 16> fetched_for_{};
  std::array<Work, 5> reads_{}, writes_{};  // by the number of sectors
  Tick latency_, latency_spread_, sm_spread_, far_latency_, dram_latency_, fabric_sector_, partial_write_;
  Tick atomic_interval_, least_atomic_, atomic_return_, atomic_miss_, same_address_interval_, hottest_sector_ = 0;
  Tick completion_hold_;  // for each cycle that DRAM takes
  Tick loaded_latency_, crossbar_wait_ = 0, work_ = 0, window_start_ = 0;
  Tick machines_;                               // how many such slices make the whole GPU
  unsigned dirty_ways_ = 0, partial_ways_ = 0;  // in sixteenths
};

}  // namespace warpcast
