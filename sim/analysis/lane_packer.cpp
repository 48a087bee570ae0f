#include "sim/analysis/lane_packer.hpp"

#include <algorithm>

#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

// Bounds the shortened segments that are kept; beyond it, emptied accesses are merely left idle.
constexpr std::size_t most_segments = 4096;

struct Sparse {
  std::vector<Access*> accesses;
  unsigned lanes = 0, width = 1;
};

}  // namespace

// Returns, for each access, whether it has lost its lanes.
std::vector<bool> LanePacker::merge_accesses(const Program& source, const std::vector<std::uint8_t>& targeted,
                                             WarpTrace& warp, SpareLanes& spare) const {
  std::map<SiteId, Sparse> sites;
  for_each_access(source, warp, [&](Access& access, const Instruction& instruction) {
    const bool chained = &access != warp.accesses.data() && ((&access)[-1].flags & Access::continued) != 0;
    if (targeted[access.site] == 0 || access.flags != 0 || access.run != 0 || chained ||
        access.form == Access::Form::texels)
      return;
    Sparse& site = sites[access.site];
    site.accesses.push_back(&access);
    site.lanes += count_of(access.active);
    site.width = std::max<unsigned>(site.width, instruction.width);
  });
  std::vector<bool> emptied(warp.accesses.size());
  for (const auto& [id, site] : sites) {
    const unsigned needed = (site.lanes + warp_size - 1 - spare[id]) / warp_size;
    spare[id] += needed * warp_size - site.lanes;
    const Space space = source.sites[id].space;
    const auto stride = static_cast<std::int32_t>(space == Space::local || space == Space::constant ? 0 : site.width);
    const std::size_t count = site.accesses.size();
    for (std::size_t i = 0; i < needed && needed < count; ++i) {
      const Address start = first_address(*site.accesses[i * count / needed], warp.words.data(), launch_);
      *site.accesses[i] = {start / site.width * site.width, stride, all_lanes, id};
    }
    for (std::size_t i = needed; i < count; ++i) {
      site.accesses[i]->active = 0;
      emptied[static_cast<std::size_t>(site.accesses[i] - warp.accesses.data())] = true;
    }
  }
  return emptied;
}

// `emptied` has an entry for each memory or barrier instruction, or none at all. An emptied one goes, and with it the
// arithmetic that leads up to it.
SegmentId LanePacker::segment_without(const Program& source, SegmentId segment, const std::vector<bool>& emptied) {
  const auto [entry, fresh] =
      segments_.try_emplace({segment, emptied}, static_cast<SegmentId>(packed_->segments.size()));
  if (!fresh) return entry->second;
  std::vector<Instruction>& kept = packed_->segments.emplace_back().instructions;
  std::size_t traced = 0, settled = 0;
  for (const Instruction& instruction : source.segments[segment].instructions) {
    kept.push_back(instruction);
    if (instruction.unit != Unit::memory && instruction.unit != Unit::barrier) continue;
    if (!emptied.empty() && emptied[traced++]) kept.resize(settled);
    settled = kept.size();
  }
  return entry->second;
}

void LanePacker::pack(const Program& source, const std::vector<std::uint8_t>& targeted, WarpTrace& warp,
                      SpareLanes& spare) {
  const auto known_sites = static_cast<std::ptrdiff_t>(packed_->sites.size());
  packed_->sites.insert(packed_->sites.end(), source.sites.begin() + known_sites, source.sites.end());
  std::vector<bool> emptied = merge_accesses(source, targeted, warp, spare);
  if (segments_.size() >= most_segments) emptied.assign(emptied.size(), false);

  std::vector<std::vector<bool>> by_segment(warp.segments.size());
  std::vector<Access> accesses;
  std::size_t at = 0;
  for_each_traced(source, warp, [&](const Access& access, const Instruction& /*instruction*/, std::size_t position) {
    if ((access.flags & Access::continued) == 0) by_segment[position].push_back(emptied[at]);
    if (!emptied[at++]) accesses.push_back(access);
  });
  // A turn of a loop that has lost all of its accesses is not run at all, nor the arithmetic before it.
  std::vector<SegmentId> segments;
  bool dropping = false;
  for (std::size_t i = by_segment.size(); i-- > 0;) {
    const auto lost = static_cast<std::size_t>(std::count(by_segment[i].begin(), by_segment[i].end(), true));
    if (!by_segment[i].empty()) dropping = lost == by_segment[i].size();
    if (!dropping)
      segments.push_back(segment_without(source, warp.segments[i], lost == 0 ? std::vector<bool>{} : by_segment[i]));
  }
  warp.segments.assign(segments.rbegin(), segments.rend());
  warp.accesses = std::move(accesses);
}

}  // namespace warpcast
