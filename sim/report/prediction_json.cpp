#include "sim/report/prediction_json.hpp"

#include "sim/report/figures.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"
#include "traces/support/version.hpp"

namespace warpcast::report {
namespace {

Json optional_json(std::optional<double> number) { return number ? Json(*number) : Json(); }
Json shape_json(const Dim3& shape) { return {shape.x, shape.y, shape.z}; }

Json site_json(const SiteCost& cost) {
  Json json = {{"source", cost.site.source()}, {"space", name_of(cost.site.space)}, {"op", name_of(cost.site.op)}};
  for (const SiteField& field : site_fields()) json[std::string(field.key)] = cost.*field.count;
  json.update({{"l1_hit_rate", optional_json(cost.l1_hit_rate)},
               {"cost_share", cost.cost_share},
               {"array", cost.array},
               {"width", cost.width},
               {"column", cost.site.column},
               {"callers", cost.site.callers},
               {"text", trimmed(cost.site.text)}});
  return json;
}

template <class Key>
Json named_json(const std::map<Key, double>& values) {
  Json json = Json::object();
  for (const auto& [key, value] : values) json[std::string(name_of(key))] = value;
  return json;
}

Json line_json(const LineTime& cost) {
  Stalls stalls = cost.stalls;
  std::erase_if(stalls, [](const auto& stall) { return stall.second <= 0; });
  return {{"source", cost.line.source()},
          {"instructions", cost.instructions},
          {"cost_share", cost.cost_share},
          {"stalls", named_json(stalls)},
          {"text", trimmed(cost.line.text)}};
}

Json finding_json(const Finding& finding) {
  Json json = {{"kind", finding.kind},
               {"source", finding.source},
               {"message", finding.message},
               {"advice", finding.advice},
               {"speedup", optional_json(finding.speedup)}};
  if (!finding.other_source.empty()) json["other_source"] = finding.other_source;
  return json;
}

Json launch_json(const LaunchInfo& launch) {
  return {{"kernel", launch.kernel},
          {"grid", shape_json(launch.grid)},
          {"block", shape_json(launch.block)},
          {"cluster", shape_json(launch.cluster)},
          {"registers", launch.registers},
          {"registers_estimated", launch.registers_estimated},
          {"static_shared_bytes", launch.static_shared_bytes},
          {"dynamic_shared_bytes", launch.dynamic_shared_bytes},
          {"local_bytes", launch.local_bytes}};
}

Json occupancy_json(const Occupancy& occupancy) {
  return {{"blocks_per_sm", occupancy.blocks_per_sm},
          {"warps_per_sm", occupancy.warps_per_sm},
          {"max_warps_per_sm", occupancy.max_warps_per_sm},
          {"limited_by", occupancy.limited_by},
          {"carveout_bytes", occupancy.carveout_bytes},
          {"l1_bytes", occupancy.l1_bytes},
          {"waves", occupancy.waves}};
}

Json traffic_json(const Traffic& traffic) {
  return {{"l2_to_l1_bytes", traffic.l2_to_l1},
          {"l1_to_l2_bytes", traffic.l1_to_l2},
          {"between_partitions_bytes", traffic.between_partitions},
          {"dram_read_bytes", traffic.dram_to_l2},
          {"dram_write_bytes", traffic.l2_to_dram},
          {"l1_hit_rate", optional_json(traffic.l1_hit_rate)},
          {"texture_hit_rate", optional_json(traffic.texture_hit_rate)},
          {"l2_hit_rate", optional_json(traffic.l2_hit_rate)}};
}

Json roofline_json(const Roofline& roofline) {
  return {{"flops", json_number(roofline.flops)},
          {"flops_per_byte", optional_json(roofline.flops_per_byte)},
          {"peak_flops_per_s", roofline.peak_flops_per_s},
          {"share_of_roof", roofline.share_of_roof}};
}

Json resource_json(const ResourceUse& use) {
  return {{"resource", name_of(use.resource)}, {"busy_us", use.busy_us}, {"share", use.share}};
}

// What a whole case and one launch of a sequence both have.
template <class Timed>
Json timing_json(const Timed& timed) {
  return {{"name", timed.name},
          {"status", "ok"},
          {"time_us", timed.time_us},
          {"cycles", timed.cycles},
          {"limiter", name_of(timed.limiter)},
          {"warp_instructions", timed.warp_instructions}};
}

Json kernel_json(const Prediction& kernel) {
  Json json = timing_json(kernel);
  json.update({{"name", with_readable_names(kernel.name)},
               {"launches", kernel.launches.size()},
               {"stalls", named_json(kernel.stalls)},
               {"pipes", named_json(kernel.pipes)},
               {"findings", json_array(kernel.findings, finding_json)}});
  return json;
}

Json expectation_json(const ExpectationResult& result) {
  return {
      {"source", result.source}, {"condition", result.condition}, {"holds", result.holds}, {"values", result.values}};
}

Json misses_json(const MissClasses& classes) {
  return {{"hits", classes.hits},
          {"compulsory", classes.compulsory},
          {"capacity", classes.capacity},
          {"conflict", classes.conflict}};
}

Json caches_json(const CacheReport& caches) {
  Json json = misses_json(caches.total);
  json["partial"] = caches.partial;
  json["arrays"] = json_array(caches.arrays, [](const ArrayMisses& one) {
    Json array = {{"array", one.array}, {"unit", one.unit}, {"unit_bytes", one.unit_bytes}};
    array.update(misses_json(one));
    return array;
  });
  json["evictions"] = json_array(caches.evictions, [](const Evictions& one) {
    return Json{{"by", one.by}, {"victim", one.victim}, {"lines", one.lines}};
  });
  return json;
}

Json case_json(const CaseReport& one) {
  const Prediction& prediction = one.prediction;
  if (one.failure)
    return {{"name", prediction.name}, {"status", "error"}, {"gpu", one.gpu.name}, {"message", one.failure->message}};
  Json json = timing_json(prediction);
  json["gpu"] = one.gpu.name;
  json["sampled"] = prediction.sampled;
  json["code"] = prediction.machine_code ? "sass" : "ptx";
  json["stalls"] = named_json(prediction.stalls);
  json["pipes"] = named_json(prediction.pipes);
  json["roofline"] = roofline_json(prediction.roofline);
  json["counters"] = Json::object();
  for (const auto& [name, value] : prediction.counters) json["counters"][name] = json_number(value);
  json["sites"] = json_array(prediction.sites, site_json);
  json["lines"] = json_array(prediction.lines, line_json);
  json["findings"] = json_array(prediction.findings, finding_json);
  json["resources"] = json_array(prediction.resources, resource_json);
  json["launch"] = launch_json(prediction.launch);
  json["occupancy"] = occupancy_json(prediction.occupancy);
  json["traffic"] = traffic_json(prediction.traffic);
  json["caches"] = one.caches ? caches_json(*one.caches) : Json();
  json["launches"] = json_array(prediction.launches, timing_json<Prediction::Part>);
  json["kernels"] = json_array(prediction.kernels, kernel_json);
  json["expectations"] = json_array(one.expectations, expectation_json);
  json["notes"] = prediction.notes;
  return json;
}

Json change_json(const Change& change) {
  return {{"before", json_number(change.before)},
          {"after", json_number(change.after)},
          {"change_percent", optional_json(change.percent())}};
}

Json site_change_json(const SiteChange& site) {
  return {{"before", site.before != nullptr ? site_json(*site.before) : Json()},
          {"after", site.after != nullptr ? site_json(*site.after) : Json()},
          {"unit", site.unit},
          {"work", change_json(site.work)}};
}

Json case_change_json(const CaseChange& change) {
  const auto finding = [](const Finding* one) { return finding_json(*one); };
  Json counters = Json::object();
  for (const FigureChange& counter : change.counters) counters[counter.name] = change_json(counter.change);
  return {{"name", change.name},
          {"verdict", change.verdict},
          {"time_us", change_json(change.time_us)},
          {"speedup", optional_json(change.speedup)},
          {"explanation", change.explanation},
          {"sites", json_array(change.sites, site_change_json)},
          {"counters", counters},
          {"findings_gone", json_array(change.findings_gone, finding)},
          {"findings_new", json_array(change.findings_new, finding)}};
}

}  // namespace

Json json_header(std::string_view command) {
  return {{"schema", report_schema}, {"version", version()}, {"command", command}};
}

Json gpu_json(const GpuLabel& gpu) {
  return {{"name", gpu.name},
          {"description", gpu.title},
          {"hash", gpu.hash},
          {"checked_on_hardware", gpu.checked},
          {"overrides", gpu.overrides}};
}

std::string report_json(const Report& report) {
  std::vector<std::string> names;
  for (const GpuLabel& gpu : report.gpus) names.push_back(gpu.name);
  Json json = json_header("predict");
  json["gpu"] = joined(names, ",");
  json["models"] = json_array(report.gpus, gpu_json);
  json["input"] = report.input;
  json["cache"] = report.warm ? "warm" : report.dirty ? "dirty" : "cold";
  json["results"] = json_array(report.cases, case_json);
  return json_text(json);
}

std::string comparison_json(const std::vector<CaseChange>& changes) {
  Json json = json_header("compare");
  json["results"] = json_array(changes, case_change_json);
  return json_text(json);
}

}  // namespace warpcast::report
