#include "sim/report/prediction_tables.hpp"

#include <algorithm>
#include <vector>

#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

using Kind = Column::Kind;

std::vector<Column> work_columns() {
  return {{"Access"},
          {"Requests", Kind::number, "Executions of the instruction, each by one warp"},
          {"Actual", Kind::number, "Sectors or transactions from the coalescer; wavefronts through the banks"},
          {"Ideal", Kind::number, "The fewest that the same bytes could take"},
          {"Unit"},
          {"Actual/ideal", Kind::number},
          {"L1 hits", Kind::number, "Share of the sectors loaded that hit in the L1 or texture cache"}};
}

std::vector<Cell> work_cells(const SiteCost& cost) {
  const SiteWork work = work_of(cost);
  const std::string times = work.times_ideal ? format_number(*work.times_ideal) + "×" : "-";
  return {access_name(cost),           count_cell(cost.instructions),
          count_cell(work.actual),     count_cell(work.ideal),
          text_of("{}s", work.unit),   {work.excess > 0 ? styled(Style::bad, times) : times, work.times_ideal},
          share_cell(cost.l1_hit_rate)};
}

template <class Item>
std::vector<Item> chained(std::vector<Item> first, const std::vector<Item>& second,
                          const std::vector<Item>& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

std::string first_finding(const Prediction& prediction) {
  if (prediction.findings.empty()) return "-";
  const Finding& finding = prediction.findings.front();
  return finding.kind + (finding.source.empty() ? "" : " at " + finding.source);
}

}  // namespace

std::string size_text(std::uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

std::string shape_text(const Dim3& shape) {
  if (shape.z > 1) return text_of("{}×{}×{}", shape.x, shape.y, shape.z);
  return shape.y > 1 ? text_of("{}×{}", shape.x, shape.y) : std::to_string(shape.x);
}

std::string launch_text(const Prediction& prediction, bool warm) {
  const LaunchInfo& launch = prediction.launch;
  const std::uint64_t shared = std::uint64_t{launch.static_shared_bytes} + launch.dynamic_shared_bytes;
  std::string text =
      prediction.launches.size() > 1 ? counted(prediction.launches.size(), "step") + ", the longest with " : "";
  text += text_of("grid {}, block {}, {}{} registers", shape_text(launch.grid), shape_text(launch.block),
                  launch.registers_estimated ? "about " : "", launch.registers);
  if (launch.cluster_size() != 1) text += ", clusters of " + shape_text(launch.cluster);
  if (shared > 0) text += ", " + size_text(shared) + " shared";
  if (launch.local_bytes > 0) text += ", " + size_text(launch.local_bytes) + " local";
  return text + (warm ? "; warm L2" : "; cold L2") + (prediction.sampled ? "; sampled" : "");
}

std::string waves_text(const Occupancy& occupancy) {
  if (occupancy.waves < 0.01) return "the grid fills under 1% of the GPU";
  return occupancy.waves <= 1 ? "the grid fills " + format_share(occupancy.waves) + " of the GPU"
                              : format_number(occupancy.waves) + " waves";
}

std::string occupancy_text(const Occupancy& occupancy) {
  return text_of("room for {} of {} warps an SM ({}, limited by {}); {}", occupancy.warps_per_sm,
                 occupancy.max_warps_per_sm, counted(occupancy.blocks_per_sm, "block"), occupancy.limited_by,
                 waves_text(occupancy));
}

std::string traffic_text(const Prediction& prediction) {
  const Traffic& traffic = prediction.traffic;
  std::vector<std::string> hits;
  if (traffic.l1_hit_rate) hits.push_back("L1 " + format_share(traffic.l1_hit_rate));
  if (traffic.texture_hit_rate) hits.push_back("texture " + format_share(traffic.texture_hit_rate));
  if (traffic.l2_hit_rate) hits.push_back("L2 " + format_share(traffic.l2_hit_rate));
  return text_of("DRAM reads {}, writes {}; SMs read {}, write {}{}{}", size_text(traffic.dram_to_l2),
                 size_text(traffic.l2_to_dram), size_text(traffic.l2_to_l1), size_text(traffic.l1_to_l2),
                 hits.empty() ? "" : "; hits: ", joined(hits));
}

std::string stalls_text(std::span<const StallShare> stalls) {
  std::vector<std::string> parts;
  for (const StallShare& stall : stalls)
    parts.push_back(text_of("{} {}", name_of(stall.reason), format_share(stall.share)));
  return joined(parts);
}

std::string gain_text(const Finding& finding) {
  if (!finding.speedup) return "";
  return *finding.speedup < 1.02 ? "no gain predicted from this alone"
                                 : text_of("predicted {:.2f}× faster without it", *finding.speedup);
}

std::string finding_place(const Finding& finding) {
  return finding.source + (finding.other_source.empty() ? "" : " and " + finding.other_source);
}

Table cases_table(const Report& report) {
  Table table{{{"Case"},
               {"Time", Kind::number},
               {"Limiter"},
               {"DRAM", Kind::number, "Bytes read and written"},
               {"First finding"}}};
  for (const CaseReport& one : report.cases) {
    const Prediction& prediction = one.prediction;
    if (one.failure) {
      table.rows.push_back({report.title_of(one), styled(Style::bad, "failed: ") + one.failure->message});
      continue;
    }
    table.rows.push_back({report.title_of(one), time_cell(prediction.time_us), std::string(name_of(prediction.limiter)),
                          bytes_cell(dram_bytes(prediction.traffic)), first_finding(prediction)});
  }
  return table;
}

Table resources_table(const Prediction& prediction) {
  Table table{{{"Resource"},
               {"Alone", Kind::number, "The time that this resource alone would take"},
               {"Share of the time", Kind::bar},
               {""}}};
  for (const ResourceUse& use : busiest_resources(prediction))
    table.rows.push_back({std::string(label_of(use.resource)), time_cell(use.busy_us), share_cell(use.share),
                          use.resource == prediction.limiter ? styled(Style::warning, "◄ limiter") : ""});
  // Waiting is no resource, so it may have no bound of its own.
  if (std::ranges::count(prediction.resources, prediction.limiter, &ResourceUse::resource) == 0)
    table.rows.insert(table.rows.begin(), {std::string(label_of(prediction.limiter)), "-", "no resource is saturated",
                                           styled(Style::warning, "◄ limiter")});
  return table;
}

Table lines_table(std::span<const LineCost> lines) {
  const std::size_t most_shown = page_width() - 8;
  Table table{chained<Column>({{"Cost", Kind::number}}, work_columns())};
  for (const LineCost& line : lines) {
    const std::string code = styled(Style::accent, line.source) + "  " + one_line(trimmed(line.text));
    table.rows.push_back({share_cell(line.cost_share), shortened(code, most_shown)});
    if (!line.stalls.empty()) table.rows.push_back({"", styled(Style::faint, stalls_text(line.stalls))});
    for (const SiteCost* site : line.sites) {
      table.rows.push_back(chained<Cell>({""}, work_cells(*site)));
      if (!site->site.callers.empty())
        table.rows.push_back({"", shortened("  at " + place_of(site->site), most_shown)});
    }
  }
  return table;
}

Table source_table(const Prediction& prediction) {
  Table table{chained<Column>({{"Cost", Kind::bar, "Share of the memory system's work"}, {"Source", Kind::code}},
                              work_columns())};
  for (const SiteCost* cost : costliest_sites(prediction)) {
    const std::string code = text_of("{}\n{}", styled(Style::accent, place_of(cost->site)), trimmed(cost->site.text));
    table.rows.push_back(chained<Cell>({share_cell(cost->cost_share), code}, work_cells(*cost)));
  }
  return table;
}

Table sites_table(const Prediction& prediction) {
  Table table{chained<Column>({{"Site", Kind::number, "Its number for --site"}, {"Source"}}, work_columns(),
                              {{"Used", Kind::number, "Share of the bytes moved that some lane asked for"},
                               {"DRAM", Kind::number},
                               {"Cost", Kind::number, "Share of the memory system's work"}})};
  for (const SiteCost& cost : prediction.sites)
    table.rows.push_back(chained<Cell>(
        {std::to_string(table.rows.size()), place_of(cost.site)}, work_cells(cost),
        {share_cell(work_of(cost).used_share), bytes_cell(cost.dram_bytes), share_cell(cost.cost_share)}));
  return table;
}

Table counters_table(const Prediction& prediction) {
  Table table{{{"Nsight Compute counter"}, {"Value", Kind::number}}};
  for (const auto& [name, value] : prediction.counters) table.rows.push_back({name, number_cell(value)});
  return table;
}

Table kernels_table(const Prediction& prediction) {
  Table table{{{"Kernel", Kind::code},
               {"Launches", Kind::number},
               {"Time", Kind::number},
               {"Share", Kind::number},
               {"Limiter"},
               {"Findings"}}};
  for (const Prediction& kernel : prediction.kernels) {
    std::vector<std::string> kinds;
    for (const Finding& finding : kernel.findings)
      if (std::ranges::count(kinds, finding.kind) == 0) kinds.push_back(finding.kind);
    table.rows.push_back({with_readable_names(kernel.name), count_cell(kernel.launches.size()),
                          time_cell(kernel.time_us), share_cell(ratio(kernel.time_us, prediction.time_us)),
                          std::string(name_of(kernel.limiter)), kinds.empty() ? "-" : joined(kinds)});
  }
  return table;
}

Table launches_table(std::span<const Prediction::Part> launches) {
  Table table{
      {{"Step", Kind::number}, {"Name"}, {"Time", Kind::number}, {"Limiter"}, {"Warp instructions", Kind::number}}};
  for (const Prediction::Part& part : launches)
    table.rows.push_back({std::to_string(table.rows.size()), part.name, time_cell(part.time_us),
                          std::string(name_of(part.limiter)), count_cell(part.warp_instructions)});
  return table;
}

std::string misses_note(const CacheReport& caches) {
  return std::string(
             "A compulsory miss is a cache's first touch of the data; a capacity miss would also happen in a fully "
             "associative cache.") +
         (caches.partial ? " These counts cover only part of the run." : "");
}

Table misses_table(const CacheReport& caches) {
  Table table{{{"Array"},
               {"Unit"},
               {"Hits", Kind::number},
               {"Compulsory", Kind::number},
               {"Capacity", Kind::number},
               {"Conflict", Kind::number},
               {"Missed", Kind::number}}};
  for (const ArrayMisses& one : caches.arrays)
    table.rows.push_back({one.array, one.unit, count_cell(one.hits), count_cell(one.compulsory),
                          count_cell(one.capacity), count_cell(one.conflict),
                          share_cell(miss_share(one.hits, one.misses()))});
  return table;
}

Table evictions_table(const CacheReport& caches) {
  Table table{{{"Array"}, {"Evicted by"}, {"Lines", Kind::number}}};
  for (const Evictions& one : caches.evictions) table.rows.push_back({one.victim, one.by, count_cell(one.lines)});
  return table;
}

}  // namespace warpcast::report
