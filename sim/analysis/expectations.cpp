#include "sim/analysis/expectations.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "models/catalog.hpp"
#include "sim/rules/arrays.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::array<SiteField, 11> counts_of_a_site = {{
    {"instructions", &SiteCost::instructions},
    {"active_lanes", &SiteCost::active_lanes},
    {"transactions", &SiteCost::transactions},
    {"ideal_transactions", &SiteCost::ideal_transactions},
    {"bytes_used", &SiteCost::bytes_used},
    {"bytes_moved", &SiteCost::bytes_moved},
    {"wavefronts", &SiteCost::wavefronts},
    {"ideal_wavefronts", &SiteCost::ideal_wavefronts},
    {"l2_bytes", &SiteCost::l2_bytes},
    {"dram_bytes", &SiteCost::dram_bytes},
    {"partial_sectors", &SiteCost::partial_sectors},
}};

// Empty for a figure that nothing was counted towards, since any condition on its zero would prove nothing.
using NamedFigures = std::map<std::string, std::optional<Value>, std::less<>>;
using SiteGroup = std::vector<const SiteCost*>;

Value as_count(std::uint64_t count) { return static_cast<std::int64_t>(count); }

// That there is no access is itself something to expect, so their number is always known.
bool counts_towards(const SiteCost& site, std::string_view key) {
  if (key == "instructions" || key == "active_lanes") return true;
  return site.instructions != 0 && is_banked(site.site.space) == key.ends_with("wavefronts");
}

// Sums of sites. The hit rate is weighted by transactions.
void add_site_figures(NamedFigures& figures, const std::string& prefix, const SiteGroup& sites) {
  for (const SiteField& field : counts_of_a_site) {
    std::uint64_t sum = 0;
    bool counted = sites.empty() && counts_towards({}, field.key);
    for (const SiteCost* site : sites) {
      sum += site->*field.count;
      counted = counted || counts_towards(*site, field.key);
    }
    figures.try_emplace(prefix + std::string(field.key),
                        counted || sum != 0 ? std::optional(as_count(sum)) : std::nullopt);
  }
  double hits = 0, lookups = 0;
  for (const SiteCost* site : sites) {
    const double weight = site->l1_hit_rate ? static_cast<double>(site->transactions) : 0;
    hits += site->l1_hit_rate.value_or(0) * weight;
    lookups += weight;
  }
  figures.try_emplace(prefix + "l1_hit_rate", lookups > 0 ? std::optional<Value>(hits / lookups) : std::nullopt);
}

NamedFigures launch_figures(const Prediction& prediction, const std::string& gpu) {
  const Traffic& traffic = prediction.traffic;
  const LaunchInfo& launch = prediction.launch;
  NamedFigures figures = {{"gpu", gpu},
                          {"time_us", prediction.time_us},
                          {"cycles", as_count(prediction.cycles)},
                          {"limiter", std::string(name_of(prediction.limiter))},
                          {"warp_instructions", as_count(prediction.warp_instructions)},
                          {"launch.registers", as_count(launch.registers)},
                          {"launch.shared_bytes", as_count(launch.static_shared_bytes + launch.dynamic_shared_bytes)},
                          {"blocks_per_sm", as_count(prediction.occupancy.blocks_per_sm)},
                          {"warps_per_sm", as_count(prediction.occupancy.warps_per_sm)},
                          {"dram_bytes", as_count(traffic.dram_to_l2 + traffic.l2_to_dram)},
                          {"l2_bytes", as_count(traffic.l2_to_l1 + traffic.l1_to_l2)},
                          {"l1_hit_rate", traffic.l1_hit_rate.value_or(0)},
                          {"texture_hit_rate", traffic.texture_hit_rate.value_or(0)},
                          {"l2_hit_rate", traffic.l2_hit_rate.value_or(0)}};
  for (const auto& [name, count] : prediction.counters) figures[name] = count;
  return figures;
}

// The first meaning of a name counts, so no name in the source can stand in for a number, a space or the whole.
NamedFigures all_figures(const Prediction& prediction, const std::string& gpu) {
  std::map<std::string, SiteGroup> fixed = {{"", {}}}, arrays;
  const auto group = [](std::map<std::string, SiteGroup>& groups, std::string_view name, const SiteCost* site) {
    for (const Op op : {Op::load, Op::store, Op::atomic}) {
      SiteGroup& own = groups[text_of("{}.{}.", name, name_of(op))];
      if (site != nullptr && site->site.op == op) own.push_back(site);
    }
    SiteGroup& all = groups[text_of("{}.", name)];
    if (site != nullptr) all.push_back(site);
  };
  for (const Space space :
       {Space::global, Space::shared, Space::local, Space::constant, Space::texture, Space::surface})
    group(fixed, text_of("space.{}", name_of(space)), nullptr);
  for (const SiteCost& site : prediction.sites) {
    fixed[""].push_back(&site);
    fixed[text_of("site{}.", &site - prediction.sites.data())].push_back(&site);
    group(fixed, text_of("space.{}", name_of(site.site.space)), &site);
    if (!site.array.empty()) group(arrays, site.array, &site);
  }
  NamedFigures figures = launch_figures(prediction, gpu);
  for (const auto* groups : {&fixed, &arrays})
    for (const auto& [prefix, sites] : *groups) add_site_figures(figures, prefix, sites);
  return figures;
}

}  // namespace

std::span<const SiteField> site_fields() { return counts_of_a_site; }

Scope result_scope(const Prediction& prediction, const std::string& gpu, const Place& place) {
  const auto figures = std::make_shared<const NamedFigures>(all_figures(prediction, gpu));
  const auto lookup = [figures, place](std::string_view name) -> std::optional<Value> {
    const auto found = figures->find(name);
    if (found == figures->end()) return std::nullopt;
    if (found->second) return found->second;
    throw InputError(place, text_of("'{}' matches no access", name),
                     "only shared and constant memory have wavefronts, and only the others transactions and bytes; "
                     "`instructions` counts accesses of any kind");
  };
  const auto names = [figures] {
    std::vector<std::string> known;
    for (const auto& entry : *figures)
      if (entry.second) known.push_back(entry.first);
    return known;
  };
  return {lookup, names};
}

bool is_for_gpu(const Expectation& expectation, const std::string& gpu, std::span<const std::string> others) {
  bool applies = expectation.applies_to(gpu);
  for (const std::string& name : expectation.gpus) {
    const auto is_named = [&](const std::string& other) { return lower_case(other) == name; };
    if (is_named(gpu) || std::ranges::any_of(others, is_named)) continue;
    try {
      applies = load_model(name).name == gpu || applies;
    } catch (const InputError& error) {
      throw InputError(expectation.place, error.cause(), error.remedy());
    }
  }
  return applies;
}

}  // namespace warpcast
