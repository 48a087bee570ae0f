#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>

#include "traces/exec/run/schedule.hpp"

namespace warpcast::exec {
namespace {

// So many clusters are kept for those of their blocks that nobody has opened yet. A later one is run again.
constexpr std::size_t most_half_opened = 64;

// The blocks of one cluster run in a fixed order, on whichever thread pulls one of them.
struct ClusterRun {
  ClusterRun(const Instance& instance, std::uint64_t own_first)
      : first(own_first), order(one_cluster_in_fixed_order(instance, first)) {
    for (std::uint32_t rank = 0; rank < instance.state.info->cluster_size(); ++rank)
      streams.push_back(order->open(first + rank));
  }

  void close(std::uint64_t rank) {
    const std::lock_guard lock(mutex);
    streams[rank].reset();
  }

  std::uint64_t first;
  std::mutex mutex;
  std::unique_ptr<Schedule> order;
  std::vector<std::unique_ptr<BlockStream>> streams;  // by rank
  std::exception_ptr failure;
  std::uint32_t opened = 0;  // a bit for each rank
};

class RankStream : public BlockStream {
 public:
  RankStream(std::shared_ptr<ClusterRun> run, std::uint64_t rank) : run_(std::move(run)), rank_(rank) {}
  RankStream(const RankStream&) = delete;
  RankStream& operator=(const RankStream&) = delete;
  ~RankStream() override { run_->close(rank_); }

  bool next(std::vector<WarpTrace>& warps) override {
    const std::lock_guard lock(run_->mutex);
    if (run_->failure) std::rethrow_exception(run_->failure);
    try {
      return run_->streams[rank_]->next(warps);
    } catch (...) {
      run_->failure = std::current_exception();
      throw;
    }
  }

 private:
  std::shared_ptr<ClusterRun> run_;
  std::uint64_t rank_;
};

class ByCluster : public Schedule {
 public:
  explicit ByCluster(const Instance& instance) : instance_(instance), size_(instance.state.info->cluster_size()) {}

  std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    const std::uint64_t rank = block % size_;
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find_if(half_opened_, [&](const std::shared_ptr<ClusterRun>& run) {
      return run->first == block - rank && (run->opened >> rank & 1) == 0;
    });
    if (found == half_opened_.end())
      found = half_opened_.insert(found, std::make_shared<ClusterRun>(instance_, block - rank));
    auto stream = std::make_unique<RankStream>(*found, rank);
    if (((*found)->opened |= 1U << rank) == low_bits(size_)) half_opened_.erase(found);
    if (half_opened_.size() > most_half_opened) forget_oldest();
    return stream;
  }

 private:
  void forget_oldest() {
    ClusterRun& run = *half_opened_.front();
    for_lanes(~run.opened & static_cast<LaneMask>(low_bits(size_)), [&](unsigned rank) { run.close(rank); });
    half_opened_.pop_front();
  }

  const Instance& instance_;
  const std::uint32_t size_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<ClusterRun>> half_opened_;
};

}  // namespace

std::unique_ptr<Schedule> by_cluster(const Instance& instance) { return std::make_unique<ByCluster>(instance); }

}  // namespace warpcast::exec
