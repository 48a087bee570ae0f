// A prediction's figures by name, and those that follow from them. Renderers take all their arithmetic from here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/analysis/expectations.hpp"
#include "sim/core/prediction.hpp"

namespace warpcast::report {

// What a site costs against the least that it could, in the unit that matters in its space.
struct SiteWork {
  std::string_view unit;  // "sector", "transaction" or "wavefront"
  std::uint64_t actual = 0, ideal = 0, excess = 0;
  std::optional<double> times_ideal, per_request, used_share;
};

[[nodiscard]] std::string place_of(const Site& site);  // "helper.cu:1 from helper.cu:5"
[[nodiscard]] SiteWork work_of(const SiteCost& cost);
[[nodiscard]] std::string access_name(const Site& site, const std::string& array);  // "shared load tile"
[[nodiscard]] inline std::string access_name(const SiteCost& cost) { return access_name(cost.site, cost.array); }

[[nodiscard]] constexpr bool is_banked(Space space) { return space == Space::shared || space == Space::constant; }

// The requests to one space.
struct SpaceUse {
  Space space = Space::global;
  std::uint64_t loads = 0, writes = 0, wavefronts = 0, ideal_wavefronts = 0;
  bool atomics = false;  // are among the writes
};

[[nodiscard]] std::vector<SpaceUse> spaces_used(const Prediction& prediction);

struct StallShare {
  Stall reason = Stall::selected;
  double share = 0;
};

// The few that matter, largest first.
[[nodiscard]] std::vector<StallShare> top_stalls(const Stalls& stalls);
[[nodiscard]] std::optional<std::pair<PipeKind, double>> busiest_pipe(const Prediction& prediction);

struct LineCost {
  std::string source, text;
  double cost_share = 0;
  std::vector<const SiteCost*> sites;
  std::vector<StallShare> stalls;
};

// The lines that ran, costliest first. They point into the prediction. The cost is the share of the warps' time, or of
// the memory system's work where only accesses have a place in the source.
[[nodiscard]] std::vector<LineCost> costliest_lines(const Prediction& prediction);
[[nodiscard]] std::vector<const SiteCost*> costliest_sites(const Prediction& prediction);
[[nodiscard]] std::vector<ResourceUse> busiest_resources(const Prediction& prediction);  // but those that idle
[[nodiscard]] double share_of(const Prediction& prediction, Limiter resource);
[[nodiscard]] std::uint64_t dram_bytes(const Traffic& traffic);
[[nodiscard]] std::optional<double> ratio(double part, double whole);
[[nodiscard]] std::optional<double> miss_share(std::uint64_t hits, std::uint64_t misses);
[[nodiscard]] std::string format_rate(std::uint64_t bytes, double microseconds);  // "2.41 TB/s"

[[nodiscard]] std::string_view label_of(Limiter limiter);    // "shared memory"
[[nodiscard]] std::string_view meaning_of(Limiter limiter);  // what it is to be limited by it

}  // namespace warpcast::report
