// Carries requests from each group of SMs to its side of L2, and merges the group's reads of one line on the way.
#pragma once

#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/memory/interfaces.hpp"

namespace warpcast {

// The partition of L2 that an SM is wired to.
[[nodiscard]] std::uint32_t side_for(std::uint32_t sm, const GpuModel& gpu);

class Crossbar final : public Network {
 public:
  // With a sieve before it, it sees only one line in so many.
  Crossbar(const GpuModel& gpu, LastLevel& l2, unsigned one_in = 1);

  Reply read(const Caller& caller, Read read, Tick held) override;
  Reply write(const Caller& caller, const Write& write) override {
    return l2_.write(caller, side_of(caller.sm), write);
  }
  Reply update(const Caller& caller, const Update& update) override {
    return l2_.update(caller, side_of(caller.sm), update);
  }
  void foresee_read(std::uint32_t sm, LineId line);

  [[nodiscard]] std::uint32_t side_of(std::uint32_t sm) const { return wiring_[sm].side; }
  // Reads that never reached L2, because they joined another.
  [[nodiscard]] Bytes merged() const { return merged_; }

 private:
  struct Wiring {
    std::uint32_t first_read = 0;  // of its group, in `open_reads_`
    std::uint32_t side = 0;
  };

  // A read on its way to L2, which others from the same group can join.
  struct OpenRead {
    Tick done;
    std::uint32_t tag = 0;
    std::uint16_t sm = 0;  // the latest to ask, which cannot ride twice
    Sectors sectors;
    std::uint8_t riders = 0;
  };

  OpenRead* open_read(std::uint32_t sm, LineId line);

  LastLevel& l2_;
  std::vector<Wiring> wiring_;
  std::pmr::vector<OpenRead> open_reads_{huge_pages()};
  Bytes merged_;
  std::uint32_t most_riders_, reads_a_group_;
  Tick l1_latency_, l2_latency_;
  bool lone_group_;
};

}  // namespace warpcast
