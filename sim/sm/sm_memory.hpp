// The SMs' side of memory: sends each request through L1 or the texture path, and what they cannot serve to the link.
#pragma once

#include <memory>
#include <vector>

#include "sim/core/block_plan.hpp"
#include "sim/memory/memory_system.hpp"
#include "sim/sm/constant_caches.hpp"
#include "sim/sm/l1.hpp"
#include "sim/sm/texture_path.hpp"

namespace warpcast {

class SmMemory {
 public:
  struct Launch {
    const LaunchInfo& info;
    std::uint64_t l1_bytes = 0;
    double clock_stretch = 1;
    std::uint32_t sms = 0, warp_slots = 0;     // those that are timed
    const std::vector<Site>* sites = nullptr;  // for the observer
  };

  // `behind` is told of requests to come, if it is given.
  SmMemory(const GpuModel& gpu, Link& link, MemorySystem* behind, CacheObserver* observer);

  // Empties the first-level caches, and closes the accounts.
  void begin_launch(const Launch& launch);
  // For all launches from now on.
  void set_brought(BroughtShares brought) { brought_ = std::move(brought); }
  void open_accounts(const std::vector<SiteUse>& uses);

  // These consume the request's lines. `gang` is null for a block that stands for itself alone.
  Answer load(const Requester& who, const Gang* gang, WarpRequest request, const Word*& lines);
  // So many warps take turns at storing, this one included.
  Answer store(const Requester& who, const Gang* gang, WarpRequest request, unsigned in_turn, const Word*& lines);
  Answer atomic(const Requester& who, const Gang* gang, WarpRequest request, const Word*& lines);
  // Rows of a bulk copy, a line each `interval`. `accepted` is when the next may go.
  Answer copy(const Requester& who, const Gang* gang, WarpRequest request, const Word*& lines, Tick interval,
              Tick latency);

  // A whole GPU's tags fit no host cache. These let the host fetch a request's in two steps, some time before it is
  // made. The first returns false where that would not pay.
  bool foresee_sets(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request, const Word* lines);
  void foresee_ways(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request, const Word* lines);

  [[nodiscard]] L1& l1() { return l1_; }
  [[nodiscard]] ConstantCaches& constants() { return constants_; }
  [[nodiscard]] const L1& l1() const { return l1_; }
  [[nodiscard]] const ConstantCaches& constants() const { return constants_; }
  [[nodiscard]] const TexturePath& textures() const { return textures_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Account>>& accounts() const { return accounts_; }
  [[nodiscard]] const FirstLevelCache::Surroundings& lookups() const { return around_; }
  [[nodiscard]] Bytes fetched() const { return behind_ != nullptr ? behind_->uplinks().counts().fetched : Bytes(); }
  // Of this launch: passes through the data banks that late lines took, beyond those that the sites count.
  [[nodiscard]] std::uint64_t late_passes() const { return late_passes_; }

 private:
  // Local frames belong to a warp's place on its SM, so later blocks use the same lines again.
  [[nodiscard]] std::uint64_t frame_of(std::uint32_t warp_slot, WarpRequest request) const {
    return request.local ? number_of(first_local_line) + warp_slot * frame_lines_ : 0;
  }
  Caller caller_of(const Requester& who, const Gang* gang, WarpRequest request);
  Answer first_stage(const Requester& who, WarpRequest request);
  FirstLevelCache& cache_for(std::uint32_t sm, WarpRequest request);
  Answer once_written(const Requester& who, Answer answer, Reply latest) const;
  void foresee(std::uint32_t sm, std::uint32_t warp_slot, WarpRequest request, const Word* word, bool near);

  L1 l1_;
  TexturePath textures_;
  ConstantCaches constants_;
  FirstLevelCache no_cache_;
  FirstLevelCache::Surroundings around_;
  MemorySystem* behind_;
  std::vector<std::unique_ptr<Account>> accounts_;  // by WarpRequest::use
  BroughtShares brought_;
  std::vector<Shift> local_shifts_;
  std::uint64_t frame_lines_ = 0, late_passes_ = 0;
  bool worth_foreseeing_ = false;
  Tick l1_latency_, store_queue_;
};

}  // namespace warpcast
