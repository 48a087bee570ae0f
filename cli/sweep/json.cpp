#include "cli/sweep/json.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/report/prediction_json.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::cli {
namespace {

using Parsed = nlohmann::json;

constexpr std::string_view shard_remedy = "write each part with 'warpcast sweep --shard I/N --json'";

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// A number only where it reads back as the same text.
Json value_json(const std::string& value) {
  const Json number = axis_number(value) ? Json::parse(value, nullptr, false) : Json();
  return number.is_number() && number.dump() == value ? number : Json(value);
}

Json row_json(const SweepRow& row, std::span<const std::string> axes, Json json) {
  json["name"] = row.name;
  json["point"] = Json::object();
  for (std::size_t n = 0; n < axes.size(); ++n) json["point"][axes[n]] = value_json(row.values[n]);
  json["status"] = row.ok() ? "ok" : "error";
  if (row.ok()) {
    json["time_us"] = row.time_us;
    json["cycles"] = row.cycles;
    json["limiter"] = row.limiter;
    json["sampled"] = row.sampled;
    json["warp_instructions"] = row.warp_instructions;
    json["registers"] = row.registers;
    json["warps_per_sm"] = row.warps_per_sm;
    json["counters"] = Json::object();
    for (const auto& [name, value] : row.counters) json["counters"][name] = json_number(value);
    json["notes"] = row.notes;
  } else {
    json["message"] = row.error;
  }
  if (row.measured_us) json["measured_us"] = *row.measured_us;
  if (row.error_percent()) json["error_percent"] = *row.error_percent();
  if (!row.measure_error.empty()) json["measure_message"] = row.measure_error;
  json["point_index"] = row.point;
  json["case_index"] = row.case_index;
  return json;
}

// Asking for an integer would convert a huge float, which is undefined.
std::uint64_t count_at(const Parsed& json, const char* key) { return json.at(key).get_ref<const std::uint64_t&>(); }

SweepRow read_row(const Parsed& json, std::span<const std::string> axes) {
  SweepRow row{count_at(json, "point_index"), static_cast<std::uint32_t>(count_at(json, "case_index"))};
  row.name = json.at("name").get<std::string>();
  for (const std::string& axis : axes) {
    const Parsed& value = json.at("point").at(axis);
    row.values.push_back(value.is_number() ? value.dump() : value.get<std::string>());
  }
  if (json.contains("measured_us")) row.measured_us = json.at("measured_us").get<double>();
  row.measure_error = json.value("measure_message", "");
  if (json.at("status") != "ok") {
    row.error = json.at("message").get<std::string>();
    return row;
  }
  row.time_us = json.at("time_us").get<double>();
  row.cycles = count_at(json, "cycles");
  row.limiter = json.at("limiter").get<std::string>();
  row.sampled = json.at("sampled").get<bool>();
  row.warp_instructions = count_at(json, "warp_instructions");
  row.registers = static_cast<std::uint32_t>(count_at(json, "registers"));
  row.warps_per_sm = static_cast<std::uint32_t>(count_at(json, "warps_per_sm"));
  for (const auto& counter : json.at("counters").items()) row.counters[counter.key()] = counter.value().get<double>();
  for (const Parsed& note : json.at("notes")) row.notes.push_back(note.get<std::string>());
  return row;
}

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
  for (const Parsed& row : json.at("results")) sweep.rows.push_back(read_row(row, sweep.axes));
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
  std::uint64_t rank = 0;
  for (const SweepRow& row : sweep.rows) {
    text += rank++ == 0 ? "\n" : ",\n";
    text += compact(row_json(row, sweep.axes, {{"rank", row.ok() ? Json(rank) : Json()}}));
  }
  return text + "\n]}\n";
}

std::vector<Sweep> parse_sweeps(const std::string& text, const std::string& origin) try {
  std::istringstream in(text);
  std::vector<Sweep> sweeps;
  do {
    Parsed json;
    in >> json >> std::ws;
    sweeps.push_back(read_sweep(json, origin));
  } while (!in.eof());
  return sweeps;
} catch (const Parsed::exception& error) {
  const std::string_view detail = error.what();
  throw InputError({origin},
                   text_of("this is no whole JSON result of a sweep ({:.200})", detail.substr(detail.find(' ') + 1)),
                   std::string(shard_remedy));
}

std::string saved_row_line(const SavedRow& saved, std::span<const std::string> axes) {
  return compact(row_json(saved.row, axes, {{"digest", saved.digest}})) + "\n";
}

std::optional<SavedRow> parse_saved_row(std::string_view line, std::span<const std::string> axes) try {
  const Parsed json = Parsed::parse(line);
  return SavedRow{read_row(json, axes), json.at("digest").get<std::string>()};
} catch (const Parsed::exception&) {
  return std::nullopt;
}

}  // namespace warpcast::cli
