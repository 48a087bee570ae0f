// Pulls and encodes blocks ahead of the timing thread. Who does the work, and when, never shows in a chunk.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "sim/core/block_plan.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/feed/encoder.hpp"

namespace warpcast {

// All public functions are for the timing thread alone.
class Feeder {
 public:
  Feeder(KernelTrace& trace, const BlockPlan& plan, const GpuModel& gpu, Schedules& schedules, unsigned threads);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder();

  // The first chunk of the plan's next block.
  Chunk& next_block();
  Chunk& after(Chunk& chunk);
  // Called for each warp that is done with the chunk.
  void leave(Chunk& chunk) {
    if (--chunk.readers == 0) spare_.push_back(&chunk);
  }
  [[nodiscard]] TraceTally finish();
  [[nodiscard]] const SiteUses& uses() const { return uses_; }

 private:
  struct Hand {
    Encoder encoder;
    std::vector<WarpTrace> warps;
  };

  // The first chunks of consecutive blocks, handed over together to keep locking rare.
  struct Batch {
    std::vector<Chunk*> chunks;
    bool ready = false;
  };

  using Lock = std::unique_lock<std::mutex>;

  void serve(Hand& hand);
  bool do_a_job(Hand& hand, Lock& lock);
  void make_batch(Hand& hand, Lock& lock);
  void make_sequel(Chunk& chunk, Hand& hand, Lock& lock);
  void fill(Chunk& chunk, std::unique_ptr<BlockStream> stream, Hand& hand) noexcept;
  Chunk* blank_chunk();
  Chunk& enter(Chunk& chunk);
  template <class Done>
  void work_until(Lock& lock, Done done);
  void stop();

  KernelTrace& trace_;
  const BlockPlan& plan_;
  Schedules& schedules_;
  std::shared_ptr<const Program> program_;  // set only where it is complete
  const bool concurrent_;
  const std::uint64_t batch_blocks_;
  SiteUses uses_;
  std::vector<std::unique_ptr<Hand>> hands_;  // the timing thread's, then each worker's

  std::vector<Chunk*> current_, spare_;
  std::size_t current_at_ = 0;

  std::mutex mutex_;
  std::condition_variable job_posted_, job_done_;
  std::deque<Batch> batches_;
  std::deque<Chunk*> sequels_;
  Arena arena_;
  std::pmr::synchronized_pool_resource pool_{{.largest_required_pool_block = 1 << 20}, &arena_};
  std::deque<Chunk> chunks_;
  std::vector<Chunk*> blanks_;
  std::uint64_t claimed_blocks_ = 0;
  bool source_busy_ = false, stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace warpcast
