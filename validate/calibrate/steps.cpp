// Sizes and rules, from where the curves step.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "validate/calibrate/probes.hpp"
#include "validate/calibrate/stages.hpp"

namespace warpcast::calibration {
namespace {

using Curve = std::vector<const ProbeResult*>;

// Costs that differ by less than this factor are on one level.
constexpr double least_step = 1.2;

// A step may hide behind a missing point, so a curve counts only whole.
Curve curve_named(const Calibration& result, const std::string& name) {
  for (const ProbeResult& one : result.probes)
    if (!one.measured && one.probe.curve() == name) return {};
  const Curve alone = probes_named(result, name);
  return alone.empty() ? probes_named(result, name + "/*") : alone;
}

// Of a round of the probes beside_*, whose request has `own` passes.
double lost_passes(double cost, double alone, double own) {
  constexpr double passes_alone = 32;
  return std::max(0.0, passes_alone * (cost / alone - 1) - own);
}

std::optional<double> mean_cost(const Curve& curve) {
  double sum = 0;
  for (const ProbeResult* point : curve) sum += *point->measured;
  return curve.empty() ? std::nullopt : std::optional(sum / static_cast<double>(curve.size()));
}

double scatter_of(const std::vector<double>& costs) {
  const double mean = std::reduce(costs.begin(), costs.end()) / static_cast<double>(costs.size());
  double squares = 0;
  for (const double cost : costs) squares += (cost - mean) * (cost - mean);
  return std::sqrt(squares);
}

// The last x before the cost is a quarter of the way from hits to misses.
std::optional<double> capacity_of(const Curve& curve) {
  if (curve.empty()) return std::nullopt;
  const double hit = *curve.front()->measured, miss = *curve.back()->measured;
  if (miss < least_step * hit) return std::nullopt;
  const auto first_miss =
      std::ranges::find_if(curve, [&](const ProbeResult* point) { return *point->measured > hit + (miss - hit) / 4; });
  return (*std::prev(first_miss))->probe.x;
}

// As the stride doubles so does the cost's rise, until every step misses. A flat curve missed from its start.
std::optional<double> granule_of(const Curve& curve) {
  if (curve.empty()) return std::nullopt;
  double granule = curve.front()->probe.x, most = (least_step - 1) / 2 * *curve.front()->measured;
  for (std::size_t i = 1; i < curve.size(); ++i) {
    const double rise = *curve[i]->measured - *curve[i - 1]->measured;
    if (rise <= most) continue;
    most = rise;
    granule = curve[i]->probe.x;
  }
  return granule;
}

class StepReader {
 public:
  explicit StepReader(Calibration& result) : result_(result), gpu_(result.gpu) {}

  void read_l1() {
    const auto alone = capacity("l1_size"), squeezed = capacity("l1_beside_shared");
    if (!alone) return unknown("l1.size", "l1_size");
    // Beside the largest carve-out, a pooled L1 may be too small for even the first point.
    const bool pooled = squeezed ? *squeezed < 0.6 * *alone : gpu_.l1.pooled;
    // Tags and requests in flight take a little of the room, so the size is rounded up to one that is built.
    const std::uint64_t unit = pooled ? 32 * kib : 8 * kib;
    const std::uint64_t seen = static_cast<std::uint64_t>(*alone) * kib;
    const std::uint64_t least = pooled ? std::max(seen, gpu_.shared.carveouts.back()) + 1 : seen;
    const std::uint64_t size = (least + unit - 1) / unit * unit;
    if (!pooled) rule("l1.pooled", "false", "l1_beside_shared");
    found("l1.size", size, "l1_size");
    if (pooled) rule("l1.pooled", "true", "l1_beside_shared");
  }

  // In one cache, a walk that is half texture holds no more than either kind alone.
  void read_texture_cache() {
    const auto l1 = capacity("l1_size"), texture = capacity("texture_size"), mixed = capacity("mixed_size");
    if (!l1 || !texture || !mixed) return unknown("texture.size", "l1_size, texture_size and mixed_size");
    const bool shared = (*mixed < 1.4 * *texture) && (*texture > 0.6 * *l1);
    if (shared != (gpu_.texture.size == 0))
      contradict(text_of("textures {} on this card, but not", shared ? "share L1" : "have a cache of their own"));
    found("texture.size", shared ? 0 : static_cast<std::uint64_t>(*texture) * kib, "mixed_size");
  }

  void read_sizes() {
    const std::tuple<const char*, const char*, std::optional<double>> sizes[] = {
        {"constant.line", "constant_line", granule("constant_line")},
        {"constant.size", "constant_size", capacity("constant_size")},
        {"banks.count", "bank_stride", granule("bank_stride")},
        {"dram.fetch", "dram_fetch", granule("dram_fetch")}};
    for (const auto& [key, curve, size] : sizes)
      size ? found(key, static_cast<std::uint64_t>(*size), curve) : unknown(key, curve);
    if (gpu_.banks.count != result_.base.banks.count)
      contradict(
          text_of("shared memory has {} banks on this card, but {}", gpu_.banks.count, result_.base.banks.count));
  }

  void read_sector() {
    const auto sector = granule("l1_sector");
    const double expected =
        gpu_.coalescer.rule == Coalescing::lines || gpu_.coalescer.rule == Coalescing::segments ? 128 : 32;
    if (sector && *sector != expected)
      contradict(text_of("a miss in L1 brings {} bytes on this card, but {} under coalescer.rule", *sector, expected));
  }

  void read_load_path() {
    const auto plain = mean("plain_chain"), hit = mean("l1_chain"), miss = mean("l2_chain");
    if (!plain || !hit || !miss) return unknown("paths.global_in_l1", "plain_chain, l1_chain and l2_chain");
    const bool on_request = *hit < 0.7 * *miss, always = on_request && *plain < (*hit + *miss) / 2;
    rule("paths.global_in_l1", always ? "always" : on_request ? "on-request" : "never", "plain_chain");
  }

  // Stores that go on to L2 can be no faster than the SM's port.
  void read_local_stores() {
    constexpr double lines_a_kib = 8;
    const auto local = mean("local_stores"), port = mean("port_write_lines");
    if (!local || !port) return unknown("l1.local_write_back", "local_stores and port_write_lines");
    rule("l1.local_write_back", *local * lines_a_kib < 0.6 * *port ? "true" : "false", "local_stores");
  }

  void read_banks() {
    const Curve sharers = curve_named(result_, "wide_sharers");
    if (sharers.empty()) return unknown("banks.rule", "wide_sharers");
    const bool paired = *sharers.front()->measured > least_step * *sharers.back()->measured;
    if (paired || gpu_.banks.rule == Banking::paired)
      rule("banks.rule", paired ? "paired" : "multicast", "wide_sharers");
  }

  // Timing tells a sector's shape, but not the order of the sectors in a line.
  void read_texture_sector() {
    const auto width = granule("sector_width_4b"), height = granule("sector_height_4b");
    const auto byte_height = granule("sector_height_1b");
    if (!width || !height || !byte_height) return unknown("layout.tiling", "sector_width_4b and sector_height_*");
    if (*width == 32 && *height == 1) return rule("layout.tiling", "rows", "sector_height_4b");
    if (*width != 16 || *height != 2)
      return contradict(
          text_of("a texture miss brings {} bytes by {} rows on this card, and no layout does so", *width, *height));
    if (*byte_height == 4) return rule("layout.tiling", "tall-byte-sectors", "sector_height_1b");
    if (gpu_.layout.tiling != Tiling::rotated_sectors) rule("layout.tiling", "stacked-sectors", "sector_height_1b");
  }

  void read_l2() {
    // Where lines are copied between partitions, L2 holds as little as half its size.
    if (const auto percent = capacity("l2_size"); percent && *percent < 30)
      result_.warnings.push_back(
          text_of("only about {}% of the L2 that the driver reports holds data; is the GPU shared?", *percent));
    const auto near = mean("l2_chain"), home = mean("home_chain");
    if (!near || !home) return unknown("l2.partitions", "l2_chain and home_chain");
    rule("l2.partitions", *home > 1.12 * *near ? "2" : "1", "home_chain");
  }

  // A request takes a pass for each of its lines in any case. Of four lines a store has only one sector in each.
  void read_lost_passes() {
    const auto alone = mean("beside_nothing"), barriers = mean("beside_barriers");
    const Curve misses = curve_named(result_, "beside_misses"), stores = curve_named(result_, "beside_stores");
    if (!alone || !barriers || misses.empty() || stores.empty())
      return warn_inherited(result_, "shared.barrier_passes and l1.*_passes", "beside_* has no result");
    const auto lost = [&](double cost, double own) { return lost_passes(cost, *alone, own); };
    std::vector<double> a_miss, a_line;
    // Each line of a request adds a MiB, of which L2 may have to hold two copies.
    for (std::size_t i = 0; i < misses.size(); ++i) {
      const double lines = misses[i]->probe.x;
      if (i > 0 && 2 * lines * kib * kib > static_cast<double>(gpu_.l2.size)) break;
      a_miss.push_back(lost(*misses[i]->measured, lines));
      a_line.push_back(lost(*stores[i]->measured, lines) / std::min(lines, 2.0));
    }
    median("shared.barrier_passes", {lost(*barriers, 0)}, "beside_barriers");
    median("l1.miss_passes", a_miss, "beside_misses");
    median("l1.store_line_passes", a_line, "beside_stores");
  }

  // A table that stays in L2 makes the whole cheaper than the largest, which cannot.
  void read_kept_share() {
    if (result_.device.major < 8) return;
    const Curve curve = curve_named(result_, "kept_table");
    double percent = 0;
    for (const ProbeResult* point : curve)
      if (*point->measured < 0.95 * *curve.back()->measured) percent = point->probe.x;
    if (percent == 0) return unknown("l2.kept_share", "kept_table");
    set_found(result_, "l2.kept_share", rounded_text(percent / 100),
              {Origin::measured, "probes: the step in kept_table", 0.3});
  }

  // The simulator's scatter grows in step with the value, so one trial gives the scale.
  void read_spread(std::string_view key, const char* name) {
    const Curve curve = curve_named(result_, name);
    if (curve.size() < 2) return warn_inherited(result_, key, text_of("{} has no result", name));
    constexpr double tried = 32;
    GpuModel trial = gpu_;
    set_model_number(trial, key, tried);
    std::vector<double> measured, simulated;
    for (const ProbeResult* point : curve) {
      measured.push_back(*point->measured);
      simulated.push_back(simulated_cost(point->probe, trial));
    }
    if (scatter_of(simulated) == 0) return warn_inherited(result_, key, text_of("it does not change {}", name));
    set_found(result_, key, rounded_text(std::round(tried * scatter_of(measured) / scatter_of(simulated))),
              {Origin::measured, text_of("probes: the scatter of {}", name),
               1 / std::sqrt(2 * static_cast<double>(curve.size()))});
  }

 private:
  std::optional<double> capacity(const char* name) const { return capacity_of(curve_named(result_, name)); }
  std::optional<double> granule(const char* name) const { return granule_of(curve_named(result_, name)); }
  std::optional<double> mean(const char* name) const { return mean_cost(curve_named(result_, name)); }

  void found(std::string_view key, std::uint64_t value, std::string_view curve) {
    set_found(result_, key, std::to_string(value), {Origin::measured, text_of("probes: the step in {}", curve), 0});
  }

  // Each value is a difference of a few percent between two costs.
  void median(std::string_view key, std::vector<double> values, std::string_view curve) {
    constexpr double least_error = 0.1;
    std::ranges::sort(values);
    const double middle = values[(values.size() - 1) / 2];
    const double error = std::max(least_error, (values.back() - values.front()) / 2);
    set_found(result_, key, text_of("{:.2f}", middle),
              {Origin::measured, text_of("probes: {}", curve), std::min(1.0, error / std::max(middle, least_error))});
  }

  void rule(std::string_view key, const std::string& text, std::string_view curve) {
    if (const std::string was = model_value(gpu_, key).text; was != text)
      contradict(text_of("{} is {} on this card, but {}", key, text, was));
    set_found(result_, key, text, {Origin::measured, text_of("probes: {}", curve), 0});
  }

  void contradict(const std::string& claim) { result_.contradictions.push_back(claim + " in " + result_.base.name); }

  void unknown(std::string_view key, std::string_view curves) {
    warn_inherited(result_, key, text_of("no step was found in {}", curves));
  }

  Calibration& result_;
  const GpuModel& gpu_;
};

}  // namespace

void take_steps(Calibration& result) {
  StepReader reader(result);
  reader.read_l1();
  reader.read_texture_cache();
  reader.read_sizes();
  reader.read_sector();
  reader.read_load_path();
  reader.read_local_stores();
  reader.read_banks();
  reader.read_texture_sector();
  reader.read_lost_passes();
  reader.read_l2();
  reader.read_kept_share();
  reader.read_spread("l2.latency_spread", "line_chain");
  reader.read_spread("l2.sm_spread", "l2_chain");
}

void check_miss_passes(Calibration& result) {
  constexpr std::string_view key = "l1.miss_passes";
  constexpr double most_from_elsewhere = 0.5;
  const auto alone = probes_named(result, "beside_nothing"), misses = probes_named(result, "beside_misses/2");
  if (alone.empty() || misses.empty()) return;
  GpuModel trial = result.gpu;
  set_model_number(trial, key, 0);
  const Probe& probe = misses[0]->probe;
  if (lost_passes(simulated_cost(probe, trial), simulated_cost(alone[0]->probe, trial), probe.x) <= most_from_elsewhere)
    return;
  inherit_again(result, key);
  warn_inherited(result, key, "L2 holds up beside_misses");
}

}  // namespace warpcast::calibration
