// Causes that lie in the launch as a whole.
#include <algorithm>
#include <map>

#include "sim/analysis/causes.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t comfortable_block = 256;
// How much larger the cache is in the simulation that prices thrashing.
constexpr std::uint64_t roomier = 4;

// The costliest line stands for the launch.
std::string place_of(const Prediction& prediction) {
  const auto site = std::ranges::max_element(prediction.sites, {}, &SiteCost::cost_share);
  return site == prediction.sites.end() ? prediction.launch.kernel : site->site.source();
}

Cause cause_of(Finding finding, Cure cure, double stake, bool certain) {
  std::string key = finding.kind + finding.advice;
  return {{std::move(finding)}, std::move(cure), std::move(key), stake, certain};
}

bool waits_for_memory(const Prediction& prediction) {
  return prediction.limiter == Limiter::dram || prediction.limiter == Limiter::l2 ||
         prediction.limiter == Limiter::latency;
}

struct Refetched {
  const SiteCost* site = nullptr;
  double bytes = 0, times = 0;
};

// The array whose loads bring the most bytes beyond its own size, or beyond what they use.
Refetched most_refetched(const Evidence& evidence, std::uint64_t SiteCost::*traffic) {
  std::map<std::string, Refetched> arrays;
  for (const SiteCost& site : evidence.prediction.sites) {
    if (site.site.op != Op::load || is_banked(site.site.space)) continue;
    Refetched& array = arrays[site.array];
    if (array.site == nullptr || site.*traffic > array.site->*traffic) array.site = &site;
    array.bytes += static_cast<double>(site.*traffic);
  }
  Refetched worst;
  for (auto& [name, array] : arrays) {
    const auto size = static_cast<double>(evidence.survey.array_bytes(name));
    const auto launches = static_cast<double>(std::max<std::size_t>(evidence.prediction.launches.size(), 1));
    array.times = size > 0 ? array.bytes / size / launches : 0;
    if (array.times >= 2 && array.bytes > worst.bytes) worst = array;
  }
  return worst;
}

Cure with_roomier_first_level() {
  return {.model = [](GpuModel& gpu) {
    gpu.l1.size *= roomier;
    gpu.texture.size *= roomier;
  }};
}

constexpr std::string_view first_level_advice =
    "work in tiles that fit, keep fewer warps resident, or load what is used once with .cg or .cs";

// Where misses were classed, thrashing is seen rather than inferred.
std::optional<Cause> observed_thrash(const Evidence& evidence) {
  const CacheReport& report = *evidence.prediction.caches;
  const auto repeats = [](const MissClasses& misses) { return misses.capacity + misses.conflict; };
  const auto array = std::ranges::max_element(report.arrays, {}, repeats);
  if (array == report.arrays.end() || 4 * repeats(*array) < array->misses() || 20 * repeats(*array) < array->lookups())
    return std::nullopt;
  if (repeats(*array) == 0) return std::nullopt;
  const SiteCost* place = nullptr;
  for (const SiteCost& site : evidence.prediction.sites) {
    if (site.array == array->array && site.site.op == Op::load && (place == nullptr || site.l2_bytes > place->l2_bytes))
      place = &site;
  }
  std::string message =
      text_of("{} of the {} first-level misses of {} are on data that the cache had held ({} capacity, {} conflict)",
              repeats(*array), array->misses(), array_in_words(array->array), array->capacity, array->conflict);
  const auto eviction = std::ranges::find(report.evictions, array->array, &Evictions::victim);
  if (eviction != report.evictions.end()) {
    message += "; it is evicted mostly by " + (eviction->by == array->array ? "itself" : array_in_words(eviction->by));
  }
  message += text_of(". The gain is that of a cache {} times as large", roomier);
  return cause_of({"cache-thrash", place != nullptr ? place->site.source() : place_of(evidence.prediction), "", message,
                   std::string(first_level_advice)},
                  with_roomier_first_level(), 0.3, true);
}

std::optional<Cause> first_level_thrash(const Evidence& evidence) {
  const Prediction& prediction = evidence.prediction;
  if (evidence.prediction.caches && !evidence.prediction.caches->partial) return observed_thrash(evidence);
  const Refetched array = most_refetched(evidence, &SiteCost::l2_bytes);
  if (array.site == nullptr || !waits_for_memory(prediction)) return std::nullopt;
  const double stake = array.bytes / static_cast<double>(std::max<std::uint64_t>(prediction.traffic.l2_to_l1, 1)) / 2;
  return cause_of({"cache-thrash", array.site->site.source(), "",
                   text_of("{} comes from L2 {:.3g} times over ({}): the first-level cache drops it before it is used "
                           "again. The gain is that of a cache {} times as large",
                           array_in_words(array.site->array), array.times, format_bytes(array.bytes), roomier),
                   std::string(first_level_advice)},
                  with_roomier_first_level(), stake, false);
}

std::optional<Cause> l2_thrash(const Evidence& evidence) {
  const Refetched array = most_refetched(evidence, &SiteCost::dram_bytes);
  if (array.site == nullptr || !waits_for_memory(evidence.prediction) || !evidence.gpu.paths.global_in_l2)
    return std::nullopt;
  return cause_of({"cache-thrash", array.site->site.source(), "",
                   text_of("{} comes from DRAM {:.3g} times over ({}): the {} L2 drops it before it is used again. The "
                           "gain is that of an L2 {} times as large",
                           array_in_words(array.site->array), array.times, format_bytes(array.bytes),
                           format_bytes(static_cast<double>(evidence.gpu.l2.size)), roomier),
                   "finish with one part of the data, small enough for L2, before going on to the next"},
                  {.model = [](GpuModel& gpu) { gpu.l2.size *= roomier; }}, 1 - 1 / array.times, false);
}

Cause too_few_blocks(const Evidence& evidence, double warps) {
  const Prediction& prediction = evidence.prediction;
  return {.findings = {{"low-occupancy", place_of(prediction), "",
                        text_of("the grid's {} blocks give each of {} SMs {:.3g} warps of the {} that it can hold, too "
                                "few to hide latency",
                                prediction.launch.grid.count(), evidence.gpu.sm.count, warps,
                                prediction.occupancy.max_warps_per_sm),
                        "spread the work over more blocks, or give each thread several independent loads"}}};
}

std::optional<Cause> low_occupancy(const Evidence& evidence) {
  const Prediction& prediction = evidence.prediction;
  const Occupancy& occupancy = prediction.occupancy;
  const double warps = occupancy.warps_per_sm * std::min(occupancy.waves, 1.0),
               full = warps / occupancy.max_warps_per_sm;
  if (prediction.limiter != Limiter::latency || full > 0.7) return std::nullopt;
  if (occupancy.waves <= 1 || occupancy.limited_by == "warps") {
    return occupancy.waves <= 1 && full <= 0.5 ? std::optional(too_few_blocks(evidence, warps)) : std::nullopt;
  }
  Cure cure{.model = [](GpuModel& gpu) {
    gpu.sm.registers *= 8;
    gpu.sm.max_blocks = gpu.sm.max_warps;
  }};
  std::string limit = text_of("the limit of {} blocks", evidence.gpu.sm.max_blocks), advice = "use larger blocks";
  if (occupancy.limited_by == "registers") {
    limit = text_of("{} registers a thread", prediction.launch.registers);
    advice = "use fewer registers (__launch_bounds__, less unrolling), or give each thread several independent loads";
  } else if (occupancy.limited_by == "barriers") {
    limit = text_of("{} barriers a block", prediction.launch.barriers);
    advice = "number the barriers from 0 without gaps, use fewer of them, or use larger blocks";
    cure.launch = [](LaunchInfo& launch) { launch.barriers = 1; };
  } else if (occupancy.limited_by != "blocks") {
    limit = format_bytes(prediction.launch.static_shared_bytes + prediction.launch.dynamic_shared_bytes) +
            " of shared memory a block";
    advice = "use less shared memory a block, or more threads for the same tile";
    cure.launch = [full](LaunchInfo& launch) {
      for (std::uint32_t* bytes : {&launch.static_shared_bytes, &launch.dynamic_shared_bytes}) {
        *bytes = static_cast<std::uint32_t>(*bytes * full * 0.9);
      }
    };
  }
  return cause_of({"low-occupancy", place_of(prediction), "",
                   text_of("with {}, an SM holds {} of its {} warps, too few to hide latency", limit,
                           occupancy.warps_per_sm, occupancy.max_warps_per_sm),
                   advice},
                  std::move(cure), 1 - full, false);
}

std::optional<Cause> dispatch_bound(const Evidence& evidence) {
  const Prediction& prediction = evidence.prediction;
  const LaunchInfo& launch = prediction.launch;
  const double dispatch_us = static_cast<double>(launch.grid.count()) * evidence.gpu.launch.block_interval_ns / 1000;
  double launch_us = prediction.launches.empty() ? prediction.time_us : 0;
  for (const Prediction::Part& part : prediction.launches) launch_us = std::max(launch_us, part.time_us);
  if (prediction.limiter != Limiter::launch || dispatch_us < launch_us / 2) return std::nullopt;
  // Blocks that each do the work of several are dispatched that much less often, and count once against an SM's limit.
  const auto threads = static_cast<std::uint32_t>(launch.block.count());
  const std::uint32_t joined = std::max(comfortable_block / threads, 4U);
  const Cure cure{.model = [joined](GpuModel& gpu) {
    gpu.launch.block_interval_ns /= joined;
    gpu.shared.reserved_per_block /= joined;
    gpu.sm.max_blocks = gpu.sm.max_warps;
  }};
  return cause_of(
      {"dispatch-bound", place_of(prediction), "",
       text_of("starting {} blocks of {} threads takes {:.3g} us at {:.3g} ns each, and they end faster than new ones "
               "arrive",
               launch.grid.count(), threads, dispatch_us, evidence.gpu.launch.block_interval_ns),
       text_of("give each block {} times the work: more threads, or a loop over several elements a thread", joined)},
      cure, 1, true);
}

std::optional<Cause> launch_overhead(const Evidence& evidence) {
  const Prediction& prediction = evidence.prediction;
  const double overhead_us = static_cast<double>(prediction.launches.size()) * evidence.gpu.launch.overhead_us;
  if (prediction.launches.size() < 8 || overhead_us < 0.3 * prediction.time_us || overhead_us >= prediction.time_us)
    return std::nullopt;
  // Overhead only adds to a launch's time, so its removal needs no simulation.
  return Cause{
      .findings = {
          {"launch-overhead", place_of(prediction), "",
           text_of("{} launches cost {:.3g} us each before any work, {:.0f}% of the time", prediction.launches.size(),
                   evidence.gpu.launch.overhead_us, 100 * overhead_us / prediction.time_us),
           "do several steps in one launch",
           prediction.time_us / (prediction.time_us - overhead_us + evidence.gpu.launch.overhead_us)}}};
}

}  // namespace

std::vector<Cause> launch_causes(const Evidence& evidence) {
  std::vector<Cause> causes;
  if (evidence.prediction.launch.kernel.empty()) return causes;
  for (const auto suspect : {first_level_thrash, l2_thrash, low_occupancy, dispatch_bound, launch_overhead}) {
    if (std::optional<Cause> cause = suspect(evidence)) causes.push_back(std::move(*cause));
  }
  return causes;
}

}  // namespace warpcast
