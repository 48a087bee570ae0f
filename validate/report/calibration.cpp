#include "validate/report/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "models/catalog.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

constexpr double notable_misfit_percent = 25;

Json calibrated_value_json(const ModelValue& value, const GpuModel& base) {
  return {{"key", value.key},
          {"value", value.text},
          {"number", json_number(value.number)},
          {"base_value", model_value(base, value.key).text},
          {"origin", name_of(value.provenance.origin)},
          {"evidence", value.provenance.evidence},
          {"uncertainty", json_number(value.provenance.uncertainty)}};
}

bool was_simulated(const Calibration& calibration) {
  return std::ranges::any_of(calibration.probes, [](const ProbeResult& one) { return one.simulated.has_value(); });
}

Json probe_json(const ProbeResult& one) {
  Json json = {{"name", one.probe.name},
               {"status", one.measured ? "ok" : "error"},
               {"unit", one.probe.unit},
               {"measured_cycles", json_number(one.measured)},
               {"simulated_cycles", json_number(one.simulated)},
               {"error_percent", json_number(one.error_percent())}};
  if (!one.measured) json["message"] = one.failure;
  return json;
}

}  // namespace

std::string calibration_title(const Calibration& calibration) {
  return text_of("{}, calibrated from {}", calibration.device.name, calibration.base.name);
}

Table calibrated_values_table(const Calibration& calibration) {
  constexpr auto number = Column::Kind::number;
  constexpr std::size_t widest = 20;
  Table table{{{"Key"}, {"Value", number}, {"Uncertainty", number}, {"Origin"}, {"In the base", number}}};
  for (const std::string& key : calibration.found_keys()) {
    const ModelValue value = model_value(calibration.gpu, key);
    const double uncertainty = value.provenance.uncertainty.value_or(0);
    table.rows.push_back({key,
                          {shortened(value.text, widest), value.number},
                          {uncertainty > 0 ? text_of("±{:.1f}%", 100 * uncertainty) : "-", uncertainty},
                          std::string(name_of(value.provenance.origin)),
                          shortened(model_value(calibration.base, key).text, widest)});
  }
  return table;
}

Table probes_table(const Calibration& calibration, double least_error_percent) {
  constexpr auto number = Column::Kind::number;
  Table table{{{"Probe"}, {"Cycles for each"}, {"Measured", number}, {"Simulated", number}, {"Error", number}}};
  for (const ProbeResult& one : calibration.probes) {
    if (std::abs(one.error_percent().value_or(0)) < least_error_percent) continue;
    if (one.measured)
      table.rows.push_back({one.probe.name, one.probe.unit, number_cell(one.measured), number_cell(one.simulated),
                            change_cell(one.error_percent())});
    else
      table.rows.push_back({one.probe.name, styled(Style::bad, "failed: " + one.failure)});
  }
  return table;
}

double mean_probe_error_percent(const Calibration& calibration) {
  double sum = 0, count = 0;
  for (const ProbeResult& one : calibration.probes) {
    sum += std::abs(one.error_percent().value_or(0));
    count += one.error_percent() ? 1 : 0;
  }
  return count > 0 ? sum / count : 0;
}

std::string calibration_text(const Calibration& calibration) {
  const Table values = calibrated_values_table(calibration),
              misfits = probes_table(calibration, notable_misfit_percent);
  std::string text = styled(Style::bold, one_line(calibration_title(calibration))) + "\n";
  std::string summary = text_of("{} found and {} inherited.", counted(values.rows.size(), "value"),
                                model_keys().size() - values.rows.size());
  if (was_simulated(calibration))
    summary += text_of(" On the {} probes the model is off by {:.1f}% on average.", calibration.probes.size(),
                       mean_probe_error_percent(calibration));
  text += wrapped("", summary);
  if (!calibration.contradictions.empty()) text += heading("Where the card contradicts the base");
  for (const std::string& contradiction : calibration.contradictions) text += wrapped("  - ", contradiction);
  text += heading("Values") + table_text(values, 2);
  if (!misfits.rows.empty())
    text += heading(text_of("Probes that the model misses by {}% or more", notable_misfit_percent)) +
            table_text(misfits, 2);
  return text;
}

std::string calibration_json(const Calibration& calibration) {
  Json json = json_header("calibrate");
  json["device"] = calibration.device.name;
  json["gpu"] = calibration.gpu.name;
  json["base"] = calibration.base.name;
  json["summary"] = {
      {"mean_error_percent", was_simulated(calibration) ? json_number(mean_probe_error_percent(calibration)) : Json()}};
  json["warnings"] = calibration.warnings;
  json["contradictions"] = calibration.contradictions;
  json["values"] = json_array(model_values(calibration.gpu),
                              [&](const ModelValue& value) { return calibrated_value_json(value, calibration.base); });
  json["probes"] = json_array(calibration.probes, probe_json);
  return json_text(json);
}

}  // namespace warpcast::report
