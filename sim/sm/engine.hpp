// Times one launch: dispatches its blocks, and runs each warp from one wait to the next.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "sim/core/wheel.hpp"
#include "sim/feed/feeder.hpp"
#include "sim/schedule/schedule.hpp"
#include "sim/sm/signals.hpp"
#include "sim/sm/sm_memory.hpp"

namespace warpcast {

class Engine {
 public:
  // What a launch runs on. The wheel and the memory system outlive it.
  struct Setting {
    const GpuModel& gpu;
    KernelTrace& trace;
    const BlockPlan& plan;
    Feeder& feeder;
    SmMemory& memory;
    Wheel& wheel;
    std::uint32_t blocks_per_sm;
  };

  // Told now and then how many of the plan's blocks have ended.
  using Progress = std::function<void(std::uint64_t ended)>;

  explicit Engine(const Setting& setting);

  // Returns when the last block ends. Throws InputError on a deadlock.
  Tick run(Tick start, const Progress& progress);

  [[nodiscard]] Tick busiest_scheduler() const;
  [[nodiscard]] Tick dispatch_time() const { return dispatcher_.busy(); }
  // When a block ends, on average, in cycles of the simulation's clock.
  [[nodiscard]] double mean_end() const { return sum_of_ends_ / static_cast<double>(ended_members_); }
  [[nodiscard]] const Signals& signals() const { return signals_; }

 private:
  struct alignas(64) Warp {
    const Word* cursor = nullptr;
    const Stage* stage = nullptr;  // null between segments
    Chunk* chunk = nullptr;
    Tick time;
    Tick answered;  // when all its requests so far are
    Tick released;  // the same, but of a write only until it has left the SM
    std::uint32_t block = 0;
    std::uint16_t sm = 0, scheduler = 0;
    std::uint8_t index = 0;  // within its block
    bool issued = false;     // the stage's arithmetic is done, and its action is next
    bool hinted = false;     // its next request is made without a wait for the host
  };

  // A warp's cp.async groups, youngest first; the first is still open.
  using CopyGroups = std::array<Tick, 10>;

  struct Barrier {
    std::uint32_t arrived = 0, expected = 0;  // 0 expects every warp that has not ended
    Tick counted, latest;
    std::vector<std::uint32_t> waiting;
  };

  struct Block {
    std::uint64_t ordinal = 0, number = 0;
    std::uint32_t sm = 0, live_warps = 0;
    const Gang* gang = nullptr;
    Tick start, end;
    bool ended = false;
    std::vector<Barrier> barriers;
  };

  static constexpr std::uint32_t nobody = ~0U;

  struct alignas(64) Scheduler {
    Port issue;
    Tick stall_wait;  // at its recent load
    Tick window_start, window_work;
    std::uint32_t favourite = nobody;  // the warp whose run of loads it is issuing into a full queue
    std::array<Port, pipe_count> pipes;
    std::vector<std::pair<std::uint64_t, std::uint32_t>> passed_over;  // each warp's block, in the plan, and its slot
  };

  void hint_warp(std::uint32_t event) const;
  void hint_stage(std::uint32_t event) const;
  void start_block(std::uint32_t slot, Tick time, Tick latency);
  void end_block(std::uint32_t slot);
  [[nodiscard]] Tick stagger(const Block& block) const;
  void take_chunk(const Chunk& chunk);
  void run_warp(std::uint32_t slot);
  void run_hinted();
  bool next_segment(Warp& warp);
  void end_warp(Warp& warp);
  void issue(Warp& warp, const Stage& stage, Tick now);
  void measure_load(Scheduler& scheduler, Tick now) const;
  bool act(std::uint32_t slot, Warp& warp, const Stage& stage);
  Answer make_request(const Requester& who, WarpRequest request, Warp& warp, const Stage& stage);
  bool access_memory(std::uint32_t slot, Warp& warp, const Stage& stage);
  void end_turn(Scheduler& scheduler, Tick time);
  bool may_proceed(std::uint32_t slot, Warp& warp);
  void fill_slots(std::uint32_t slot, const Stage& stage, Tick time);
  bool arrive(std::uint32_t slot, Warp& warp, const Stage& stage);
  void release_if_complete(Block& block, Barrier& barrier);
  void handle_copies(std::uint32_t slot, Warp& warp, const Stage& stage);
  CopyGroups& copies_of(std::uint32_t slot);
  [[noreturn]] void report_deadlock() const;

  const GpuModel& gpu_;
  KernelTrace& trace_;
  const BlockPlan& plan_;
  Feeder& feeder_;
  SmMemory& memory_;
  Wheel& wheel_;
  const std::uint32_t sm_count_, warps_per_block_;
  const Tick barrier_latency_, warp_interval_, write_latency_, contention_;
  const double others_share_;  // of a scheduler's work, as one of its warps sees it

  Arena arena_;
  std::vector<Block> blocks_;
  std::pmr::vector<Warp> warps_;
  std::pmr::vector<Scheduler> schedulers_;
  std::vector<Port> warp_starters_, barrier_counters_;
  std::vector<std::uint64_t> blocks_had_;  // by SM
  std::pmr::vector<Tick> scoreboard_{&arena_};
  std::size_t scoreboard_width_ = 0;
  std::vector<CopyGroups> copies_;
  std::vector<std::uint32_t> hinted_, running_;
  std::size_t hinted_lines_ = 0;
  Signals signals_;
  Port dispatcher_;
  std::uint64_t next_ordinal_ = 0, ended_blocks_ = 0, ended_members_ = 0;
  double sum_of_ends_ = 0;
  Tick end_;
};

}  // namespace warpcast
