#include "validate/report/result_reader.hpp"

#include "gpu/measurement.hpp"
#include "sim/report/prediction_json.hpp"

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

Report parse_result(std::string_view text, const std::string& origin) {
  const bool is_measured = nlohmann::json::parse(text, nullptr, false).contains("cases");
  return is_measured ? measured_report(parse_measurement(text, origin)) : parse_report(text, origin);
}

}  // namespace warpcast::report
