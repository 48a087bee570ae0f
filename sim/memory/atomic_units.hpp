// The arithmetic units in L2 at which atomics take turns.
#pragma once

#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/hashing.hpp"
#include "sim/memory/interfaces.hpp"

namespace warpcast {

class AtomicUnits {
 public:
  explicit AtomicUnits(const L2Spec& l2);

  // Returns how long the update waits for its turn.
  Tick serialise(Tick now, const Update& update, bool misses);
  // How long the busiest unit, or the hottest sector, has worked.
  [[nodiscard]] Tick busiest() const;

 private:
  struct AtomicUnit {
    LineId line{};  // the last that it updated
    Port port;
  };

  // A sector that atomics keep busy.
  struct HotSector {
    std::uint64_t sector = 0;
    Port port;
  };

  std::vector<AtomicUnit> units_;
  std::vector<HotSector> hot_sectors_;
  RoundDealer homes_;
  unsigned interleave_shift_;
  Tick interval_, least_, return_, miss_, same_address_, latency_, hottest_;
};

}  // namespace warpcast
