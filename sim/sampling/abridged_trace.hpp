// A launch with some of its blocks left out, and maybe some of their turns.
#pragma once

#include <optional>

#include "models/gpu_model.hpp"
#include "sim/core/block_plan.hpp"
#include "sim/sampling/census.hpp"
#include "traces/record/proof.hpp"

namespace warpcast {

// Whether a class holds several kinds of block, which start at other places in their lines.
[[nodiscard]] bool has_phases(const Proof& proof);
// Whether a census of so many blocks follows from it.
[[nodiscard]] bool gives_kinds(const Proof& proof, std::uint64_t blocks);
// The most blocks of one class that start one after another.
[[nodiscard]] BlockRange longest_run(const Proof& proof, const LaunchInfo& launch);

// By the block's number in the whole launch.
using Opener = std::function<std::unique_ptr<BlockStream>(std::uint64_t block)>;

struct KeptBlocks {
  BlockRange left_out;
  std::vector<std::uint64_t> picked;  // by place among the others; with none, all of those are kept
};

// Its grid is one row of the blocks that are kept.
class AbridgedTrace final : public KernelTrace {
 public:
  AbridgedTrace(KernelTrace& trace, Opener opener, KeptBlocks kept);

  [[nodiscard]] const LaunchInfo& info() const override { return info_; }
  [[nodiscard]] std::shared_ptr<const Program> program() const override { return trace_.program(); }
  [[nodiscard]] bool concurrent() const override { return trace_.concurrent(); }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) override;
  std::vector<std::string> finish() override { return {}; }

  [[nodiscard]] std::uint64_t original(std::uint64_t block) const {
    const std::uint64_t place = kept_.picked.empty() ? block : kept_.picked[block];
    return place < kept_.left_out.first ? place : place + kept_.left_out.end - kept_.left_out.first;
  }
  [[nodiscard]] const Opener& opener() const { return opener_; }
  // From one block of each class. Empty if blocks cannot follow each other by one shift for each array.
  [[nodiscard]] std::optional<Census> census(const Proof& proof, const GpuModel& gpu);
  [[nodiscard]] Census census(const Census& whole) const;

 private:
  KernelTrace& trace_;
  Opener opener_;
  KeptBlocks kept_;
  LaunchInfo info_;
};

}  // namespace warpcast
