// The tensor cores as wgmma uses them: an SM's four work in step on one warpgroup's product at a time.
#pragma once

#include <deque>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/sm/l1.hpp"

namespace warpcast {

// Under a heavy load the voltage sags, and the clock follows it within microseconds.
class PowerMeter {
 public:
  explicit PowerMeter(const GpuModel& gpu) : gpu_(gpu) {}

  void add_product(Tick time, double load) { work_ += cycles_of(time) * load; }
  // How many times longer a cycle is. `fetched` counts all that the SMs have read from L2.
  double stretch(Tick now, Bytes fetched);

 private:
  const GpuModel& gpu_;
  Tick window_start_ = never;
  Bytes fetched_before_;
  double work_ = 0, load_ = 0, stretch_ = 1;
};

class WarpgroupUnits {
 public:
  struct Product {
    Tick time;                 // in the tensor cores
    Tick passes, lead_passes;  // through the shared-memory banks; of those, A's, which come first
    double load = 1;           // on the power supply, of all the blocks that its own stands for
  };

  WarpgroupUnits(const GpuModel& gpu, L1& l1, std::uint32_t sms);

  // Returns when the tensor cores are through with it.
  Tick start(std::uint32_t sm, Tick now, Tick at, const Product& product, Bytes fetched);
  // Products come first at the banks. Call this before anything else uses those, to book what they have read so far.
  void lend_banks(std::uint32_t sm, Tick now) {
    if (!sms_[sm].claims.empty()) book_claims(sm, now);
  }
  [[nodiscard]] Tick busiest() const;

 private:
  struct Claim {
    Tick start, end, passes;
  };
  struct Sm {
    Tick free_at, banks_free_at, busy;
    std::deque<Claim> claims;
  };

  void book_claims(std::uint32_t sm, Tick now);

  L1& l1_;
  std::vector<Sm> sms_;
  PowerMeter power_;
};

}  // namespace warpcast
