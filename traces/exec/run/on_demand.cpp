#include <atomic>

#include "traces/exec/run/block.hpp"
#include "traces/exec/run/schedule.hpp"

namespace warpcast::exec {
namespace {

// A block that is alone needs no more idle turns than this to show that it is stuck.
constexpr unsigned most_idle_turns = 8;

void run_chunk(Block& block, std::vector<WarpTrace>& traces) {
  for (WarpTrace& trace : traces) trace.clear();
  for (unsigned idle = 0;;) {
    const Turn turn = block.run(traces, /*stalled=*/idle > 0);
    if (turn.chunk_ready) return;
    idle = turn.progressed ? 0 : idle + 1;
    if (idle == most_idle_turns) block.report_deadlock();
  }
}

class OnDemand : public Schedule {
 public:
  explicit OnDemand(const Instance& instance) : instance_(instance), blocks_(instance.state.info->grid.count()) {}

  std::unique_ptr<BlockStream> open(std::uint64_t block) override { return std::make_unique<Stream>(*this, block); }

 private:
  class Stream : public BlockStream {
   public:
    Stream(OnDemand& schedule, std::uint64_t number)
        : schedule_(schedule), number_(number), finished_(number >= schedule.blocks_) {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() override {
      if (block_) pool_.give_back(std::move(block_));
    }

    bool next(std::vector<WarpTrace>& warps) override {
      warps.resize(schedule_.instance_.warps);
      if (finished_) return finish_all(warps);
      if (!block_) {
        block_ = pool_.take();
        block_->start_alone(schedule_.instance_, number_, /*isolated=*/true);
      }
      run_chunk(*block_, warps);
      finished_ = block_->finished();
      if (finished_)
        pool_.give_back(std::move(block_));
      else if (block_->longest_warp() > schedule_.known_to_end_.load(std::memory_order_relaxed))
        schedule_.scout(number_);
      return !finished_;
    }

   private:
    OnDemand& schedule_;
    BlockPool& pool_ = schedule_.instance_.pool;
    std::uint64_t number_;
    bool finished_;
    std::unique_ptr<Block> block_;
  };

  // Thousands of resident warps would take hours to reach the limit side by side, so the first block to run longer
  // than any before it is also run alone, to its end or to the limit.
  void scout(std::uint64_t number) {
    const std::uint64_t known = known_to_end_.exchange(~std::uint64_t{0});
    if (known == ~std::uint64_t{0} || blocks_ < fewest_blocks_to_scout) return;
    std::unique_ptr<Block> block = instance_.pool.take();
    block->start_alone(instance_, number, /*isolated=*/true);
    std::vector<WarpTrace> traces(instance_.warps);
    while (!block->finished()) run_chunk(*block, traces);
    known_to_end_ = 4 * std::max(known, block->longest_warp());
    instance_.pool.give_back(std::move(block));
  }

  const Instance& instance_;
  std::uint64_t blocks_;
  std::atomic<std::uint64_t> known_to_end_ = long_warp_instructions;
};

}  // namespace

bool finish_all(std::vector<WarpTrace>& warps) {
  for (WarpTrace& warp : warps) {
    warp.clear();
    warp.finished = true;
  }
  return false;
}

std::unique_ptr<Schedule> on_demand(const Instance& instance) { return std::make_unique<OnDemand>(instance); }

}  // namespace warpcast::exec
