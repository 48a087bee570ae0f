// Times one launch. engine.cpp dispatches its blocks and runs the clock, issue.cpp is the warp scheduler, and
// actions.cpp takes instructions to the units that an SM's schedulers share. async_actions.cpp and cluster_actions.cpp
// do so for warpgroups, copy engines and clusters.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sim/core/wheel.hpp"
#include "sim/feed/feeder.hpp"
#include "sim/schedule/schedule.hpp"
#include "sim/sm/async_state.hpp"
#include "sim/sm/fetch_caches.hpp"
#include "sim/sm/memory_queue.hpp"
#include "sim/sm/signals.hpp"
#include "sim/sm/sm_memory.hpp"
#include "sim/sm/stall_ledger.hpp"
#include "sim/sm/warp_order.hpp"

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
    bool cold = true;  // the kernel's code is not in the SMs yet
    double share = 1;  // see PartOfWhole
  };

  // Told now and then how many of the plan's blocks have ended.
  using Progress = std::function<void(std::uint64_t ended)>;

  explicit Engine(const Setting& setting);

  // Returns when the last block ends. Throws InputError on a deadlock.
  Tick run(Tick start, const Progress& progress);

  [[nodiscard]] Tick busiest_scheduler() const;
  [[nodiscard]] Tick busiest_tensor_core() const;
  [[nodiscard]] Tick dispatch_time() const { return dispatcher_.busy(); }
  // When a block ends, on average, in cycles of the simulation's clock.
  [[nodiscard]] double mean_end() const { return sum_of_ends_ / static_cast<double>(ended_members_); }
  // When the last block of an SM does.
  [[nodiscard]] double mean_idle() const;
  [[nodiscard]] const Signals& signals() const { return signals_; }
  [[nodiscard]] const StallLedger& ledger() const { return ledger_; }

 private:
  // Only what touches a shared unit must wait its turn, and it may be this far ahead of the clock.
  static constexpr Tick slack = Wheel::bucket_width * 2;
  // Events from here on are blocks' ends; those below are schedulers.
  static constexpr std::uint32_t block_event = 1U << 31;

  struct alignas(64) Warp {
    const Word* cursor = nullptr;
    const Turn* turn = nullptr;  // its next
    Tick time;                   // from when it could issue that
    Tick answered;               // when all its requests so far are
    Tick released;               // the same, but of a write only until it has left the SM
    Tick passed;                 // its latest request is through the data banks
    std::uint32_t block = 0;
    std::uint16_t scheduler = 0;
    std::uint8_t index = 0;   // within its block
    std::uint8_t place = 0;   // in its scheduler's order
    std::uint8_t weight = 1;  // the blocks that its own stands for
    Pipe pipe = Pipe::none;   // of its next turn
    bool parked = true;       // it waits for another warp, or has ended
    bool hinted = false;      // its next request is made without a wait for the host
  };

  // When each of the latest groups on a dependence counter has landed, youngest first.
  using History = std::array<Tick, 16>;

  struct Copies {
    Tick landed;  // all of a warp's cp.async so far
    std::array<History, dependence_counters> groups{};
  };

  struct Barrier {
    std::uint32_t arrived = 0, expected = 0;  // 0 expects every warp that has not ended
    Tick counted, latest;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> waiting;  // each warp's slot, and the instruction
  };

  struct Fences {
    Tick written;  // all of the SM's stores and bulk copies so far
    Tick latest_end;
  };

  struct Block {
    std::uint64_t ordinal = 0, number = 0;
    std::uint32_t sm = 0, live_warps = 0;
    const Gang* gang = nullptr;
    AsyncState::Cluster* cluster = nullptr;
    Tick end;
    std::vector<Barrier> barriers;
  };

  struct alignas(64) Scheduler {
    WarpOrder order;
    WarpOrder::Choice next;
    Tick clock;                            // from when it can issue
    Tick due = never;                      // its event
    Tick light_free;                       // the half of the float pipe that multiplies no integers
    Tick heavy_free;                       // and the other half
    Tick multiplies_until;                 // the end of the latest product of one of its warps
    std::uint32_t sm = 0, waiting = 0;     // warps that another may wake
    std::array<Tick, pipe_count> gates{};  // from when each pipe takes an instruction
    Tick issuing;
    Tick stores_until;  // when its latest store leaves its queue
    std::array<Tick, pipe_count> pipe_work{};
    std::array<ServiceOrder, 3> orders;
    std::array<Tick, 4> queued_at{};  // the latest instruction that found its queue full
    std::array<MemoryQueue, 4> queues;

    Tick& gate(Pipe pipe) { return gates[static_cast<int>(pipe)]; }
    ServiceOrder& service(Pipe pipe) {
      return orders[std::max(0, static_cast<int>(pipe) - static_cast<int>(Pipe::global))];
    }
    MemoryQueue& queue(Pipe pipe) { return queues[static_cast<int>(pipe) - static_cast<int>(Pipe::load_store)]; }
  };

  // A turn that is being issued.
  struct Issue {
    Scheduler& scheduler;
    Warp& warp;
    const Turn& turn;
    std::uint32_t slot;
    Tick time;
  };

  void hint_scheduler(std::uint32_t event) const;
  void hint_warp(std::uint32_t event) const;
  void hint_request(std::uint32_t event) const;
  void run_hinted();
  [[nodiscard]] Tick block_interval() const;
  void start_block(std::uint32_t slot, Tick time, Tick latency);
  void end_block(std::uint32_t slot);
  void take_chunk(std::uint32_t slot, Chunk& chunk);
  void end_warp(const Issue& issue);
  [[noreturn]] void report_deadlock() const;

  void run_scheduler(std::uint32_t id);
  void post(Scheduler& scheduler);
  void renew_order(Scheduler& scheduler);
  bool held_for_host(std::uint32_t id, std::uint32_t slot);
  // A turn that stays within its scheduler.
  void compute(const Issue& issue);
  Tick take_pipe(Scheduler& scheduler, const Warp& warp, const Turn& turn, Tick time);
  void settle(const Issue& issue, Tick done, Tick read, bool far);
  void advance(Scheduler& scheduler, std::uint32_t slot, const Turn& done);
  const Turn* next_segment(std::uint32_t slot);
  void prepare(std::uint32_t sm, std::uint32_t slot);
  void hold(Warp& warp, std::uint32_t instruction, Stall reason, Tick until);
  void park(Warp& warp);
  // The warp can issue from its own `time`.
  void wake(std::uint32_t slot);

  // Returns false if the warp must wait for another first.
  bool may_proceed(const Issue& issue);
  // Also moves the warp on to its next turn.
  void act(const Issue& issue);
  void note_written(std::uint32_t sm, Tick done) { fences_[sm].written = std::max(fences_[sm].written, done); }
  Tick end_of_fence(const Issue& issue);
  // How many warps' stores come to L1 from one of this warp's to its next.
  unsigned stores_in_turn(const Issue& issue);
  Answer make_request(const Issue& issue, WarpRequest request, Tick at);
  void access_memory(const Issue& issue);
  void shuffle(const Issue& issue);
  // Returns when it does.
  Tick leave_queue(const Issue& issue, Tick served, Tick held, bool quick = false);
  void signal(const Issue& issue, Tick seen);
  void arrive(const Issue& issue, Word word);
  void release_if_complete(Block& block, Barrier& barrier);
  Copies& copies_of(std::uint32_t slot);

  AsyncState& async();
  // The actions of bulk copies and products.
  void act_beside(const Issue& issue);
  AsyncState::Warpgroup& warpgroup_of(std::uint32_t slot);
  void share_registers(Scheduler& scheduler, const Turn& turn) const;
  bool may_multiply(const Issue& issue);
  void multiply(const Issue& issue);
  void commit_products(const Issue& issue);
  // `pace` is when the copy engine can take its next line.
  void copy_in_bulk(const Issue& issue);
  Tick copy_rows(const Issue& issue, WarpRequest request, Tick& pace);
  Tick copy_in_shared(const Issue& issue, Word place, Tick start, bool has_rows, Tick& pace);

  // As many as there is room for.
  void start_clusters(Tick time, Tick latency);
  AsyncState::Cluster& cluster_of(Block& block);
  [[nodiscard]] std::size_t place_in_cluster(const Warp& warp) const;
  void meet_cluster(const Issue& issue);
  void leave_cluster(const Warp& warp);
  void release_if_complete(AsyncState::Cluster& cluster);
  Tick cross_to(const Issue& issue, std::uint32_t rank, Tick at, Tick time);
  Answer reach_other_block(const Issue& issue, WarpRequest request, Tick at);

  const GpuModel& gpu_;
  KernelTrace& trace_;
  const BlockPlan& plan_;
  Feeder& feeder_;
  SmMemory& memory_;
  Wheel& wheel_;
  const std::uint32_t sm_count_, warps_per_block_, cluster_size_;
  const Tick barrier_latency_, warp_interval_, write_latency_, miss_latency_, store_latency_, run_ahead_;
  const Tick jump_latency_, jump_loss_, operand_interval_, extra_pass_, dispatch_lead_;

  Arena arena_;
  std::vector<Block> blocks_;
  std::pmr::vector<Warp> warps_;
  std::pmr::vector<Scheduler> schedulers_{&arena_};
  std::vector<Chunk*> chunks_;  // by warp
  std::vector<Port> warp_starters_, barrier_counters_;
  std::vector<Fences> fences_;  // by SM
  // When each slot is clear. The lowest bit says that it waits for global, local or texture memory.
  std::pmr::vector<Tick> scoreboard_{&arena_};
  std::size_t scoreboard_width_ = 0;
  std::vector<Copies> copies_;
  FetchCaches fetch_caches_;
  StallLedger ledger_;
  std::vector<std::uint32_t> hinted_, running_;  // schedulers
  std::size_t hinted_lines_ = 0;
  std::optional<AsyncState> async_;
  Signals signals_{cluster_size_};
  Port dispatcher_;
  std::uint64_t next_ordinal_ = 0, ended_blocks_ = 0, ended_members_ = 0;
  double sum_of_ends_ = 0;
  Tick end_;
};

}  // namespace warpcast
