// Values of the asynchronous units that come in steps, and so cannot be fitted.
#include <algorithm>
#include <cmath>

#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/calibrate/probes.hpp"
#include "validate/calibrate/stages.hpp"

namespace warpcast::calibration {
namespace {

void take_nearest(Calibration& result, std::string_view key, std::string_view probe,
                  const std::vector<double>& choices) {
  const std::vector<const ProbeResult*> points = probes_named(result, probe);
  if (points.empty()) return;
  GpuModel trial = result.gpu;
  std::vector<std::pair<double, double>> misses;
  for (const double choice : choices) {
    set_model_number(trial, key, choice);
    misses.emplace_back(std::abs(simulated_cost(points[0]->probe, trial) - *points[0]->measured), choice);
  }
  set_found(result, key, rounded_text(std::ranges::min(misses).second),
            {Origin::measured, text_of("probes: {}", probe), 0});
}

// With one block an SM. Zero if a probe has no result.
long clusters_at_once(const Calibration& result, unsigned size) {
  const auto singles = probes_named(result, "cluster_waves_1"),
             own = probes_named(result, text_of("cluster_waves_{}", size));
  return singles.empty() || own.empty() ? 0
                                        : std::lround(result.device.sms * *singles[0]->measured / *own[0]->measured);
}

// From the largest size down, each cluster that finds no room shows another group. SMs come in pairs, so the odd size
// tells which of the largest groups hold two.
void take_groups(Calibration& result) {
  std::vector<unsigned> groups;
  unsigned placed = 0;
  for (const unsigned size : std::span(wave_cluster_sizes).subspan(1)) {
    long missing = clusters_at_once(result, size);
    if (missing == 0) return;
    for (const unsigned sms : groups) missing -= sms / size;
    for (std::size_t n = 0; std::cmp_less(n, missing); ++n) {
      if (size % 2 == 0) groups.push_back(size);
      if (size % 2 != 0 && n < groups.size()) groups[n] = 2 * size;
    }
  }
  std::vector<std::string> texts;
  for (const unsigned sms : groups) {
    texts.push_back(std::to_string(sms));
    placed += sms;
  }
  for (; placed + 2 <= result.device.sms; placed += 2) texts.emplace_back("2");
  if (placed != result.device.sms)
    return warn_inherited(result, "cluster.groups", "the waves of clusters fit no grouping");
  set_found(result, "cluster.groups", joined(texts, ","), {Origin::measured, "probes: cluster_waves_*", 0});
}

// Each row of the box is one line.
void take_copy_rate(Calibration& result) {
  for (const ProbeResult* rows : probes_named(result, "copy_rows"))
    set_found(result, "copy.line_interval", rounded_text(*rows->measured / box_rows),
              {Origin::measured, "probes: copy_rows", rows->noise});
}

}  // namespace

void take_async_steps(Calibration& result) {
  if (std::ranges::none_of(result.probes,
                           [](const ProbeResult& one) { return one.probe.asynchronous && one.measured; }))
    return;
  for (const std::string_view key : {"has.warpgroups", "has.bulk_copies", "has.clusters"})
    set_found(result, key, "true", {Origin::queried, "the compute capability"});
  take_groups(result);
  take_copy_rate(result);
  take_async_choices(result);
}

void take_async_choices(Calibration& result) {
  take_nearest(result, "warpgroup.queue_depth", "product_queue", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16});
  take_nearest(result, "power.tensor_onset", "product_pauses", {0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8});
}

}  // namespace warpcast::calibration
