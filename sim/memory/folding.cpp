#include "sim/memory/folding.hpp"

#include <bit>
#include <cmath>

#include "sim/rules/footprint.hpp"

namespace warpcast {
namespace {

// Fewer lines than this cost nothing to keep, and folding them would crowd a few L2 slices.
constexpr std::uint64_t least_budget = 256;
// Past these, lines are left as they are: so much data is out of L2's reach either way.
constexpr std::uint64_t most_array_lines = std::uint64_t{1} << 28;
constexpr std::size_t most_pages = 8192;

}  // namespace

Folding::Folding(const std::vector<Region>& regions, double machines, std::uint32_t whole_sms)
    : machines_(machines),
      aliases_(static_cast<std::uint32_t>(std::min(std::lround(machines), 64L))),
      wide_groups_(whole_sms / group_blocks) {
  for (const Region& region : regions) {
    const bool off_chip =
        region.space == Space::global || region.space == Space::texture || region.space == Space::surface;
    const std::uint64_t lines = (region.base % line_bytes + region.bytes + line_bytes - 1) / line_bytes;
    if (!off_chip || lines > most_array_lines) continue;
    Array& array = arrays_.emplace_back();
    array.first = region.base / line_bytes;
    array.lines = lines;
    array.budget = budget_for(static_cast<double>(lines));
    array.pages.resize(lines / page_lines + 1);
  }
}

bool Folding::widely_used(std::uint64_t line, Visitor visitor) {
  const Array* array = array_of(line);
  if (array == nullptr) return true;
  const std::unique_ptr<Page>& page = array->pages[(line - array->first) / page_lines];
  if (!page) return false;
  const Use& use = (*page)[(line - array->first) % page_lines];
  const std::uint32_t later = (visitor.ordinal / group_blocks - use.first_group) % groups;
  return (use.runs & ~(1U << visitor.run)) != 0 || (use.runs != 0 && later > wide_groups_ && later < groups / 2);
}

std::vector<Folding::Census> Folding::census() const {
  std::vector<Census> all;
  for (const Array& array : arrays_) {
    std::array<std::uint64_t, 1U << most_runs> by_runs{};
    for (const std::unique_ptr<Page>& page : array.pages)
      if (page)
        for (const Use& use : *page) ++by_runs[use.runs];
    Census& counts = all.emplace_back(Census{.size = static_cast<double>(array.lines),
                                             .touched = static_cast<double>(array.kept.size() + array.folded),
                                             .kept = static_cast<double>(array.kept.size()),
                                             .coalesced = static_cast<double>(array.coalesced),
                                             .awaited = static_cast<double>(array.awaited)});
    for (unsigned runs = 1; runs < by_runs.size(); ++runs) {
      if (std::popcount(runs) == 1) counts.in_one_run += static_cast<double>(by_runs[runs]);
      if (std::popcount(runs) == 2) counts.in_two_runs += static_cast<double>(by_runs[runs]);
    }
  }
  return all;
}

void Folding::restart(const std::vector<double>& footprints) {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    Array& array = arrays_[i];
    array.budget = budget_for(footprints[i]);
    array.folded = array.coalesced = array.awaited = 0;
    array.kept.clear();
    for (std::unique_ptr<Page>& page : array.pages) page.reset();
  }
  pages_ = 0;
}

bool Folding::add_page(std::unique_ptr<Page>& page) {
  if (pages_ == most_pages) return false;
  ++pages_;
  page = std::make_unique<Page>();
  return true;
}

void Folding::place(Array& array, std::uint64_t offset, Use& use, unsigned sectors, Tick due) {
  const bool coalesced = sector_count(sectors) > 1;
  array.coalesced += coalesced ? 1 : 0;
  if (array.kept.size() < array.budget) return array.kept.push_back(static_cast<std::uint32_t>(offset));
  // A stream's lines go in the order that they came, so that neighbours stay neighbours in DRAM. Scattered ones must
  // not, for a cache sees nothing worse than a cycle.
  const std::uint64_t turn = coalesced ? array.folded : scramble(offset);
  ++array.folded;
  use.shift = static_cast<std::int32_t>(array.kept[turn % array.budget] - offset);
  use.twist = (turn / array.budget + 1) & 3;
  if (!coalesced || due == 0) return;
  use.coarse_ready = static_cast<std::uint32_t>(std::min<Tick>(due >> ready_shift, 0xFFFF));
  ++array.awaited;
}

std::uint64_t Folding::budget_for(double footprint) const {
  return std::max(least_budget, static_cast<std::uint64_t>(std::ceil(footprint / machines_)));
}

}  // namespace warpcast
