// One thread block: its warps, its barriers, and how they take turns.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "traces/exec/run/instance.hpp"
#include "traces/exec/run/loop_watch.hpp"
#include "traces/exec/run/meetings.hpp"
#include "traces/exec/run/paths.hpp"

namespace warpcast::exec {

struct Warp : WarpState {
  enum class Status : std::uint8_t { ready, resting, at_barrier, at_cluster_barrier, finished };

  Paths paths;
  Status status = Status::ready;
  // Lanes that cannot go on: they wait for the rest of the warp, or at a barrier, or their last poll failed.
  LaneMask gathering = 0, arrived = 0, stalled = 0;
  std::uint32_t divergent_polls = 0;
  std::uint32_t last_poll = none;  // the statement that it spins on, if it does
  Word last_mbarrier = none;       // and the offset of the mbarrier that it tests there
  Word cluster_arrivals = 0, cluster_waits = 0;
  const MicroOp* barrier = nullptr;
  Word barrier_number = 0, barrier_threads = 0;
  LaneMask ayes = 0;  // for a barrier that reduces
  Meetings meetings;
  std::unique_ptr<LoopWatch> watch;
};

// What one turn of a block came to.
struct Turn {
  bool progressed = false;
  bool chunk_ready = false;  // a warp's trace is full, or all have finished
};

// Makes the memory of all its blocks, since one may reach that of another which has not started, or has ended.
void start_cluster(ClusterState& cluster, const Instance& instance, std::uint64_t first_block, bool isolated);

class Block {
 public:
  void start(const Instance& instance, std::shared_ptr<ClusterState> cluster, Word rank);
  // In a launch without clusters.
  void start_alone(const Instance& instance, std::uint64_t number, bool isolated);
  void stop();

  // Appends to the traces until no warp can go on. `stalled` says that nothing moved in the last round of turns.
  Turn run(std::vector<WarpTrace>& traces, bool stalled);
  [[nodiscard]] bool finished() const { return unfinished_ == 0; }
  [[nodiscard]] std::uint64_t number() const { return state_->number; }
  [[nodiscard]] std::uint64_t longest_warp() const { return longest_warp_; }
  // Of a block that cannot go on.
  [[nodiscard]] bool spins() const;
  [[noreturn]] void report_deadlock() const;

 private:
  friend class WarpRun;
  struct Barrier {
    std::uint32_t waiting = 0;           // a bit for each warp
    unsigned arrived = 0, expected = 0;  // warps; none expected means all that have not finished
    unsigned ayes = 0, voters = 0;
  };

  void begin(const Instance& instance, BlockState& state);
  void allocate();
  void meet_cluster(Warp& warp);
  void complete_cluster_phase();
  void arrive(Warp& warp, unsigned number, unsigned threads, Context& context);
  void finish(Warp& warp, Context& context);
  void release_if_complete(Barrier& barrier, Context& context);
  void count_instructions(std::uint64_t executed);
  [[nodiscard]] std::byte* registers_of(unsigned warp) {
    const std::array<Word, bank_count>& bytes = instance_->code.bank_bytes;
    return storage_.data() + bytes[block_bank] + std::size_t{warp} * bytes[warp_bank];
  }

  const Instance* instance_ = nullptr;
  BlockState* state_ = nullptr;
  ClusterState alone_;
  std::shared_ptr<ClusterState> cluster_;
  std::vector<Warp> warps_;
  std::array<Barrier, 16> barriers_;
  std::uint32_t barriers_in_use_ = 0;
  unsigned unfinished_ = 0;
  bool fresh_ = false;
  std::uint64_t longest_warp_ = 0;
  std::int64_t charged_ = 0;
  BankStorage storage_;
};

// Runs one warp until its trace is full, it must wait, or it ends. Returns whether it got any further.
bool run_warp(Block& block, Warp& warp, Context& context, bool stalled);

}  // namespace warpcast::exec
