#include "sim/feed/feeder.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr std::uint64_t warps_a_batch = 256;
constexpr std::size_t batches_ahead = 8;
// More workers than this only wait for the timing thread.
constexpr unsigned most_workers = 4;
// A block whose chunks are larger than this for each warp is not worked ahead on, which would double its memory.
constexpr std::size_t most_words_ahead = 2048;

}  // namespace

Feeder::Feeder(KernelTrace& trace, const BlockPlan& plan, const GpuModel& gpu, Schedules& schedules, unsigned threads)
    : trace_(trace),
      plan_(plan),
      schedules_(schedules),
      concurrent_(trace.concurrent()),
      batch_blocks_(std::max<std::uint64_t>(1, warps_a_batch / trace.info().warps_per_block())) {
  if (concurrent_) {
    program_ = trace.program();
    schedules.update(*program_);
  }
  const bool alone = plan.size() == 1;
  const unsigned workers = alone ? 0 : std::min(threads - 1, concurrent_ ? most_workers : 1U);
  for (unsigned i = 0; i <= workers; ++i)
    hands_.emplace_back(
        new Hand{Encoder(gpu, trace.info(), uses_), std::vector<WarpTrace>(trace.info().warps_per_block())});
  try {
    for (unsigned i = 1; i <= workers; ++i) workers_.emplace_back([this, i] { serve(*hands_[i]); });
  } catch (const std::system_error&) {
    // Without more threads the timing thread does the work itself.
    workers_.shrink_to_fit();
  }
}

Feeder::~Feeder() { stop(); }

void Feeder::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  job_posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
}

TraceTally Feeder::finish() {
  stop();
  TraceTally total;
  for (const auto& hand : hands_) total.add(hand->encoder.finish());
  return total;
}

Chunk& Feeder::next_block() {
  if (current_at_ == current_.size()) {
    Lock lock(mutex_);
    work_until(lock, [this] { return !batches_.empty() && batches_.front().ready; });
    current_ = std::move(batches_.front().chunks);
    current_at_ = 0;
    batches_.pop_front();
    if (batches_.size() <= batches_ahead / 2) job_posted_.notify_all();
  }
  // Another core wrote them.
  if (current_at_ + 2 < current_.size()) {
    __builtin_prefetch(current_[current_at_ + 2]);
    __builtin_prefetch(&current_[current_at_ + 2]->starts + 1);
    __builtin_prefetch(&current_[current_at_ + 2]->readers, 1);
  }
  if (current_at_ + 1 < current_.size()) __builtin_prefetch(current_[current_at_ + 1]->starts.data());
  return enter(*current_[current_at_++]);
}

Chunk& Feeder::after(Chunk& chunk) {
  if (chunk.sequel.load(std::memory_order_acquire) != Chunk::Sequel::ready) {
    Lock lock(mutex_);
    if (chunk.sequel == Chunk::Sequel::queued) sequels_.erase(std::ranges::find(sequels_, &chunk));
    if (chunk.sequel != Chunk::Sequel::running && chunk.sequel != Chunk::Sequel::ready) {
      chunk.sequel = Chunk::Sequel::queued;
      sequels_.push_front(&chunk);
    }
    work_until(lock, [&chunk] { return chunk.sequel == Chunk::Sequel::ready; });
  }
  return chunk.next->entered ? *chunk.next : enter(*chunk.next);
}

Chunk& Feeder::enter(Chunk& chunk) {
  if (chunk.failure) std::rethrow_exception(chunk.failure);
  chunk.entered = true;
  if (chunk.rest && !workers_.empty() && chunk.words.size() <= most_words_ahead * chunk.starts.size()) {
    const Lock lock(mutex_);
    blanks_.insert(blanks_.end(), spare_.begin(), spare_.end());
    spare_.clear();
    chunk.sequel = Chunk::Sequel::queued;
    sequels_.push_back(&chunk);
    job_posted_.notify_one();
  }
  return chunk;
}

template <class Done>
void Feeder::work_until(Lock& lock, Done done) {
  blanks_.insert(blanks_.end(), spare_.begin(), spare_.end());
  spare_.clear();
  while (!done())
    if (!do_a_job(*hands_[0], lock)) job_done_.wait(lock);
  if (!concurrent_) job_posted_.notify_one();
}

void Feeder::serve(Hand& hand) {
  Lock lock(mutex_);
  while (!stopping_)
    if (!do_a_job(hand, lock)) job_posted_.wait(lock);
}

bool Feeder::do_a_job(Hand& hand, Lock& lock) {
  if (source_busy_) return false;
  const bool can_batch = claimed_blocks_ < plan_.size() && batches_.size() < batches_ahead;
  if (!can_batch && sequels_.empty()) return false;
  source_busy_ = !concurrent_;
  if (sequels_.empty() || (can_batch && batches_.empty() && !workers_.empty())) {
    make_batch(hand, lock);
  } else {
    Chunk& chunk = *sequels_.front();
    sequels_.pop_front();
    make_sequel(chunk, hand, lock);
  }
  source_busy_ = false;
  job_done_.notify_one();
  return true;
}

void Feeder::make_batch(Hand& hand, Lock& lock) {
  const std::uint64_t first = claimed_blocks_, count = std::min(batch_blocks_, plan_.size() - first);
  claimed_blocks_ += count;
  Batch& batch = batches_.emplace_back();
  for (std::uint64_t i = 0; i < count; ++i) batch.chunks.push_back(blank_chunk());
  lock.unlock();
  bool failed = false;
  for (std::uint64_t i = 0; i < count && !failed; ++i) {
    Chunk& chunk = *batch.chunks[i];
    chunk.block = plan_.block(first + i);
    chunk.weight = plan_.members(first + i);
    chunk.readers = static_cast<std::uint32_t>(hand.warps.size());
    fill(chunk, nullptr, hand);
    failed = chunk.failure != nullptr;
  }
  lock.lock();
  // The timing thread stops at the failure, and a kernel that fails slowly should do so only once.
  if (failed) claimed_blocks_ = plan_.size();
  batch.ready = true;
}

void Feeder::make_sequel(Chunk& chunk, Hand& hand, Lock& lock) {
  chunk.sequel = Chunk::Sequel::running;
  Chunk& next = *blank_chunk();
  lock.unlock();
  next.block = chunk.block;
  next.weight = chunk.weight;
  next.readers = chunk.unfinished;
  fill(next, std::move(chunk.rest), hand);
  lock.lock();
  chunk.next = &next;
  chunk.sequel.store(Chunk::Sequel::ready, std::memory_order_release);
}

// With no stream, the chunk is its block's first.
void Feeder::fill(Chunk& chunk, std::unique_ptr<BlockStream> stream, Hand& hand) noexcept {
  chunk.entered = false;
  try {
    if (!stream) stream = trace_.open(chunk.block);
    const bool more = stream->next(hand.warps);
    std::shared_ptr<const Program> grown;
    if (!concurrent_) schedules_.update(*(grown = trace_.program()));
    hand.encoder.encode(hand.warps, !more, concurrent_ ? *program_ : *grown, schedules_, chunk);
    chunk.sequel.store(Chunk::Sequel::waiting, std::memory_order_relaxed);
    if (chunk.unfinished != 0) chunk.rest = std::move(stream);
  } catch (...) {
    chunk.failure = std::current_exception();
  }
}

Chunk* Feeder::blank_chunk() {
  if (blanks_.empty()) return &chunks_.emplace_back(&pool_);
  Chunk* chunk = blanks_.back();
  blanks_.pop_back();
  return chunk;
}

}  // namespace warpcast
