// What is known of how alike a launch's blocks are. Each part is worked out when it is first asked for.
#pragma once

#include "sim/core/prediction.hpp"
#include "sim/sampling/abridged_trace.hpp"
#include "sim/sampling/held_block.hpp"

namespace warpcast {

class Study {
 public:
  // The trace is worth_sampling(), or was so in the run whose plan this one follows.
  Study(KernelTrace& trace, const Occupancy& own_occupancy, const GpuModel& own_gpu, SimulationOptions own_options,
        bool in_order);

  // Its blocks may be opened in any order.
  [[nodiscard]] KernelTrace& trace() { return in_order_ ? *in_order_ : trace_; }
  // Null unless the blocks steer each other.
  [[nodiscard]] InOrder* in_order() { return in_order_ ? &*in_order_ : nullptr; }
  // Whether a look at one block says that timing them all is quick.
  [[nodiscard]] bool is_small();
  // These throw what a faulty block does, and give null where there is none.
  [[nodiscard]] const Proof* proof();
  [[nodiscard]] const Census* census();
  // Of a part of the launch. Where there is a proof, that takes no census of the whole.
  [[nodiscard]] std::optional<Census> census_of(AbridgedTrace& part);
  // For a launch that an earlier run has proved, or of which this one has the first blocks. False if that fails.
  [[nodiscard]] bool prove_turns();
  // Once there is a proof.
  [[nodiscard]] Opener with_spans(std::uint64_t spans);
  [[nodiscard]] Opener whole_blocks();

  [[nodiscard]] std::uint64_t grid() const { return trace_.info().grid.count(); }
  // In blocks.
  [[nodiscard]] std::uint64_t wave() const { return std::uint64_t{gpu.sm.count} * occupancy.blocks_per_sm; }
  [[nodiscard]] unsigned threads() const;

  const Occupancy& occupancy;
  const GpuModel& gpu;
  const SimulationOptions options;

 private:
  double events();

  KernelTrace& trace_;
  Provable* source_;
  std::optional<InOrder> in_order_;
  std::optional<double> events_;
  double instructions_ = 0;  // counted with the events
  std::optional<const Proof*> proof_;
  std::optional<std::optional<Census>> census_;
};

}  // namespace warpcast
