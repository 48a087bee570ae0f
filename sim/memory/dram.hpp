// DRAM channels: bursts, rows, batched writes and refresh.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/hashing.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/core/time.hpp"

namespace warpcast {

class Dram {
 public:
  struct Delay {
    Tick queue = 0;    // behind the channel's other work
    Tick service = 0;  // then in its banks
  };

  explicit Dram(const GpuModel& gpu);

  Delay read(Tick now, std::uint64_t line, unsigned sectors);
  // A write-back, after a read of the `filled` sectors. Its service is the time beyond that of a steady stream.
  Delay write(Tick now, std::uint64_t line, unsigned sectors, unsigned filled, unsigned row_turn);
  // How many lines of this one's row were written just before it. They will be written back together.
  unsigned note_written(Tick now, std::uint64_t line) { return turn_in_row(written_rows_, now, line, 1); }

  void hint(std::uint64_t line, bool written) const {
    hint_host(&(written ? written_rows_ : read_rows_)[deal(line >> page_shift_, rows_tracked)]);
  }

  [[nodiscard]] std::uint64_t sectors_read() const { return sectors_read_; }
  [[nodiscard]] std::uint64_t sectors_written() const { return sectors_written_; }
  // The mean over the channels, refresh included.
  [[nodiscard]] double busy() const { return static_cast<double>(work_) * refresh_stretch_ / channel_count_; }

 private:
  static constexpr unsigned most_row_sectors = 64, rows_tracked = 8192;

  // To serve that many sectors from one opening of a row.
  using RowTimes = std::array<Tick, most_row_sectors + 5>;

  struct Channel {
    Port bus;
    Tick next_refresh = 0, pending_write_time = 0;
    std::uint32_t pending_writes = 0;
  };

  struct Row {
    std::uint32_t tag = 0, served = 0;
    Tick opened = 0;
  };

  unsigned turn_in_row(std::vector<Row>& rows, Tick now, std::uint64_t line, unsigned amount);
  Channel& channel_of(Tick now, std::uint64_t line);
  static Tick burst_time(const RowTimes& times, unsigned served, unsigned sectors);
  void note_work(Tick now, Tick time);

  std::vector<Channel> channels_;
  std::vector<Row> read_rows_, written_rows_;
  RowTimes read_times_, write_times_;
  std::array<std::uint16_t, 64> conflict_draws_{};  // an exponential distribution with a mean of 256
  std::uint32_t channel_count_, write_batch_;
  unsigned page_shift_, least_sectors_;
  Tick sector_time_, page_open_, turnaround_, refresh_, refresh_period_, loaded_latency_;
  double refresh_stretch_;

  Tick work_ = 0, window_start_ = 0, window_work_ = 0, conflict_time_ = 0;
  std::uint64_t sectors_read_ = 0, sectors_written_ = 0;
};

}  // namespace warpcast
