#include <sstream>

#include "sim/report/prediction_json.hpp"
#include "sim/report/sweep_output.hpp"
#include "sim/sweep/rows.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

using Parsed = nlohmann::json;
using sweeps::compact;
using sweeps::count_at;

constexpr std::string_view shard_remedy = "write each part with 'warpcast sweep --shard I/N --json'";

Sweep read_sweep(const Parsed& json, const std::string& origin) {
  if (count_at(json, "schema") > report_schema)
    throw InputError(
        {origin},
        text_of("the result has schema {}, and this warpcast reads up to {}", count_at(json, "schema"), report_schema),
        "use a newer warpcast");
  if (json.at("command") != "sweep")
    throw InputError({origin}, "this is no result of a sweep", std::string(shard_remedy));
  Sweep sweep{json.at("id").get<std::string>(), json.at("input").get<std::string>()};
  if (!json.at("gpu").is_null()) sweep.gpu = json.at("gpu").get<std::string>();
  for (const Parsed& axis : json.at("axes")) sweep.axes.push_back(axis.get<std::string>());
  sweep.points = count_at(json, "points");
  sweep.excluded = count_at(json, "excluded");
  sweep.shard = {count_at(json.at("shard"), "index"), count_at(json.at("shard"), "count")};
  if (sweep.shard.index == 0 || sweep.shard.index > sweep.shard.count)
    throw InputError({origin}, text_of("there is no shard {}/{}", sweep.shard.index, sweep.shard.count),
                     std::string(shard_remedy));
  sweep.measured = json.at("measured").get<bool>();
  sweep.standing = json.value("standing", "");
  for (const Parsed& row : json.at("results")) sweep.rows.push_back(sweeps::read_row(row, sweep.axes));
  return sweep;
}

}  // namespace

std::string sweep_json(const Sweep& sweep) {
  Json head = json_header("sweep");
  head["id"] = sweep.id;
  head["input"] = sweep.input;
  head["gpu"] = sweep.gpu.empty() ? Json() : Json(sweep.gpu);
  head["axes"] = sweep.axes;
  head["points"] = sweep.points;
  head["excluded"] = sweep.excluded;
  head["shard"] = {{"index", sweep.shard.index}, {"count", sweep.shard.count}};
  head["measured"] = sweep.measured;
  head["standing"] = sweep.standing;
  std::string text = compact(head);
  text.back() = ',';
  text += "\"results\":[";
  for (const SweepRow& row : sweep.rows) {
    text += &row == sweep.rows.data() ? "\n" : ",\n";
    const std::optional<std::uint64_t> rank = sweep.rank_of(row);
    text += compact(sweeps::row_json(row, sweep.axes, {{"rank", rank ? Json(*rank) : Json()}}));
  }
  return text + "\n]}\n";
}

std::vector<Sweep> parse_sweeps(const std::string& text, const std::string& origin) try {
  std::istringstream in(text);
  std::vector<Sweep> parts;
  do {
    Parsed json;
    in >> json >> std::ws;
    parts.push_back(read_sweep(json, origin));
  } while (!in.eof());
  return parts;
} catch (const Parsed::exception& error) {
  const std::string_view detail = error.what();
  throw InputError({origin},
                   text_of("this is no whole JSON result of a sweep ({:.200})", detail.substr(detail.find(' ') + 1)),
                   std::string(shard_remedy));
}

}  // namespace warpcast::report
