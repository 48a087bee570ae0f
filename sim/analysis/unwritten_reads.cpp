#include "sim/analysis/unwritten_reads.hpp"

#include <unordered_map>

#include "sim/analysis/causes.hpp"
#include "sim/sampling/on_chip_hash.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_remembered_bytes = 32 << 20, most_kinds = 16, most_launches_with_kinds = 4096;

}  // namespace

// Most blocks use their shared and local memory just as an earlier one did, so each outcome is worked out once.
class UnwrittenReads::LaunchWatch {
 public:
  LaunchWatch(UnwrittenReads& owner, const LaunchInfo& info, std::uint64_t launch)
      : owner_(owner), launch_(launch), start_(std::make_shared<Outcome>(Outcome{WrittenWords(info)})) {}

  ChunkHook watching(std::uint64_t block) {
    return [this, block, hash = std::uint64_t{0}, latest = start_](const Program& program,
                                                                   const std::vector<WarpTrace>& warps) mutable {
      hash = hash_on_chip(hash, program, warps);
      latest = outcome_of(hash, *latest, program, warps);
      for (const EarlyRead& read : latest->early)
        owner_.record({launch_, block, program.sites[read.site], read.array->name, read.thread, read.offset});
      if (std::ranges::all_of(warps, &WarpTrace::finished)) owner_.record_kind(launch_, hash, block);
    };
  }

 private:
  struct Outcome {
    WrittenWords written;
    std::vector<EarlyRead> early;
  };

  std::shared_ptr<const Outcome> outcome_of(std::uint64_t hash, const Outcome& before, const Program& program,
                                            const std::vector<WarpTrace>& warps) {
    std::unique_lock lock(mutex_);
    if (const auto known = known_.find(hash); known != known_.end()) return known->second;
    lock.unlock();
    const auto outcome = std::make_shared<Outcome>(Outcome{before.written});
    outcome->early = outcome->written.follow(program, warps);
    lock.lock();
    if (remembered_bytes_ < most_remembered_bytes && known_.emplace(hash, outcome).second)
      remembered_bytes_ += outcome->written.host_bytes();
    return outcome;
  }

  UnwrittenReads& owner_;
  std::uint64_t launch_;
  std::shared_ptr<const Outcome> start_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Outcome>> known_;  // by the hash of all chunks so far
  std::size_t remembered_bytes_ = 0;
};

Hooks UnwrittenReads::hooks() {
  const auto rewound = [this] {
    launches_ = 0;
    first_.clear();
    kinds_.clear();
  };
  const auto launch = [this](const KernelTrace& /*trace*/, const LaunchInfo& info) -> LaunchHooks {
    const std::uint64_t number = launches_++;
    if (std::ranges::none_of(info.regions, is_blocks_own, &Region::space)) return {};
    return {[watch = std::make_shared<LaunchWatch>(*this, info, number)](std::uint64_t block) {
      return watch->watching(block);
    }};
  };
  return {rewound, launch};
}

void UnwrittenReads::record(Example example) {
  const std::lock_guard lock(mutex_);
  const auto [found, fresh] = first_.try_emplace({apart_ ? example.launch : 0, example.site.file, example.site.line});
  if (fresh || std::tie(example.launch, example.block) < std::tie(found->second.launch, found->second.block))
    found->second = std::move(example);
}

void UnwrittenReads::record_kind(std::uint64_t launch, std::uint64_t hash, std::uint64_t block) {
  if (launch >= most_launches_with_kinds) return;
  const std::lock_guard lock(mutex_);
  auto& kinds = kinds_[launch];
  if (kinds.size() > most_kinds) return;
  std::uint64_t& first = kinds.try_emplace(hash, block).first->second;
  first = std::min(first, block);
}

std::vector<std::uint64_t> UnwrittenReads::unlike_blocks(std::uint64_t launch) const {
  std::vector<std::uint64_t> blocks;
  if (const auto kinds = kinds_.find(launch); kinds != kinds_.end() && kinds->second.size() <= most_kinds)
    for (const auto& kind : kinds->second) blocks.push_back(kind.second);
  return blocks;
}

std::vector<Hazard> UnwrittenReads::hazards() const {
  std::vector<Hazard> hazards;
  for (const auto& [line, read] : first_) {
    hazards.push_back(
        {read.launch,
         {"unwritten-read", read.site.source(), "",
          text_of("thread {} of block {} reads byte {} of {} before anything has written it; {} memory starts with "
                  "whatever was left there",
                  read.thread, read.block, read.offset, array_in_words(read.array), name_of(read.site.space)),
          "write every element that is read, with a barrier between the two if another warp does it"}});
  }
  return hazards;
}

}  // namespace warpcast
