#include "sim/sampling/census.hpp"

#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include "sim/core/hashing.hpp"
#include "traces/support/error.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

// A launch of fewer events than this is timed whole in about a tenth of a second.
constexpr std::uint64_t fewest_events = 800'000;
// These bound the memory of a census and its plan to a few hundred MB. Timing every block takes none.
constexpr std::uint64_t most_entries = 1 << 24;
constexpr std::uint64_t first_scouts = 3, scouts = 24, most_kinds_of_scouts = 16;
constexpr std::uint64_t events_a_batch = 1 << 14, chunks_between_reports = 512;
// Data with fewer readers than this hardly ever meets two of them on one SM.
constexpr std::uint32_t few_sharers = 11;

// The signatures of consecutive blocks.
struct SignedBatch {
  std::vector<std::uint64_t> hashes;
  std::vector<std::uint32_t> anchor_counts;
  std::vector<Anchor> anchors;
  std::exception_ptr failure;
};

// How many blocks have each anchor.
class Sharers {
 public:
  explicit Sharers(std::size_t anchors) : entries_(std::bit_ceil(anchors + anchors / 2 + 1)) {}

  std::uint32_t& of(const Anchor& anchor) {
    const std::uint64_t hash = mixed(anchor.array, anchor.address);
    const auto tag = static_cast<std::uint32_t>(hash >> 32) | 1;
    for (std::size_t at = hash;; ++at) {
      Entry& entry = entries_[at & (entries_.size() - 1)];
      if (entry.tag == 0) entry.tag = tag;
      if (entry.tag == tag) return entry.count;
    }
  }

 private:
  struct Entry {
    std::uint32_t tag = 0, count = 0;
  };

  std::vector<Entry> entries_;
};

Census sorted_into_kinds(std::vector<SignedBatch>& batches, std::size_t arrays) {
  std::size_t anchors = 0;
  for (const SignedBatch& batch : batches) anchors += batch.anchors.size();
  Sharers sharers(anchors);
  std::vector<std::uint64_t> repeats(arrays), all(arrays);
  for (const SignedBatch& batch : batches) {
    for (const Anchor& anchor : batch.anchors) {
      repeats[anchor.array] += sharers.of(anchor)++ != 0 ? 1 : 0;
      ++all[anchor.array];
    }
  }

  Census census;
  for (std::size_t array = 0; array < arrays; ++array) census.shared.push_back(20 * repeats[array] > all[array]);
  census.anchors.reserve(anchors);
  std::unordered_map<std::uint64_t, std::uint32_t> kinds;
  for (SignedBatch& batch : batches) {
    std::span<const Anchor> rest = batch.anchors;
    for (std::size_t i = 0; i < batch.hashes.size(); ++i) {
      const std::span<const Anchor> own = rest.first(batch.anchor_counts[i]);
      rest = rest.subspan(own.size());
      std::uint64_t hash = batch.hashes[i];
      for (const Anchor& anchor : own) hash = mixed(hash, (std::bit_width(sharers.of(anchor) / few_sharers) + 1) / 2);
      const auto [kind, fresh] = kinds.try_emplace(hash, static_cast<std::uint32_t>(kinds.size()));
      if (fresh) census.kinds.push_back({.first_block = census.kind_of.size(), .model = census.kind_of.size()});
      census.kind_of.push_back(kind->second);
      census.first_anchor.push_back(static_cast<std::uint32_t>(census.anchors.size()));
      for (const Anchor& anchor : own) {
        census.anchors.push_back(anchor.address);
        if (!fresh) continue;
        census.kinds.back().arrays.push_back(anchor.array);
        census.kinds.back().model_anchors.push_back(anchor.address);
      }
    }
    batch = {};
  }
  return census;
}

class CensusTaker {
 public:
  CensusTaker(KernelTrace& trace, const GpuModel& gpu, const SimulationOptions& options)
      : trace_(trace),
        gpu_(gpu),
        options_(options),
        grid_(trace.info().grid.count()),
        threads_(options.threads != 0 ? options.threads : usable_cores()) {}

  std::optional<Census> take() {
    scout(0, first_scouts, 1);
    if (!may_pay()) return std::nullopt;
    scout(first_scouts, scouts, threads_);
    if (!may_pay()) return std::nullopt;
    std::vector<SignedBatch> batches = sign_all();
    for (const SignedBatch& batch : batches)
      if (batch.failure) std::rethrow_exception(batch.failure);
    return sorted_into_kinds(batches, trace_.info().regions.size() + 1);
  }

 private:
  // Calls work(signer, index) for each index, which the threads take in rising order, until one returns false.
  template <class Work>
  void on_threads(std::uint64_t first, std::uint64_t end, unsigned threads, const Work& work) {
    std::atomic<std::uint64_t> next = first;
    parallel_for(std::min<std::uint64_t>(threads, end - first), threads, [&](std::size_t /*thread*/) {
      Signer signer(trace_, gpu_);
      try {
        for (std::uint64_t index = next++; index < end; index = next++)
          if (!work(signer, index)) next = end;
      } catch (...) {
        next = end;
        throw;
      }
    });
  }

  // The scouts lie all over the grid, at no regular distance.
  void scout(std::uint64_t first, std::uint64_t end, unsigned threads) {
    std::vector<std::exception_ptr> failures(end);
    std::mutex mutex;
    on_threads(first, end, threads, [&](Signer& signer, std::uint64_t index) {
      const auto block =
          static_cast<std::uint64_t>((static_cast<__uint128_t>(index * 0x9E3779B97F4A7C15) * grid_) >> 64);
      try {
        const Signature& signature = signer.sign(block, report_);
        const std::lock_guard lock(mutex);
        scouted_[block] = signature;
      } catch (const InputError&) {
        failures[index] = std::current_exception();
      }
      return failures[index] == nullptr;
    });
    for (const std::exception_ptr& failure : failures)
      if (failure) std::rethrow_exception(failure);
  }

  [[nodiscard]] bool may_pay() {
    std::set<std::uint64_t> kinds;
    std::uint64_t events = 0, anchors = 0;
    for (const auto& [block, signature] : scouted_) {
      kinds.insert(signature.hash);
      events += signature.events;
      anchors = std::max<std::uint64_t>(anchors, signature.anchors.size());
    }
    events_a_block_ = events / scouted_.size() + 1;
    return grid_ >= fewest_events / events_a_block_ && grid_ <= most_entries / (anchors + 1) &&
           kinds.size() <= most_kinds_of_scouts;
  }

  std::vector<SignedBatch> sign_all() {
    const std::uint64_t size = events_a_batch / events_a_block_ + 1;
    std::vector<SignedBatch> batches((grid_ + size - 1) / size);
    on_threads(0, batches.size(), threads_, [&](Signer& signer, std::uint64_t index) {
      SignedBatch& batch = batches[index];
      try {
        for (std::uint64_t block = index * size; block < std::min(grid_, (index + 1) * size); ++block) {
          const auto known = scouted_.find(block);
          const Signature& signature = known != scouted_.end() ? known->second : signer.sign(block, report_);
          batch.hashes.push_back(signature.hash);
          batch.anchor_counts.push_back(static_cast<std::uint32_t>(signature.anchors.size()));
          batch.anchors.insert(batch.anchors.end(), signature.anchors.begin(), signature.anchors.end());
        }
      } catch (const InputError&) {
        batch.failure = std::current_exception();
      }
      signed_ += batch.hashes.size();
      return batch.failure == nullptr;
    });
    return batches;
  }

  void report() {
    if (!options_.progress || std::this_thread::get_id() != caller_ || ++chunks_ % chunks_between_reports != 0) return;
    options_.progress(static_cast<double>(signed_.load()) / static_cast<double>(grid_));
  }

  KernelTrace& trace_;
  const GpuModel& gpu_;
  const SimulationOptions& options_;
  const std::uint64_t grid_;
  const unsigned threads_;
  const std::thread::id caller_ = std::this_thread::get_id();
  const std::function<void()> report_ = [this] { report(); };
  std::map<std::uint64_t, Signature> scouted_;
  std::uint64_t events_a_block_ = 1, chunks_ = 0;
  std::atomic<std::uint64_t> signed_ = 0;
};

}  // namespace

std::optional<Census> take_census(KernelTrace& trace, const GpuModel& gpu, const SimulationOptions& options) {
  return CensusTaker(trace, gpu, options).take();
}

}  // namespace warpcast
