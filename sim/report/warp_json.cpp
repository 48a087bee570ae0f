
#include "sim/report/prediction_json.hpp"
#include "sim/report/warp_output.hpp"

namespace warpcast::report {
namespace {

Json lane_numbers(LaneMask lanes) {
  Json numbers = Json::array();
  for (unsigned lane = 0; lane < warp_size; ++lane)
    if ((lanes >> lane & 1) != 0) numbers.push_back(lane);
  return numbers;
}

Json transaction_json(const Explanation::Transaction& one) {
  return {
      {"offset", one.offset}, {"bytes", one.bytes}, {"bytes_used", one.bytes_used}, {"lanes", lane_numbers(one.lanes)}};
}

Json box_line_json(const Explanation::BoxLine& line) {
  return {{"offset", line.offset},
          {"pieces", json_array(line.pieces, [](auto piece) { return piece ? Json(*piece) : Json(); })}};
}

Json panel_json(const Panel& panel) {
  const Explanation& one = panel.explanation;
  const auto lane_json = [&](const Explanation::Lane& lane) {
    if (!lane.active) return Json();
    Json json = {{"offset", lane.offset}, {"part", lane.part}};
    if (one.kind == Explanation::Kind::banks) json["bank"] = lane.bank;
    if (one.kind == Explanation::Kind::texels) json["texel"] = lane.texel;
    return json;
  };
  Json json = {
      {"gpus", panel.gpus},
      {"unit", one.unit},
      {"actual", one.actual},
      {"ideal", one.ideal},
      {"bytes_used", one.bytes_used},
      {"bytes_moved", one.bytes_moved},
      {"bytes_wasted", one.bytes_wasted},
      {"rule", one.rule},
      {"path", one.path},
      {"verdict", one.verdict},
      {"lanes", json_array(one.lanes, lane_json)},
      {"transactions", json_array(one.transactions, transaction_json)},
      {"passes", json_array(one.passes, [](const Explanation::Pass& pass) { return lane_numbers(pass.lanes); })}};
  if (one.kind == Explanation::Kind::box)
    json["box"] = {{"swizzle", one.swizzle}, {"lines", json_array(one.box, box_line_json)}};
  return json;
}

Json explained_site_json(const SiteExplanation& site) {
  const CapturedAccess& access = site.access;
  return {{"site", access.site_id},
          {"source", access.site.source()},
          {"callers", access.site.callers},
          {"space", name_of(access.site.space)},
          {"op", name_of(access.site.op)},
          {"array", access.array},
          {"block", access.block},
          {"warp", access.warp},
          {"explanations", json_array(site.panels, panel_json)},
          {"refusals", site.refusals}};
}

}  // namespace

std::string warp_json(const WarpReport& report) {
  Json json = json_header("explain");
  json["models"] = json_array(report.gpus, gpu_json);
  json["name"] = report.name;
  json["sites"] = json_array(report.sites, explained_site_json);
  return json_text(json);
}

}  // namespace warpcast::report
