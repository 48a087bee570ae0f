#include "sim/sampling/held_block.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr std::size_t most_held_bytes = 128 << 20, most_bytes_ahead = 4 << 20, blocks_ahead = 512;

std::size_t bytes_of(const std::vector<WarpTrace>& chunk) {
  std::size_t bytes = 0;
  for (const WarpTrace& warp : chunk)
    bytes += sizeof warp + warp.accesses.size() * sizeof(Access) + (warp.segments.size() + warp.words.size()) * 4;
  return bytes;
}

// `pull` adds the next chunk, and says whether there are more.
template <class Pull>
HeldBlock pull_all(const Pull& pull) {
  HeldBlock block;
  std::size_t bytes = 0;
  for (bool more = true; more;) {
    more = pull(block);
    if ((bytes += bytes_of(block.back())) > most_held_bytes) throw NotShortened{};
  }
  return block;
}

class HeldStream final : public BlockStream {
 public:
  explicit HeldStream(std::shared_ptr<const HeldBlock> block) : block_(std::move(block)) {}

  bool next(std::vector<WarpTrace>& warps) override {
    warps = block_->at(next_++);
    return next_ != block_->size();
  }

 private:
  std::shared_ptr<const HeldBlock> block_;
  std::size_t next_ = 0;
};

}  // namespace

HeldBlock hold(BlockStream& stream, const LaunchInfo& launch) {
  // A copy of it takes no more room than it needs.
  thread_local std::vector<WarpTrace> warps;
  warps.resize(launch.warps_per_block());
  return pull_all([&](HeldBlock& block) {
    const bool more = stream.next(warps);
    block.push_back(warps);
    return more;
  });
}

std::unique_ptr<BlockStream> stream_of(std::shared_ptr<const HeldBlock> block) {
  return std::make_unique<HeldStream>(std::move(block));
}

// Trades chunks with its reader, and leaves their memory for a later block.
class InOrder::PassingStream final : public BlockStream {
 public:
  PassingStream(InOrder& owner, HeldBlock block) : owner_(owner), block_(std::move(block)) {}
  PassingStream(const PassingStream&) = delete;
  PassingStream& operator=(const PassingStream&) = delete;
  ~PassingStream() override {
    const std::lock_guard lock(owner_.mutex_);
    std::ranges::move(block_, std::back_inserter(owner_.spare_));
  }

  bool next(std::vector<WarpTrace>& warps) override {
    warps.swap(block_.at(next_++));
    return next_ != block_.size();
  }

 private:
  InOrder& owner_;
  HeldBlock block_;
  std::size_t next_ = 0;
};

std::vector<WarpTrace> InOrder::spare_chunk() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return std::vector<WarpTrace>(info().warps_per_block());
  std::vector<WarpTrace> chunk = std::move(spare_.back());
  spare_.pop_back();
  return chunk;
}

// Returns about the bytes of its trace.
std::size_t InOrder::run_next() {
  const std::unique_ptr<BlockStream> stream = trace_.open(opened_);
  HeldBlock block = pull_all([&](HeldBlock& own) { return stream->next(own.emplace_back(spare_chunk())); });
  const std::size_t bytes = bytes_of(block.front()) * block.size();
  const std::lock_guard lock(mutex_);
  if (opened_ < kept_count_) {
    kept_.push_back(std::make_shared<HeldBlock>(block));
    std::ranges::move(block, std::back_inserter(spare_));
  } else {
    passing_[opened_] = std::move(block);
  }
  ++opened_;
  return bytes;
}

// Whoever finds few blocks ready runs some more, while the other threads read.
void InOrder::run_up_to(std::uint64_t block) {
  std::unique_lock lock(running_, std::defer_lock);
  if (opened_ <= block) {
    lock.lock();
  } else if (block < kept_count_ || opened_ - block > blocks_ahead / 2 || !lock.try_lock()) {
    return;
  }
  const std::uint64_t end = block < kept_count_ ? block + 1 : std::min(block + blocks_ahead, info().grid.count());
  try {
    while (!failure_ && opened_ < end && (opened_ <= block || (opened_ - block) * latest_bytes_ < most_bytes_ahead))
      latest_bytes_ = run_next();
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (opened_ <= block) std::rethrow_exception(failure_);
}

std::unique_ptr<BlockStream> InOrder::open(std::uint64_t block) {
  run_up_to(block);
  const std::lock_guard lock(mutex_);
  if (block < kept_.size()) return stream_of(kept_[block]);
  const auto passing = passing_.extract(block);
  if (!passing) throw NotShortened{};
  return std::make_unique<PassingStream>(*this, std::move(passing.mapped()));
}

}  // namespace warpcast
