// Takes one launch's instructions as a reader meets them, in any mix of warps, and stages them for replay.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "traces/formats/text/access_packer.hpp"
#include "traces/formats/text/segment_tree.hpp"
#include "traces/formats/text/staged.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

struct OpenWarp {
  std::uint64_t block = 0;
  std::uint32_t warp = 0;
  SegmentTree::Node run = SegmentTree::root;
  WarpTrace trace;
  std::uint32_t barriers = 0, loads = 0;
  // Some traces have two lines for an asynchronous copy. Between them, this holds the first's shared addresses.
  std::unique_ptr<LaneAddresses> copy_target;
};

// Throws BadLine for a trace that passes a limit.
class LaunchBuilder {
 public:
  LaunchBuilder(std::shared_ptr<RawFile> store, const Limits& limits, Windows windows = {});

  [[nodiscard]] StagedLaunch& launch() { return *launch_; }
  [[nodiscard]] AccessPacker& accesses() { return accesses_; }
  void note(const std::string& text);

  OperationId define(Operation operation);
  [[nodiscard]] const Operation& operation(OperationId id) const { return operations_[id]; }
  [[nodiscard]] std::size_t operation_count() const { return operations_.size(); }
  [[nodiscard]] OperationId expected(const OpenWarp& warp) const { return segments_.expected(warp.run); }

  // The warp's next instruction. Its accesses are added to `warp.trace` afterwards.
  void issue(OpenWarp& warp, OperationId operation) {
    if (instructions_left_-- == 0) fail_too_long();
    const SegmentTree::Node run = segments_.after(warp.run, operation);
    if (segments_.first(run)) end_segment(warp);
    warp.run = run;
  }

  // For a reader that keeps an OpenWarp of its own: stages what that holds, after which it can serve another warp.
  void flush(OpenWarp& warp);

  // For a reader that meets warps mixed. The reference lasts until the next call.
  [[nodiscard]] OpenWarp& mixed_warp(std::uint64_t block, std::uint32_t warp);
  // Stages them, and forgets all that are not inside a copy.
  void close_mixed_warps();

  // Once the launch's shape is known. Returns how many blocks the trace has.
  std::uint64_t seal();
  [[nodiscard]] std::shared_ptr<const StagedLaunch> result() const { return launch_; }

 private:
  void end_segment(OpenWarp& warp);
  void flush_mixed_warps();
  [[noreturn]] static void fail_too_long();

  std::shared_ptr<StagedLaunch> launch_;
  std::vector<Operation> operations_;
  SegmentTree segments_;
  AccessPacker accesses_;
  std::set<std::string> noted_;
  std::uint64_t instructions_left_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, OpenWarp> mixed_;
  std::size_t mixed_lines_ = 0;
};

// Sets the launch's grid and block, or throws BadLine if no GPU could launch them.
void set_shape(LaunchInfo& launch, const std::array<std::uint32_t, 3>& grid, const std::array<std::uint32_t, 3>& block);

// Counts x first. Throws BadLine for a block outside the grid.
[[nodiscard]] std::uint64_t block_number(const std::array<std::uint32_t, 3>& index, const Dim3& grid);

}  // namespace warpcast
