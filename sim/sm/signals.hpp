// Spin-waits: which warps wait for which writes, and when those were made.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "sim/core/time.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

class Signals {
 public:
  struct Waiter {
    std::uint32_t warp_slot = 0;
    std::uint64_t block = 0;
    SiteId site = 0;
    Wait wait;
  };

  // The blocks of a cluster are resident together, so their waits for one another are safe.
  explicit Signals(std::uint32_t cluster_size = 1) : cluster_size_(cluster_size) {}

  // Returns the time of the write, or else keeps the waiter until it is made.
  std::optional<Tick> await(const Waiter& waiter) {
    if (waiter.wait.block / cluster_size_ != waiter.block / cluster_size_)
      between_blocks_.emplace(waiter.site, waiter.wait.writer);
    Writer& writer = writers_[key(waiter.wait.block, waiter.wait.warp)];
    if (waiter.wait.signal < writer.times.size()) return writer.times[waiter.wait.signal];
    writer.waiters.emplace(waiter.wait.signal, waiter);
    return std::nullopt;
  }

  // Calls wake(warp_slot) for each warp that waited for this write.
  template <class Wake>
  void signal(std::uint64_t block, std::uint32_t warp, Tick time, Wake wake) {
    Writer& writer = writers_[key(block, warp)];
    const auto [first, end] = writer.waiters.equal_range(static_cast<std::uint32_t>(writer.times.size()));
    writer.times.push_back(time);
    for (auto waiting = first; waiting != end; ++waiting) wake(waiting->second.warp_slot);
    writer.waiters.erase(first, end);
  }

  // The one that waits for the latest block.
  [[nodiscard]] std::optional<Waiter> stuck_waiter() const {
    std::optional<Waiter> stuck;
    for (const auto& [writer_key, writer] : writers_)
      for (const auto& [signal, waiter] : writer.waiters)
        if (!stuck || std::pair(waiter.wait.block, stuck->warp_slot) > std::pair(stuck->wait.block, waiter.warp_slot))
          stuck = waiter;
    return stuck;
  }

  // Pairs of a waiting site and a writing site in different blocks.
  [[nodiscard]] const std::set<std::pair<SiteId, SiteId>>& between_blocks() const { return between_blocks_; }

 private:
  struct Writer {
    std::vector<Tick> times;
    std::multimap<std::uint32_t, Waiter> waiters;
  };

  static std::uint64_t key(std::uint64_t block, std::uint32_t warp) { return block * 128 + warp; }

  std::uint32_t cluster_size_;
  std::unordered_map<std::uint64_t, Writer> writers_;
  std::set<std::pair<SiteId, SiteId>> between_blocks_;
};

}  // namespace warpcast
