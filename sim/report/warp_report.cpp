#include "sim/report/warp_report.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "sim/report/figures.hpp"
#include "sim/report/text.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

using Kind = Column::Kind;
using Transaction = Explanation::Transaction;

bool alike(const Explanation& left, const Explanation& right) {
  const auto same_transaction = [](const Transaction& a, const Transaction& b) {
    return a.offset == b.offset && a.lanes == b.lanes && a.used == b.used && a.width == b.width;
  };
  return left.rule == right.rule && left.path == right.path && left.verdict == right.verdict &&
         std::ranges::equal(left.transactions, right.transactions, same_transaction) &&
         std::ranges::equal(left.passes, right.passes, {}, &Explanation::Pass::by_bank, &Explanation::Pass::by_bank);
}

std::int64_t most_excess(const SiteExplanation& site) {
  std::int64_t most = 0;
  for (const Panel& panel : site.panels)
    most = std::max(most, std::int64_t{panel.explanation.actual} - panel.explanation.ideal);
  return most;
}

std::size_t index_of(const std::vector<std::uint32_t>& sorted, std::uint32_t value) {
  const auto found = std::ranges::lower_bound(sorted, value);
  return found != sorted.end() && *found == value ? static_cast<std::size_t>(found - sorted.begin()) : sorted.size();
}

void mark_block(TexelGrid& grid, const Transaction& block) {
  const std::size_t texel_bytes = block.used.size() / (std::size_t{block.width} * block.height);
  const std::size_t left = index_of(grid.xs, block.x), top = index_of(grid.ys, block.y);
  for (std::size_t y = 0; y < block.height; ++y)
    for (std::size_t x = 0; x < block.width; ++x) {
      TexelGrid::Texel& texel = grid.texels[(top + y) * grid.xs.size() + left + x];
      texel.moved = true;
      texel.used |= block.used[(y * block.width + x) * texel_bytes];
    }
}

}  // namespace

SiteExplanation explain_site(const CapturedAccess& access, std::span<const GpuModel> gpus) {
  SiteExplanation site{access};
  for (const GpuModel& gpu : gpus) {
    try {
      Explanation explanation = explain(access, gpu);
      const auto same =
          std::ranges::find_if(site.panels, [&](const Panel& panel) { return alike(panel.explanation, explanation); });
      if (same == site.panels.end())
        site.panels.push_back({{gpu.name}, std::move(explanation)});
      else
        same->gpus.push_back(gpu.name);
    } catch (const InputError& refusal) {
      if (gpus.size() == 1) throw;
      site.refusals.push_back(gpu.name + ": " + refusal.what());
    }
  }
  return site;
}

void draw_only_worst(std::vector<SiteExplanation>& sites, std::size_t most) {
  std::vector<SiteExplanation*> ranked;
  for (SiteExplanation& site : sites) ranked.push_back(&site);
  std::ranges::stable_sort(ranked, std::greater{}, [](const SiteExplanation* site) { return most_excess(*site); });
  for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i]->drawn = i < most;
}

Table explanations_table(const std::vector<SiteExplanation>& sites) {
  Table table{{{"Site", Kind::number},
               {"Source"},
               {"Access"},
               {"Actual", Kind::number},
               {"Ideal", Kind::number},
               {"Unit"},
               {"Moved", Kind::number},
               {"Wasted", Kind::number, "Bytes moved that no lane asked for"},
               {"GPU"}}};
  for (const SiteExplanation& site : sites)
    for (const Panel& panel : site.panels) {
      const Explanation& one = panel.explanation;
      table.rows.push_back({std::to_string(site.access.site_id), place_of(site.access.site),
                            access_name(site.access.site, site.access.array), count_cell(one.actual),
                            count_cell(one.ideal), one.unit, bytes_cell(one.bytes_moved), bytes_cell(one.bytes_wasted),
                            joined(panel.gpus)});
    }
  return table;
}

std::string site_title(const CapturedAccess& access) {
  return text_of("Site {}, {}: {}; block {}, warp {}", access.site_id, place_of(access.site),
                 access_name(access.site, access.array), access.block, access.warp);
}

std::string unit_name(const Explanation& explanation) {
  return explanation.unit.substr(0, explanation.unit.size() - 1);
}

std::string cost_text(const Explanation& explanation) {
  return text_of("{}, ideal {}", counted(explanation.actual, unit_name(explanation)), explanation.ideal);
}

std::string lanes_text(LaneMask lanes) {
  std::vector<std::string> runs;
  for (std::uint64_t rest = lanes; rest != 0;) {
    const int first = std::countr_zero(rest), length = std::countr_one(rest >> first);
    runs.push_back(length == 1 ? std::to_string(first) : text_of("{}-{}", first, first + length - 1));
    rest = rest >> (first + length) << (first + length);
  }
  return runs.empty() ? "none" : joined(runs, ",");
}

std::string lane_target(const Explanation& explanation, unsigned lane) {
  const Explanation::Lane& own = explanation.lanes[lane];
  if (!own.active) return "-";
  if (explanation.kind != Explanation::Kind::texels) return std::to_string(own.offset);
  const auto& [x, y, z] = own.texel;
  return z == 0 ? text_of("{},{}", x, y) : text_of("{},{},{}", x, y, z);
}

std::string piece_name(const Explanation& explanation, std::optional<std::uint32_t> piece) {
  if (!piece) return "-";
  if (explanation.swizzle == 0) return std::to_string(*piece);
  return text_of("{}.{}", *piece / explanation.swizzle, *piece % explanation.swizzle / Explanation::piece_bytes);
}

std::string box_key(const Explanation& explanation) {
  return std::string("a column is four banks; ") +
         (explanation.swizzle == 0 ? "a number is a byte of the box" : "r.p is piece p of the box's row r");
}

std::vector<ByteRun> byte_runs(const Transaction& transaction) {
  std::vector<ByteRun> runs;
  for (std::uint32_t byte = 0; byte < transaction.used.size(); ++byte) {
    if (runs.empty() || runs.back().used != transaction.used[byte]) runs.push_back({byte, 0, transaction.used[byte]});
    ++runs.back().bytes;
  }
  return runs;
}

std::optional<TexelGrid> texel_grid(const Explanation& explanation) {
  constexpr std::size_t most_columns = 48, most_rows = 40;
  if (explanation.kind != Explanation::Kind::texels || explanation.transactions.empty()) return std::nullopt;
  const Transaction& first = explanation.transactions.front();
  std::set<std::uint32_t> xs, ys;
  for (const Transaction& block : explanation.transactions) {
    const std::size_t texels = std::size_t{block.width} * block.height;
    if (texels == 0 || texels > block.used.size() || block.z != first.z) return std::nullopt;
    for (std::uint32_t x = 0; x < block.width; ++x) xs.insert(block.x + x);
    for (std::uint32_t y = 0; y < block.height; ++y) ys.insert(block.y + y);
  }
  if (xs.size() > most_columns || ys.size() > most_rows) return std::nullopt;
  TexelGrid grid{first.width, first.height, {xs.begin(), xs.end()}, {ys.begin(), ys.end()}};
  grid.texels.resize(xs.size() * ys.size());
  for (const Transaction& block : explanation.transactions) mark_block(grid, block);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Explanation::Lane& own = explanation.lanes[lane];
    const std::size_t column = index_of(grid.xs, own.texel[0]), row = index_of(grid.ys, own.texel[1]);
    if (own.active && column < xs.size() && row < ys.size()) grid.texels[row * xs.size() + column].lanes |= 1U << lane;
  }
  return grid;
}

}  // namespace warpcast::report
