#include "sim/sweep/rows.hpp"

#include <algorithm>

#include "sim/sweep/values.hpp"

namespace warpcast::sweeps {
namespace {

// A number only where it reads back as the same text.
Json value_json(const std::string& value) {
  const Json number = axis_number(value) ? Json::parse(value, nullptr, false) : Json();
  return number.is_number() && number.dump() == value ? number : Json(value);
}

}  // namespace

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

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
    json["hazards"] = row.hazards;
    json["unmet"] = row.unmet;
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

std::uint64_t count_at(const nlohmann::json& json, const char* key) {
  return json.at(key).get_ref<const std::uint64_t&>();
}

SweepRow read_row(const nlohmann::json& json, std::span<const std::string> axes) {
  SweepRow row{count_at(json, "point_index"), static_cast<std::uint32_t>(count_at(json, "case_index"))};
  row.name = json.at("name").get<std::string>();
  for (const std::string& axis : axes) {
    const nlohmann::json& value = json.at("point").at(axis);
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
  for (const nlohmann::json& note : json.at("notes")) row.notes.push_back(note.get<std::string>());
  row.hazards = json.value("hazards", row.hazards);
  row.unmet = json.value("unmet", row.unmet);
  return row;
}

std::string saved_row_line(const SavedRow& saved, std::span<const std::string> axes) {
  return compact(row_json(saved.row, axes,
                          {{"digest", saved.digest}, {"request", saved.request}, {"sweep", saved.sweep}})) +
         "\n";
}

std::optional<SavedRow> parse_saved_row(std::string_view line, std::span<const std::string> axes) try {
  const auto json = nlohmann::json::parse(line);
  return SavedRow{read_row(json, axes), json.at("digest").get<std::string>(), json.value("request", ""),
                  json.value("sweep", "")};
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

bool is_result_column(const std::string& title) {
  const bool is_counter =
      title.ends_with(".sum") || title.starts_with("memory_l1_") || title.find("__") != std::string::npos;
  return title == "rank" || title == "name" || is_counter || std::ranges::count(predicted_columns, title) != 0 ||
         std::ranges::count(measured_columns, title) != 0;
}

}  // namespace warpcast::sweeps
