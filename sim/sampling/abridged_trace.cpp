#include "sim/sampling/abridged_trace.hpp"

#include <algorithm>

namespace warpcast {
namespace {

using BlockIndex = std::array<std::uint32_t, 3>;

// This bounds the memory of a census.
constexpr std::uint64_t most_listed_blocks = 1 << 22;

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

}  // namespace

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

AbridgedTrace::AbridgedTrace(KernelTrace& trace, Provable& source, BlockRange left_out, std::uint64_t spans)
    : trace_(trace), source_(source), left_out_(left_out), spans_(spans), info_(trace.info()) {
  if (left_out.first != left_out.end)
    info_.grid = {static_cast<std::uint32_t>(info_.grid.count() - (left_out.end - left_out.first))};
}

std::optional<Census> AbridgedTrace::census(const Proof& proof, const GpuModel& gpu) {
  if (!concurrent() || info_.grid.count() > most_listed_blocks ||
      !std::ranges::all_of(proof.classes, &BlockClass::drifts_whole))
    return std::nullopt;
  Signer signer(*this, gpu);
  Census census{.kinds = std::vector<Census::Kind>(proof.classes.size()),
                .shared = std::vector<bool>(info_.regions.size() + 1)};
  std::vector<std::optional<std::vector<DriftingAnchor>>> anchors(proof.classes.size());
  for (std::uint64_t block = 0; block < info_.grid.count(); ++block) {
    const BlockIndex index = trace_.info().block_index(original(block));
    const auto blocks = std::ranges::find_if(proof.classes, [&](const auto& own) { return holds_block(own, index); });
    const auto kind = static_cast<std::uint32_t>(blocks - proof.classes.begin());
    if (!anchors[kind]) {
      anchors[kind].emplace();
      census.kinds[kind].first_block = block;
      for (const Anchor& anchor : signer.sign(block, [] {}).anchors) {
        census.kinds[kind].arrays.push_back(anchor.array);
        if (anchors[kind]->emplace_back(drifting(anchor, *blocks, info_)).is_shared(*blocks))
          census.shared[anchor.array] = true;
      }
    }
    census.kind_of.push_back(kind);
    census.first_anchor.push_back(static_cast<std::uint32_t>(census.anchors.size()));
    for (const DriftingAnchor& anchor : *anchors[kind]) census.anchors.push_back(anchor.of(index, *blocks));
  }
  return census;
}

}  // namespace warpcast
