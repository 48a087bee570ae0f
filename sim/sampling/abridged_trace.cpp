#include "sim/sampling/abridged_trace.hpp"

#include <algorithm>
#include <unordered_map>

#include "sim/core/hashing.hpp"

namespace warpcast {
namespace {

using BlockIndex = std::array<std::uint32_t, 3>;

bool holds_block(const BlockClass& blocks, const BlockIndex& index) {
  for (unsigned axis = 0; axis < index.size(); ++axis)
    if (index[axis] - blocks.first[axis] >= blocks.extent[axis]) return false;
  return true;
}

// One of the first block's anchors, and how it moves from block to block.
struct DriftingAnchor {
  Anchor anchor;
  std::array<std::int64_t, 3> steps{};

  [[nodiscard]] Address of(const BlockIndex& index, const BlockClass& blocks) const {
    Address address = anchor.address;
    for (unsigned axis = 0; axis < index.size(); ++axis)
      address += static_cast<Address>(steps[axis]) * (index[axis] - blocks.first[axis]);
    return address;
  }

  [[nodiscard]] bool is_shared(const BlockClass& blocks) const {
    for (unsigned axis = 0; axis < steps.size(); ++axis)
      if (blocks.extent[axis] > 1 && steps[axis] == 0) return true;
    return false;
  }
};

DriftingAnchor drifting(const Anchor& anchor, const BlockClass& blocks, const LaunchInfo& launch) {
  if (anchor.array >= launch.regions.size()) return {anchor};
  const auto drift = std::ranges::find(blocks.drifts, launch.regions[anchor.array].base, &BlockClass::Drift::array);
  return drift == blocks.drifts.end() ? DriftingAnchor{anchor} : DriftingAnchor{anchor, drift->steps};
}

// Blocks of a class with the same number start at the same places in their lines.
std::uint64_t phase_of(const BlockClass& blocks, const BlockIndex& index) {
  std::uint64_t phase = 0;
  if (blocks.splits_alike) return phase;
  for (const BlockClass::Drift& drift : blocks.drifts)
    phase = mixed(phase, DriftingAnchor{{}, drift.steps}.of(index, blocks) % line_bytes);
  return phase;
}

// The first block of the class that has this one's phase. Phases repeat within a line's worth of steps.
BlockIndex first_in_phase(const BlockClass& blocks, BlockIndex index) {
  const std::uint64_t phase = phase_of(blocks, index);
  const BlockIndex& first = blocks.first;
  const auto reach = [&](unsigned axis) {
    return first[axis] + std::min<std::uint32_t>(blocks.extent[axis], line_bytes);
  };
  for (std::uint32_t z = first[2]; z < reach(2); ++z)
    for (std::uint32_t y = first[1]; y < reach(1); ++y)
      for (std::uint32_t x = first[0]; x < reach(0); ++x)
        if (phase_of(blocks, {x, y, z}) == phase) return {x, y, z};
  return index;
}

// A block that comes so many places earlier than in its launch, as do those that it waits for.
class MovedStream final : public BlockStream {
 public:
  MovedStream(std::unique_ptr<BlockStream> stream, std::uint64_t places)
      : stream_(std::move(stream)), places_(places) {}

  bool next(std::vector<WarpTrace>& warps) override {
    const bool more = stream_->next(warps);
    for (WarpTrace& warp : warps)
      for (Wait& wait : warp.waits) wait.block -= places_;
    return more;
  }

 private:
  std::unique_ptr<BlockStream> stream_;
  std::uint64_t places_;
};

}  // namespace

bool has_phases(const Proof& proof) { return !std::ranges::all_of(proof.classes, &BlockClass::splits_alike); }

bool gives_kinds(const Proof& proof, std::uint64_t blocks) {
  // This bounds the memory of a census.
  constexpr std::uint64_t most_listed_blocks = 1 << 22;
  return blocks <= most_listed_blocks && std::ranges::all_of(proof.classes, &BlockClass::drifts_whole);
}

BlockRange longest_run(const Proof& proof, const LaunchInfo& launch) {
  BlockRange longest;
  for (const BlockClass& blocks : proof.classes) {
    const auto [width, height, depth] = blocks.extent;
    const bool rows = width == launch.grid.x, planes = rows && height == launch.grid.y;
    const std::uint64_t first = launch.block_number(blocks.first[0], blocks.first[1], blocks.first[2]);
    const std::uint64_t count = std::uint64_t{width} * (rows ? height : 1) * (planes ? depth : 1);
    if (count > longest.end - longest.first) longest = {first, first + count};
  }
  return longest;
}

AbridgedTrace::AbridgedTrace(KernelTrace& trace, Opener opener, KeptBlocks kept)
    : trace_(trace), opener_(std::move(opener)), kept_(std::move(kept)), info_(trace.info()) {
  const std::uint64_t blocks =
      kept_.picked.empty() ? info_.grid.count() - (kept_.left_out.end - kept_.left_out.first) : kept_.picked.size();
  if (blocks != info_.grid.count()) info_.grid = {static_cast<std::uint32_t>(blocks)};
}

std::unique_ptr<BlockStream> AbridgedTrace::open(std::uint64_t block) {
  std::unique_ptr<BlockStream> stream = opener_(original(block));
  if (original(block) == block) return stream;
  return std::make_unique<MovedStream>(std::move(stream), original(block) - block);
}

Census AbridgedTrace::census(const Census& whole) const {
  Census part{.shared = whole.shared};
  std::unordered_map<std::uint32_t, std::uint32_t> kinds;
  for (std::uint64_t block = 0; block < info_.grid.count(); ++block) {
    const std::uint32_t before = whole.kind_of[original(block)];
    const std::vector<std::uint32_t>& arrays = whole.kinds[before].arrays;
    const auto [kind, fresh] = kinds.try_emplace(before, static_cast<std::uint32_t>(kinds.size()));
    if (fresh) part.kinds.emplace_back(whole.kinds[before]).first_block = block;
    part.kind_of.push_back(kind->second);
    part.first_anchor.push_back(static_cast<std::uint32_t>(part.anchors.size()));
    std::copy_n(whole.anchors_of(original(block)), arrays.size(), std::back_inserter(part.anchors));
  }
  return part;
}

std::optional<Census> AbridgedTrace::census(const Proof& proof, const GpuModel& gpu) {
  if (!concurrent() || !gives_kinds(proof, info_.grid.count())) return std::nullopt;
  Signer signer(*this, gpu);
  Census census{.shared = std::vector<bool>(info_.regions.size() + 1)};
  std::vector<std::unordered_map<std::uint64_t, std::optional<std::uint32_t>>> kinds(proof.classes.size());
  std::vector<std::vector<DriftingAnchor>> anchors;  // by kind
  for (std::uint64_t block = 0; block < info_.grid.count(); ++block) {
    const BlockIndex index = trace_.info().block_index(original(block));
    const auto blocks = std::ranges::find_if(proof.classes, [&](const auto& own) { return holds_block(own, index); });
    std::optional<std::uint32_t>& kind = kinds[blocks - proof.classes.begin()][phase_of(*blocks, index)];
    if (!kind) {
      kind = census.kinds.size();
      const BlockIndex model = first_in_phase(*blocks, index);
      Census::Kind& own = census.kinds.emplace_back(
          Census::Kind{.first_block = block, .model = trace_.info().block_number(model[0], model[1], model[2])});
      anchors.emplace_back();
      for (const Anchor& anchor : signer.sign(block, [] {}).anchors) {
        own.arrays.push_back(anchor.array);
        DriftingAnchor& added = anchors.back().emplace_back(drifting(anchor, *blocks, info_));
        // The block may not be the first of its class.
        added.anchor.address -= added.of(index, *blocks) - anchor.address;
        own.model_anchors.push_back(added.of(model, *blocks));
        if (added.is_shared(*blocks)) census.shared[anchor.array] = true;
      }
    }
    census.kind_of.push_back(*kind);
    census.first_anchor.push_back(static_cast<std::uint32_t>(census.anchors.size()));
    for (const DriftingAnchor& anchor : anchors[*kind]) census.anchors.push_back(anchor.of(index, *blocks));
  }
  return census;
}

}  // namespace warpcast
