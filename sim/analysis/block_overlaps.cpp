#include "sim/analysis/block_overlaps.hpp"

#include <algorithm>

#include "sim/analysis/accesses.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {

bool may_order_blocks(const Program& program, const LaunchInfo& launch) {
  const bool has_atomics = std::ranges::any_of(
      program.sites, [](const Site& site) { return site.op == Op::atomic && site.space == Space::global; });
  bool orders = launch.cooperative || launch.cluster_size() > 1, reads_past = false, writes_past = has_atomics;
  for (const Segment& segment : program.segments) {
    for (const Instruction& instruction : segment.instructions) {
      orders = orders || (instruction.unit == Unit::fence && instruction.amount != 0);
      if (instruction.unit == Unit::memory && instruction.hint == CacheHint::l2_only && !instruction.asynchronous)
        (instruction.writes.empty() ? writes_past : reads_past) = true;
    }
  }
  return orders || (reads_past && writes_past);
}

BlockOverlaps::BlockOverlaps(const LaunchInfo& launch, const std::set<std::string>& written, Conflicts& conflicts)
    : launch_(launch), conflicts_(conflicts) {
  for (const Region& region : launch.regions) written_.push_back(written.contains(region.name));
  written_.push_back(written.contains(""));
}

void BlockOverlaps::add(const Run& run) {
  if (latest_.size() <= run.site) latest_.resize(run.site + 1);
  Run* latest = latest_[run.site] == 0 ? nullptr : &runs_[latest_[run.site] - 1];
  if (latest != nullptr && latest->block == run.block && run.first <= latest->end && run.end >= latest->first) {
    latest->first = std::min(latest->first, run.first);
    latest->end = std::max(latest->end, run.end);
    return;
  }
  runs_.push_back(run);
  latest_[run.site] = runs_.size();
}

void BlockOverlaps::follow(std::uint64_t block, const Program& program, const WarpTrace& warp) {
  LaneAddresses lanes{}, loaded{};
  SiteId load = 0;
  for_each_access(program, warp, [&](const Access& access, const Instruction& instruction) {
    if (access.site >= program.sites.size() || access.form == Access::Form::texels) return;
    const Site& site = program.sites[access.site];
    if (site.space != Space::global) return;
    waits_ = waits_ || (access.flags & (Access::waits | Access::signals)) != 0 ||
             (site.op == Op::atomic && !instruction.writes.empty());
    // Incoherent reads have a hazard of their own.
    if (instruction.prefetch || reads_incoherently(site, instruction) ||
        !written_[array_at(launch_, site.space, first_address(access, warp.words.data(), launch_)).index])
      return;
    expand(access, warp.words.data(), lanes);
    if (site.op == Op::atomic && loaded[lowest_of(access.active)] == lanes[lowest_of(access.active)])
      conflicts_.peeks.insert(load);
    if (site.op == Op::load) std::tie(load, loaded) = std::tie(access.site, lanes);
    const std::uint32_t width = access.run != 0 ? access.run : instruction.width;
    for_each_bit(access.active, [&](unsigned lane) { add({lanes[lane], lanes[lane] + width, block, access.site}); });
  });
}

void BlockOverlaps::compare(const Run& earlier, const Run& later, const Program& program) {
  const Op first = program.sites[earlier.site].op, second = program.sites[later.site].op;
  if (earlier.end <= later.first || earlier.block == later.block || (first == second && first != Op::store)) return;
  const Run &writer = first == Op::load ? later : earlier, &other = first == Op::load ? earlier : later;
  conflicts_.add({{writer.site, writer.block},
                  {other.site, other.block},
                  later.first,
                  0,
                  first == second ? blocks_differ(launch_, writer.block, other.block) : 0});
}

void BlockOverlaps::finish(const Program& program) {
  if (waits_ || may_order_blocks(program, launch_)) return;
  std::ranges::sort(runs_, {}, [](const Run& run) { return std::tuple(run.first, run.block, run.site, run.end); });
  // For each site, the run that reaches furthest, and the furthest of another block.
  std::vector<std::array<Run, 2>> open;
  for (const Run& run : runs_) {
    std::erase_if(open, [&](const auto& pair) { return pair[0].end <= run.first; });
    for (const auto& pair : open) compare(pair[pair[0].block == run.block ? 1 : 0], run, program);
    const auto own = std::ranges::find(open, run.site, [](const auto& pair) { return pair[0].site; });
    if (own == open.end()) {
      open.push_back({run, Run{.site = run.site}});
      continue;
    }
    auto& [furthest, second] = *own;
    Run other = run;
    if (run.end > furthest.end) std::swap(furthest, other);
    if (other.block != furthest.block && (other.end > second.end || second.block == furthest.block)) second = other;
  }
}

}  // namespace warpcast
