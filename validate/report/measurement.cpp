#include "validate/report/measurement.hpp"

#include "sim/report/prediction_json.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

Report measured_report(const Measurement& measurement) {
  Report report;
  for (const CaseMeasurement& measured : measurement.cases) {
    CaseReport one{{measurement.device.name}, {measured.name, measured.time_us.value_or(0)}};
    one.prediction.counters = measured.counters;
    one.measured = true;
    if (!measured.ok() || !measured.time_us) one.failure = {measured.ok() ? "it has no cold time" : measured.error};
    report.cases.push_back(std::move(one));
  }
  return report;
}

}  // namespace

std::string measurement_text(const Measurement& measurement) {
  constexpr auto number = Column::Kind::number;
  Table table{
      {{"case"}, {"cold", number}, {"spread", number}, {"warm", number}, {"cycles", number}, {"counters", number}}};
  for (const CaseMeasurement& one : measurement.cases) {
    if (!one.ok()) {
      table.rows.push_back({one.name, styled(Style::bad, "failed: " + one.error)});
      continue;
    }
    table.rows.push_back({one.name, time_cell(one.time_us), share_cell(one.spread), time_cell(one.warm_time_us),
                          count_cell(static_cast<std::uint64_t>(one.cycles.value_or(0))),
                          count_cell(one.counters.size())});
  }
  const Device& device = measurement.device;
  return text_of("{}, {} SMs, driver {}\n\n{}", styled(Style::bold, device.name), device.sms, device.driver,
                 table_text(table));
}

Report parse_result(std::string_view text, const std::string& origin) {
  const bool is_measured = nlohmann::json::parse(text, nullptr, false).contains("cases");
  return is_measured ? measured_report(parse_measurement(text, origin)) : parse_report(text, origin);
}

}  // namespace warpcast::report
