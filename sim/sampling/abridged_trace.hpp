// A proved launch with some of its alike blocks and turns left out.
#pragma once

#include <optional>

#include "models/gpu_model.hpp"
#include "sim/core/block_plan.hpp"
#include "sim/sampling/census.hpp"
#include "traces/record/proof.hpp"

namespace warpcast {

// The most blocks of one class that start one after another.
[[nodiscard]] BlockRange longest_run(const Proof& proof, const LaunchInfo& launch);

// Its grid is one row of the blocks that are kept.
class AbridgedTrace final : public KernelTrace {
 public:
  // `trace` and `source` are the same launch.
  AbridgedTrace(KernelTrace& trace, Provable& source, BlockRange left_out, std::uint64_t spans);

  [[nodiscard]] const LaunchInfo& info() const override { return info_; }
  [[nodiscard]] std::shared_ptr<const Program> program() const override { return trace_.program(); }
  [[nodiscard]] bool concurrent() const override { return trace_.concurrent(); }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    return source_.open_abridged(original(block), spans_);
  }
  std::vector<std::string> finish() override { return {}; }

  [[nodiscard]] std::uint64_t original(std::uint64_t block) const {
    return block < left_out_.first ? block : block + left_out_.end - left_out_.first;
  }
  // From the first block of each class alone. Empty if blocks cannot follow each other by one shift for each array.
  [[nodiscard]] std::optional<Census> census(const Proof& proof, const GpuModel& gpu);

 private:
  KernelTrace& trace_;
  Provable& source_;
  BlockRange left_out_;
  std::uint64_t spans_;
  LaunchInfo info_;
};

}  // namespace warpcast
