
#include "traces/support/json.hpp"
#include "validate/report/validation.hpp"

namespace warpcast::report {
namespace {

Json tally_json(const Tally& tally) {
  if (tally.all == 0) return nullptr;
  return {{"good", tally.good}, {"all", tally.all}, {"percent", json_number(tally.percent())}};
}

Json validated_case_json(const CaseValidation& row) {
  Json json = {{"name", row.name}, {"status", row.ok() ? "ok" : "error"}};
  if (!row.ok()) json["message"] = row.error;
  if (row.timed()) {
    json["predicted_us"] = row.predicted_us;
    json["measured_us"] = row.measured_us;
    json["error_percent"] = row.error_percent;
    json["spread"] = row.spread;
    if (!row.limiter.empty()) json["limiter"] = row.limiter;
    json["sampled"] = row.sampled;
    json["counts_exact"] = row.counts_exact ? Json(*row.counts_exact) : Json();
    json["instruction_error_percent"] = json_number(row.instruction_error_percent);
    json["stall_overlap_percent"] = json_number(row.stall_overlap_percent);
    json["counters"] = Json::object();
    for (const CounterError& one : row.counters)
      json["counters"][one.name] = {{"predicted", json_number(one.predicted)},
                                    {"measured", json_number(one.measured)},
                                    {"error_percent", json_number(one.error_percent)}};
  }
  if (row.outputs)
    json["outputs"] = {{"verdict", name_of(row.outputs->verdict)},
                       {"detail", row.outputs->detail},
                       {"bytes_compared", row.outputs->bytes_compared}};
  return json;
}

Json summary_json(const Validation& validation) {
  const ValidationSummary& summary = validation.summary;
  const auto figure = [&](double value) { return summary.compared == 0 ? Json() : Json(value); };
  Json worst = Json::array(), counters = Json::object();
  for (const std::size_t index : summary.worst) worst.push_back(validation.cases[index].name);
  for (const CounterSummary& one : summary.counters)
    counters[one.name] = {{"cases", one.cases},
                          {"within_half_percent", one.within_half_percent},
                          {"mean_error_percent", one.mean_error_percent},
                          {"bias_percent", one.bias_percent},
                          {"worst_case", one.worst_case},
                          {"worst_error_percent", one.worst_error_percent}};
  return {{"mean_error_percent", figure(summary.mean_error_percent)},
          {"median_error_percent", figure(summary.median_error_percent)},
          {"bias_percent", figure(summary.bias_percent)},
          {"compared", summary.compared},
          {"failed", summary.failed},
          {"rank_correlation", json_number(summary.rank_correlation)},
          {"within_15_percent", tally_json(summary.within_15_percent)},
          {"pairs_ranked", tally_json(summary.pairs_ranked)},
          {"counts_exact", tally_json(summary.counts_exact)},
          {"instructions_within_1_percent", tally_json(summary.instructions_within_1_percent)},
          {"stall_overlap_percent", json_number(summary.stall_overlap_percent)},
          {"dram_error_percent", json_number(summary.dram_error_percent)},
          {"l1_fill_error_percent", json_number(summary.l1_fill_error_percent)},
          {"outputs_agree", tally_json(summary.outputs_agree)},
          {"worst", worst},
          {"counters", counters}};
}

}  // namespace

std::string validation_json(const Validation& validation) {
  Json results = Json::array();
  for (const CaseValidation& row : validation.cases) results.push_back(validated_case_json(row));
  return json_text({{"schema", 1},
                    {"gpu", validation.gpu},
                    {"device", validation.device},
                    {"cache", validation.warm ? "warm" : "cold"},
                    {"live", validation.live},
                    {"summary", summary_json(validation)},
                    {"notes", validation.notes},
                    {"results", results}});
}

}  // namespace warpcast::report
