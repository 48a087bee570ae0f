#include "traces/formats/text/launch_builder.hpp"

#include "traces/formats/io/launch_shape.hpp"
#include "traces/formats/io/lines.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_operations = 300'000;
constexpr std::size_t most_notes = 40;
// A line leaves at most some 300 bytes waiting.
constexpr std::size_t most_mixed_lines = 150'000, most_mixed_warps = 1 << 15;
// Every block of the grid costs the simulator time, so a few lines must not claim billions.
constexpr std::uint64_t most_missing_blocks = 1 << 24;

}  // namespace

LaunchBuilder::LaunchBuilder(std::shared_ptr<RawFile> store, const Limits& limits, Windows windows)
    : launch_(std::make_shared<StagedLaunch>(std::move(store))),
      segments_(operations_, *launch_->program),
      accesses_(operations_, *launch_, windows),
      instructions_left_(limits.launch_instructions) {}

void LaunchBuilder::note(const std::string& text) {
  if (noted_.size() > most_notes || !noted_.insert(text).second) return;
  launch_->notes.push_back(noted_.size() > most_notes ? "further assumptions are not listed" : text);
}

OperationId LaunchBuilder::define(Operation operation) {
  if (operations_.size() == most_operations)
    throw BadLine{text_of("the launch has more than {} different instructions", most_operations),
                  "check that instructions which repeat are written alike"};
  if (!operation.assumption.empty()) note(std::exchange(operation.assumption, {}));
  operations_.push_back(std::move(operation));
  return static_cast<OperationId>(operations_.size() - 1);
}

void LaunchBuilder::fail_too_long() {
  throw BadLine{"the launch has more instructions than the limit", "raise it with --max-instructions"};
}

void LaunchBuilder::end_segment(OpenWarp& warp) {
  segments_.append_segments(std::exchange(warp.run, SegmentTree::root), warp.trace.segments);
  if (warp.trace.segments.size() + warp.trace.accesses.size() >= chunk_events) flush(warp);
}

void LaunchBuilder::flush(OpenWarp& warp) {
  segments_.append_segments(std::exchange(warp.run, SegmentTree::root), warp.trace.segments);
  if (!warp.trace.segments.empty()) launch_->add(warp.block, warp.warp, warp.trace, warp.barriers);
  warp.trace.clear();
  warp.barriers = 0;
}

OpenWarp& LaunchBuilder::mixed_warp(std::uint64_t block, std::uint32_t warp) {
  if (++mixed_lines_ > most_mixed_lines) flush_mixed_warps();
  OpenWarp& open = mixed_[{block, warp}];
  open.block = block;
  open.warp = warp;
  return open;
}

void LaunchBuilder::flush_mixed_warps() {
  // Nothing says when a warp has ended. Once there are more than a GPU holds, the silent ones are forgotten.
  const bool forget = mixed_.size() > most_mixed_warps;
  for (auto entry = mixed_.begin(); entry != mixed_.end();) {
    OpenWarp& warp = entry->second;
    const bool silent = warp.run == SegmentTree::root && !warp.copy_target;
    flush(warp);
    warp.trace = {};
    entry = forget && silent ? mixed_.erase(entry) : std::next(entry);
  }
  mixed_lines_ = 0;
}

void LaunchBuilder::close_mixed_warps() {
  flush_mixed_warps();
  std::erase_if(mixed_, [](const auto& entry) { return !entry.second.copy_target; });
}

std::uint64_t LaunchBuilder::seal() {
  close_mixed_warps();
  const std::uint64_t blocks = accesses_.seal(), grid = launch_->info.grid.count();
  if (grid - blocks > most_missing_blocks)
    throw BadLine{text_of("the trace holds only {} of its grid's {} blocks", blocks, grid),
                  "check its block numbers and its grid"};
  return blocks;
}

void set_shape(LaunchInfo& launch, const std::array<std::uint32_t, 3>& grid,
               const std::array<std::uint32_t, 3>& block) {
  launch.grid = {grid[0], grid[1], grid[2]};
  launch.block = {block[0], block[1], block[2]};
  if (!has_possible_shape(launch))
    throw BadLine{text_of("no GPU launches a grid of {},{},{} with blocks of {},{},{} threads", grid[0], grid[1],
                          grid[2], block[0], block[1], block[2]),
                  "check both sizes"};
}

std::uint64_t block_number(const std::array<std::uint32_t, 3>& index, const Dim3& grid) {
  if (index[0] >= grid.x || index[1] >= grid.y || index[2] >= grid.z)
    throw BadLine{text_of("block {},{},{} lies outside the grid of {},{},{}", index[0], index[1], index[2], grid.x,
                          grid.y, grid.z)};
  return index[0] + grid.x * (index[1] + std::uint64_t{grid.y} * index[2]);
}

}  // namespace warpcast
