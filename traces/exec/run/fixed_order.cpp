#include <algorithm>
#include <list>
#include <map>

#include "traces/exec/ops/memory.hpp"
#include "traces/exec/run/block.hpp"
#include "traces/exec/run/schedule.hpp"

namespace warpcast::exec {
namespace {

// About what the largest GPUs hold at once. It is a constant, as the trace must not depend on a GPU.
constexpr std::uint64_t window_threads = 144 * 2048, window_blocks = 144 * 32;
// When all in the window wait, it grows; no GPU holds this many times as much.
constexpr std::uint64_t most_window_growth = 8;
constexpr unsigned most_idle_rounds = 8;

using Chunk = std::vector<WarpTrace>;

std::int64_t bytes_of(const Chunk& chunk) {
  std::size_t bytes = 0;
  for (const WarpTrace& trace : chunk)
    bytes += sizeof trace + trace.segments.capacity() * sizeof(SegmentId) + trace.accesses.capacity() * sizeof(Access) +
             trace.words.capacity() * sizeof(Word);
  return static_cast<std::int64_t>(bytes);
}

// Round after round, each running block takes a turn, and then new blocks fill the places that are free.
class FixedOrder : public FixedSchedule {
 public:
  // Of the blocks from `first` to `end`.
  FixedOrder(const Instance& instance, std::uint64_t first, std::uint64_t end, bool isolated)
      : instance_(instance),
        memory_(*instance.state.memory),
        blocks_(end),
        cluster_size_(instance.state.info->cluster_size()),
        isolated_(isolated),
        window_(std::min(window_threads / (instance.warps * warp_size), window_blocks)),
        widest_window_(window_ * most_window_growth),
        started_(first) {
    // With no trace to keep small, blocks that never wait for one another run fastest one after another.
    if (!instance.code.traces && !instance.code.communicates) window_ = cluster_size_;
  }
  FixedOrder(const FixedOrder&) = delete;
  FixedOrder& operator=(const FixedOrder&) = delete;

  ~FixedOrder() override {
    drop_kept(0, blocks_);
    for (Running& running : running_)
      if (running.block) instance_.pool.give_back(std::move(running.block));
  }

  std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    if (block >= blocks_ || block < next_to_open_) return std::make_unique<Stream>(*this, blocks_);
    drop_kept(next_to_open_, block);
    kept_[block];
    next_to_open_ = block + 1;
    return std::make_unique<Stream>(*this, block);
  }

  void complete() override {
    drop_kept(0, blocks_);
    next_to_open_ = blocks_;
    while (started_ < blocks_ || unfinished_ != 0) step();
  }

 private:
  struct Running {
    std::unique_ptr<Block> block;
    Chunk chunk;
  };
  struct Kept {
    std::list<Chunk> chunks;
    bool whole = false;
  };

  class Stream : public BlockStream {
   public:
    Stream(FixedOrder& schedule, std::uint64_t number) : schedule_(schedule), number_(number) {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() override { schedule_.drop_kept(number_, number_ + 1); }
    bool next(Chunk& warps) override { return schedule_.pull(number_, warps); }

   private:
    FixedOrder& schedule_;
    std::uint64_t number_;
  };

  bool pull(std::uint64_t number, Chunk& warps) {
    warps.resize(instance_.warps);
    const auto found = kept_.find(number);
    if (found == kept_.end()) return finish_all(warps);
    Kept& kept = found->second;
    while (kept.chunks.empty() && !kept.whole) step();
    if (kept.chunks.empty()) return finish_all(warps);
    memory_.charge(-bytes_of(kept.chunks.front()), "");
    warps.swap(kept.chunks.front());
    recycle(std::move(kept.chunks.front()));
    kept.chunks.pop_front();
    return !kept.whole || !kept.chunks.empty();
  }

  void drop_kept(std::uint64_t first, std::uint64_t end) {
    for (auto at = kept_.lower_bound(first); at != kept_.end() && at->first < end; at = kept_.erase(at))
      for (const Chunk& chunk : at->second.chunks) memory_.charge(-bytes_of(chunk), "");
  }

  void recycle(Chunk chunk) {
    if (spare_.size() < 64) spare_.push_back(std::move(chunk));
  }

  Chunk empty_chunk() {
    if (spare_.empty()) return Chunk(instance_.warps);
    Chunk chunk = std::move(spare_.back());
    spare_.pop_back();
    for (WarpTrace& trace : chunk) trace.clear();
    return chunk;
  }

  void hand_over(Running& running) {
    const std::uint64_t number = running.block->number();
    if (number >= next_to_open_ || kept_.contains(number)) {
      memory_.charge(bytes_of(running.chunk), "the trace of blocks that depend on one another");
      Kept& kept = kept_[number];
      kept.chunks.push_back(std::move(running.chunk));
      kept.whole = running.block->finished();
    } else {
      recycle(std::move(running.chunk));
    }
    running.chunk = running.block->finished() ? Chunk{} : empty_chunk();
  }

  void take_turn(Running& running) {
    Block& block = *running.block;
    // A block that has run longer than any before it goes on alone, so that an endless loop soon meets the limit.
    bool alone = false;
    for (bool again = true; again && !block.finished();) {
      const Turn turn = block.run(running.chunk, /*stalled=*/idle_rounds_ > 0);
      progressed_ |= turn.progressed;
      if (turn.chunk_ready) hand_over(running);
      alone = scouts_ && block.longest_warp() > known_to_end_;
      again = alone && turn.progressed;
    }
    if (!block.finished()) return;
    if (alone) known_to_end_ = 4 * block.longest_warp();
    instance_.pool.give_back(std::move(running.block));
    --unfinished_;
  }

  // A block that waits at its cluster's barrier is held up by one that spins.
  [[noreturn]] void report_deadlock() const {
    const std::uint64_t cluster = running_.front().block->number() / cluster_size_;
    const auto spinner = std::ranges::find_if(running_, [&](const Running& running) {
      return running.block->number() / cluster_size_ == cluster && running.block->spins();
    });
    (spinner != running_.end() ? *spinner : running_.front()).block->report_deadlock();
  }

  void start_next(Block& block) {
    if (cluster_size_ == 1) return block.start_alone(instance_, started_++, isolated_);
    if (started_ % cluster_size_ == 0)
      start_cluster(*(starting_ = std::make_shared<ClusterState>()), instance_, started_, isolated_);
    block.start(instance_, starting_, static_cast<Word>(started_++ % cluster_size_));
  }

  void end_round() {
    std::erase_if(running_, [](const Running& running) { return !running.block; });
    idle_rounds_ = std::exchange(progressed_, false) || running_.empty() ? 0 : idle_rounds_ + 1;
    if (idle_rounds_ == most_idle_rounds) {
      if (started_ == blocks_ || window_ >= widest_window_ || !instance_.code.communicates) report_deadlock();
      window_ *= 2;
      idle_rounds_ = 0;
    }
    cursor_ = 0;
  }

  void step() {
    if (cursor_ == running_.size() && (running_.size() >= window_ || started_ == blocks_)) return end_round();
    if (cursor_ == running_.size()) {
      running_.push_back({instance_.pool.take(), empty_chunk()});
      start_next(*running_.back().block);
      ++unfinished_;
    }
    take_turn(running_[cursor_++]);
  }

  const Instance& instance_;
  Memory& memory_;
  const std::uint64_t blocks_;
  const std::uint32_t cluster_size_;
  const bool isolated_;
  std::shared_ptr<ClusterState> starting_;
  std::uint64_t window_;
  const std::uint64_t widest_window_;
  std::vector<Running> running_;
  std::size_t cursor_ = 0;
  std::uint64_t started_, unfinished_ = 0, next_to_open_ = 0;
  bool progressed_ = false;
  unsigned idle_rounds_ = 0;
  const bool scouts_ = !instance_.code.communicates && !isolated_ && blocks_ >= fewest_blocks_to_scout;
  std::uint64_t known_to_end_ = long_warp_instructions;
  std::map<std::uint64_t, Kept> kept_;
  std::vector<Chunk> spare_;
};

}  // namespace

std::unique_ptr<FixedSchedule> in_fixed_order(const Instance& instance) {
  return in_fixed_order(instance, 0, instance.state.info->grid.count());
}

std::unique_ptr<FixedSchedule> in_fixed_order(const Instance& instance, std::uint64_t first, std::uint64_t end) {
  return std::make_unique<FixedOrder>(instance, first, end, /*isolated=*/false);
}

std::unique_ptr<Schedule> one_cluster_in_fixed_order(const Instance& instance, std::uint64_t first) {
  const LaunchInfo& info = *instance.state.info;
  return std::make_unique<FixedOrder>(instance, first, std::min(first + info.cluster_size(), info.grid.count()),
                                      /*isolated=*/true);
}

}  // namespace warpcast::exec
