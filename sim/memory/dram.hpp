// DRAM channels: bursts, rows, batched writes and refresh.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/hashing.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/memory/interfaces.hpp"

namespace warpcast {

class Dram final : public Backing {
 public:
  // Behind a sieve, or in a part of a GPU, it sees only one row in so many.
  explicit Dram(const GpuModel& gpu, unsigned one_in = 1);

  Delay read(Tick now, LineId line, Bytes bytes) override;
  Delay write(Tick now, LineId line, Bytes bytes, Bytes filled, unsigned row_turn) override;
  unsigned note_written(Tick now, LineId line) override { return turn_in_row(written_rows_, now, line, 1); }

  void foresee(LineId line, bool written) const {
    hint_host(&(written ? written_rows_ : read_rows_)[deal(page_of(line), row_count_)]);
  }

  [[nodiscard]] Bytes bytes_read() const { return read_; }
  [[nodiscard]] Bytes bytes_written() const { return written_; }
  // Cycles: the mean over the channels, refresh included.
  [[nodiscard]] double busy() const { return cycles_of(work_) * refresh_stretch_ / channel_count_; }
  // When every channel will have served what it has been given.
  [[nodiscard]] Tick idle_at() const;

 private:
  static constexpr unsigned most_row_sectors = 64, rows_tracked = 8192;

  // To serve that many sectors from one opening of a row.
  using RowTimes = std::array<Tick, most_row_sectors + 5>;

  struct Channel {
    Port bus;
    Tick next_refresh, pending_write_time;
    std::uint32_t pending_writes = 0;
    bool reads = false;  // since its last batch of writes; otherwise the bus need not turn round
  };

  struct Row {
    std::uint32_t tag = 0, served = 0;
    Tick opened;
  };

  [[nodiscard]] std::uint64_t page_of(LineId line) const { return number_of(line) >> page_shift_; }
  unsigned turn_in_row(std::vector<Row>& rows, Tick now, LineId line, unsigned amount);
  Channel& channel_of(Tick now, LineId line);
  [[nodiscard]] Tick wait_for_bank(Tick now, LineId line) const;
  static Tick burst_time(const RowTimes& times, unsigned served, unsigned sectors);
  void note_work(Tick now, Tick time);

  std::vector<Channel> channels_;
  std::vector<Row> read_rows_, written_rows_;
  RowTimes read_times_, write_times_;
  std::array<std::uint16_t, 64> conflict_draws_{};  // an exponential distribution with a mean of 256
  std::uint32_t row_count_, channel_count_, write_batch_;
  unsigned page_shift_, least_sectors_;
  Tick sector_time_, page_open_, turnaround_, write_room_, refresh_, refresh_period_, loaded_latency_;
  Tick bank_period_, bank_refresh_, mean_bank_wait_;
  double refresh_stretch_;

  Tick work_, window_start_, window_work_, conflict_time_;
  Bytes read_, written_;
};

}  // namespace warpcast
