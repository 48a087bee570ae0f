// Wires together everything behind the SMs' caches: their ports, the crossbar, L2 and DRAM.
#pragma once

#include "sim/memory/crossbar.hpp"
#include "sim/memory/dram.hpp"
#include "sim/memory/followers.hpp"
#include "sim/memory/l2.hpp"
#include "sim/memory/uplinks.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

class MemorySystem {
 public:
  // With a sieve that holds anything back, every launch must be sampled, and there can be no transfers.
  // See PartOfWhole for `share`.
  explicit MemorySystem(const GpuModel& gpu, Sieve sieve = {}, double share = 1);

  // With fewer timed SMs than the GPU has, their requests are made again for the blocks that follow them.
  void begin_launch(std::uint32_t timed_sms);
  // Returns when the last of those is through, as a launch's end counts it.
  Tick end_launch() { return followers_.finish(); }
  // For CacheState::dirty, before anything else.
  void fill_with_writes();
  // Returns when the last byte has arrived.
  Tick transfer(Tick now, const Transfer& transfer);

  // Hints to the host, for a request that is to come.
  [[gnu::always_inline]] void foresee_tags(std::uint32_t sm, LineId line, bool written, bool near) {
    l2_.foresee(crossbar_.side_of(sm), line, written, near);
  }
  void foresee_way_there(std::uint32_t sm, LineId line, bool written) {
    uplinks_.foresee(sm);
    if (!written) crossbar_.foresee_read(sm, line);
    dram_.foresee(line, written);
  }

  // The counts of L2 and DRAM cover only one line in so many.
  [[nodiscard]] unsigned one_in() const { return sieve_.one_in(); }
  [[nodiscard]] Sieve sieve() const { return sieve_; }
  [[nodiscard]] Link& link() { return uplinks_; }
  [[nodiscard]] const Uplinks& uplinks() const { return uplinks_; }
  [[nodiscard]] const Followers& followers() const { return followers_; }
  [[nodiscard]] const L2& l2() const { return l2_; }
  [[nodiscard]] const Dram& dram() const { return dram_; }
  // Asserts that what each unit has passed on is what the next has taken in.
  void check_conservation() const;

 private:
  Sieve sieve_;
  const GpuModel gpu_;  // with the sieve's part of L2 and DRAM
  Dram dram_;
  L2 l2_;
  Crossbar crossbar_;
  Followers followers_;
  Uplinks uplinks_;
  Bytes copied_;  // by transfers, which do not pass the SMs' ports
};

}  // namespace warpcast
